package gce

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	compute "google.golang.org/api/compute/v1"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/provider/backends"
)

// member identifies a VM in our project.
type member struct{ zone, name string }

func (m member) compare(other member) int {
	if m.name != other.name {
		return strings.Compare(m.name, other.name)
	}
	return strings.Compare(m.zone, other.zone)
}

func sortMembers(members []member) []member {
	slices.SortFunc(members, member.compare)
	return slices.Compact(members)
}

func memberNames(members []member) []string {
	return lists.Map(members, func(m member) string { return m.name })
}

func (p *Provider) references(members []member) []*compute.InstanceReference {
	return lists.Map(members, func(m member) *compute.InstanceReference {
		return &compute.InstanceReference{Instance: p.instanceLink(m)}
	})
}

// vm is what we need to know of an instance.
type vm struct {
	member
	labels map[string]string
	tags   []string
	// described is how the engine knows it.
	described backends.Member
	// ip and subnet belong to its first network interface.
	ip        string
	subnet    link
	dualStack bool
}

// vms holds the VMs that can be members. They are in our region, and their first
// interface is in our network, where our firewalls protect them.
type vms struct {
	project string
	// all is sorted.
	all      []*vm
	byMember map[member]*vm
	// byName holds each VM under its name and under its numeric ID.
	byName map[string][]*vm
	// down lists the unreachable zones, whose VMs are missing here.
	down []string
}

func newVMs(p *Provider, instances []*compute.Instance, down []string) *vms {
	vs := &vms{project: p.cloud.Project, byMember: map[member]*vm{}, byName: map[string][]*vm{}, down: down}
	for _, instance := range instances {
		if len(instance.NetworkInterfaces) == 0 || !p.isOurNetwork(instance.NetworkInterfaces[0].Network) {
			continue
		}
		v := &vm{member: member{parseLink(instance.SelfLink).location, instance.Name}, labels: instance.Labels}
		v.ip = instance.NetworkInterfaces[0].NetworkIP
		v.subnet = parseLink(instance.NetworkInterfaces[0].Subnetwork)
		v.dualStack = instance.NetworkInterfaces[0].StackType == "IPV4_IPV6"
		v.described = backends.Member{ID: v.id(), Name: v.name}
		if instance.Status != "RUNNING" {
			v.described.State = backends.Stopped
		}
		if instance.Tags != nil {
			v.tags = lists.Set(instance.Tags.Items)
		}
		vs.all = append(vs.all, v)
		vs.byMember[v.member] = v
		for _, name := range []string{v.name, strconv.FormatUint(instance.Id, 10)} {
			vs.byName[name] = append(vs.byName[name], v)
		}
	}
	slices.SortFunc(vs.all, func(a, b *vm) int { return a.compare(b.member) })
	return vs
}

func (vs *vms) matching(selector map[string]string) []member {
	members := make([]member, 0, len(vs.all))
	for _, v := range vs.all {
		if backends.Selects(selector, v.labels) {
			members = append(members, v.member)
		}
	}
	return slices.Compact(members)
}

// named finds a VM by name, numeric ID, ZONE/NAME, URL or Kubernetes provider ID.
// It returns nil if there is none.
func (vs *vms) named(reference string) (*member, error) {
	if l := parseLink(reference); l.collection == "instances" {
		reference = l.project + "/" + l.location + "/" + l.name
	}
	parts := strings.Split(strings.TrimPrefix(reference, "gce://"), "/")
	if len(parts) == 3 && parts[0] == vs.project {
		parts = parts[1:]
	}
	if len(parts) == 2 && vs.byMember[member{parts[0], parts[1]}] != nil {
		return &member{parts[0], parts[1]}, nil
	}
	switch found := vs.byName[reference]; len(found) {
	case 0:
		return nil, nil
	case 1:
		return &found[0].member, nil
	default:
		return nil, fmt.Errorf("VMs named %q exist in several zones; write it as ZONE/%s", reference, reference)
	}
}

func (vs *vms) describe(m member) backends.Member {
	if v := vs.byMember[m]; v != nil {
		return v.described
	}
	if vs.isDown(m) {
		return backends.Member{ID: m.id(), Name: m.name}
	}
	return backends.Member{ID: m.id(), Name: m.name, State: backends.Gone}
}

func (vs *vms) describeAll(members []member) []backends.Member {
	return lists.Map(members, vs.describe)
}

// existing drops the members whose VM has been deleted, or cannot be seen. Pools go on listing deleted VMs.
func (vs *vms) existing(members []member) []member {
	return lists.Filter(members, func(m member) bool { return vs.byMember[m] != nil })
}

func (vs *vms) addresses(members []member) []provider.Value {
	return lists.Map(vs.existing(members), func(m member) provider.Value { return provider.Value{Known: vs.byMember[m].ip} })
}

// splitByWait splits leaving members into those that may go at once, and those that the wait holds back.
func splitByWait(wait *backends.Wait, leaving []member) (free, waiting []member) {
	return backends.Split(wait, leaving, func(m member) backends.Member { return backends.Member{ID: m.id()} })
}
