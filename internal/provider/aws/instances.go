package aws

import (
	"cmp"
	"fmt"
	"strings"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/provider/backends"
	"github.com/ballast/ballast/internal/ptr"
)

// vm is an EC2 instance in our VPC.
type vm struct {
	id, name, zone, subnet string
	state                  backends.MemberState
	tags                   tags
	// securityGroups has the sorted IDs of its primary interface's groups.
	securityGroups []string
}

type vms struct {
	all  []*vm
	byID map[string]*vm
	// byName holds each VM under its Name tag and its private DNS name, by which Kubernetes knows it.
	byName map[string][]*vm
}

func newVMs(items []ec2types.Instance) *vms {
	vs := &vms{byID: map[string]*vm{}, byName: map[string][]*vm{}}
	for _, item := range items {
		v := newVM(item)
		vs.byID[v.id] = v
		if v.state == backends.Gone {
			continue
		}
		vs.all = append(vs.all, v)
		for _, name := range lists.NonEmpty(lists.Set([]string{v.name, ptr.Value(item.PrivateDnsName)})) {
			vs.byName[name] = append(vs.byName[name], v)
		}
	}
	for _, v := range vs.byID {
		if v.name == "" || len(vs.byName[v.name]) > 1 || v.state == backends.Gone && len(vs.byName[v.name]) > 0 {
			v.name = v.id
		}
	}
	return vs
}

func newVM(item ec2types.Instance) *vm {
	v := &vm{id: ptr.Value(item.InstanceId), zone: ptr.Value(ptr.Value(item.Placement).AvailabilityZone), tags: ec2Tags(item.Tags)}
	v.name, v.subnet = v.tags["Name"], ptr.Value(item.SubnetId)
	switch ptr.Value(item.State).Name {
	case ec2types.InstanceStateNameRunning:
	case ec2types.InstanceStateNameShuttingDown, ec2types.InstanceStateNameTerminated:
		v.state = backends.Gone
	default:
		v.state = backends.Stopped
	}
	groups := item.SecurityGroups
	for _, nic := range item.NetworkInterfaces {
		if nic.Attachment != nil && ptr.Value(nic.Attachment.DeviceIndex) == 0 && len(nic.Groups) > 0 {
			groups = nic.Groups
		}
	}
	v.securityGroups = lists.Set(lists.Map(groups, func(g ec2types.GroupIdentifier) string { return ptr.Value(g.GroupId) }))
	return v
}

func (vs *vms) matching(selector map[string]string) []*vm {
	return lists.Filter(vs.all, func(v *vm) bool { return backends.Selects(selector, v.tags) })
}

// named finds a VM by name, ID or Kubernetes provider ID, such as aws:///ZONE/ID. It returns nil if there is no such VM.
func (vs *vms) named(reference string) (*vm, error) {
	reference = strings.TrimSpace(reference)
	if strings.HasPrefix(reference, "aws://") {
		reference = reference[strings.LastIndex(reference, "/")+1:]
	}
	switch v, found := vs.byID[reference], vs.byName[reference]; {
	case v != nil && v.state != backends.Gone:
		return v, nil
	case len(found) == 0:
		return nil, nil
	case len(found) > 1:
		ids := lists.Set(lists.Map(found, func(v *vm) string { return v.id }))
		return nil, fmt.Errorf("%s are all called %q; name one by its ID", lists.Abridge(ids, 3), reference)
	default:
		return found[0], nil
	}
}

// byIDOrStub returns the VM with an ID. One that is not listed counts as running, since the list may lag.
func (vs *vms) byIDOrStub(id string) *vm { return cmp.Or(vs.byID[id], &vm{id: id, name: id}) }

func (v *vm) member(port int32) backends.Member {
	return backends.Member{ID: v.id, Name: v.name, Port: port, State: v.state}
}
