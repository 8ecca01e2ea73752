package aws

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/ptr"
	"github.com/ballast/ballast/internal/retry"
)

// zone is an NLB's place in one Availability Zone. Nothing of it can be changed but by removing it and adding it again.
type zone struct {
	name, subnet string
	// ip is the address that clients connect to. It is empty until that is known.
	ip string
	// allocation is the ID of its Elastic IP, and privateIP the address that was chosen for an internal NLB.
	allocation, privateIP string
	// pending is set, in place of allocation, if its Elastic IP has yet to be allocated.
	pending model.Key
}

func (z zone) String() string {
	text := z.subnet + " in " + z.name
	switch {
	case z.pending != model.Key{}:
		return text + " at a new Elastic IP"
	case z.allocation != "" || z.privateIP != "":
		return text + " at " + z.ip
	}
	return text
}

// isAs reports whether a live zone is as this one is wanted.
func (z zone) isAs(live zone) bool {
	return z.subnet == live.subnet && z.allocation == live.allocation && z.pending == live.pending &&
		(z.privateIP == "" || z.privateIP == live.ip)
}

// liveZones takes the addresses that AWS chose from the NLB's network interfaces, since nothing else shows them.
func liveZones(item elbtypes.LoadBalancer, interfaces []ec2types.NetworkInterface) []zone {
	description := interfaceDescription(balancerARN(item))
	zones := lists.Map(item.AvailabilityZones, func(az elbtypes.AvailabilityZone) zone {
		z := zone{name: ptr.Value(az.ZoneName), subnet: ptr.Value(az.SubnetId)}
		var public, private string
		for _, nic := range interfaces {
			if ptr.Value(nic.Description) == description && ptr.Value(nic.SubnetId) == z.subnet {
				public, private = ptr.Value(ptr.Value(nic.Association).PublicIp), ptr.Value(nic.PrivateIpAddress)
			}
		}
		given := append(slices.Clip(az.LoadBalancerAddresses), elbtypes.LoadBalancerAddress{})[0]
		if item.Scheme == elbtypes.LoadBalancerSchemeEnumInternal {
			z.privateIP = ptr.Value(given.PrivateIPv4Address)
			z.ip = cmp.Or(z.privateIP, private)
		} else {
			z.allocation, z.ip = ptr.Value(given.AllocationId), cmp.Or(ptr.Value(given.IpAddress), public)
		}
		return z
	})
	return sortZones(zones)
}

func sortZones(zones []zone) []zone {
	slices.SortFunc(zones, func(a, b zone) int { return cmp.Compare(a.name, b.name) })
	return zones
}

func findZone(zones []zone, match func(zone) bool) *zone {
	if i := slices.IndexFunc(zones, match); i >= 0 {
		return &zones[i]
	}
	return nil
}

// zoneNamed and zoneAt return nil if there is no such zone. lb may be nil.
func (lb *balancer) zoneNamed(name string) *zone {
	return findZone(ptr.Value(lb).zones, func(z zone) bool { return z.name == name })
}

func (lb *balancer) zoneAt(ip string) *zone {
	return findZone(ptr.Value(lb).zones, func(z zone) bool { return z.ip == ip && ip != "" })
}

func mappings(zones []zone, values *provider.Values) []elbtypes.SubnetMapping {
	return lists.Map(zones, func(z zone) elbtypes.SubnetMapping {
		return elbtypes.SubnetMapping{
			SubnetId: &z.subnet, AllocationId: optional(cmp.Or(z.allocation, values.Output(z.pending).ID)),
			PrivateIPv4Address: optional(z.privateIP),
		}
	})
}

// leaving returns the live zones that go, whether for good or to come back changed.
func (lb *balancer) leaving(live []zone) []zone {
	return lists.Filter(live, func(old zone) bool { return !slices.ContainsFunc(lb.zones, func(z zone) bool { return z.isAs(old) }) })
}

// zoneEdits adds the new zones first. The others then change one at a time, so that the rest go on serving.
func (lb *balancer) zoneEdits(live []zone) (edits []provider.Edit) {
	now := live
	step := func(edit provider.Edit, changed string, next []zone) {
		edit.Changes.AddList("subnets", lists.Map(now, zone.String), lists.Map(next, zone.String))
		edit.Write = lb.setZones(next, changed)
		edits, now = append(edits, edit), next
	}
	for _, z := range lb.zones {
		if findZone(live, func(old zone) bool { return old.name == z.name }) == nil {
			step(provider.Edit{Name: "add " + z.name}, z.name, sortZones(append(slices.Clone(now), z)))
		}
	}
	// Those that come back go first, since an NLB can never be without a zone.
	leaving := lb.leaving(live)
	returning := lists.Filter(leaving, func(old zone) bool { return lb.zoneNamed(old.name) != nil })
	for _, old := range slices.Concat(returning, lists.Without(leaving, returning)) {
		removal := provider.Edit{Name: "remove " + old.name, Removes: []string{old.subnet}, Wait: lb.beforeLeaving(old.name)}
		if lb.zoneAt(old.ip) == nil {
			removal.Impact = model.NewAddress
		}
		z := lb.zoneNamed(old.name)
		if z != nil {
			removal.Reason = "a zone has to be removed before it can get another subnet or address"
		}
		step(removal, old.name, lists.Without(now, []zone{old}))
		if z != nil {
			step(provider.Edit{Name: "add " + z.name, Phase: provider.Last}, z.name, sortZones(append(slices.Clone(now), *z)))
		}
	}
	return edits
}

// setZones returns the write that adds or removes one zone.
func (lb *balancer) setZones(zones []zone, changed string) provider.Call {
	return func(ctx context.Context, values *provider.Values) (provider.Output, error) {
		in := &elb.SetSubnetsInput{LoadBalancerArn: new(lb.idIn(values)), SubnetMappings: mappings(zones, values)}
		// A zone that has been removed takes minutes to let go of its subnet and its address.
		err := repeatWhile(ctx, releaseBound, isInUse, func() error {
			reply, err := write(ctx, lb.p, lb.p.elb.SetSubnets, in)
			if err == nil {
				accepted(ctx, reply.ResultMetadata)
			}
			return err
		})
		if err != nil {
			return provider.Output{}, err
		}
		if _, err = lb.p.awaitBalancer(ctx, *in.LoadBalancerArn, lists.Map(zones, func(z zone) string { return z.subnet })); err == nil {
			err = lb.awaitHealthOf(ctx, changed, findZone(zones, func(z zone) bool { return z.name == changed }) != nil)
		}
		return provider.Output{}, retry.OutcomeUnknown(err)
	}
}

// awaitHealthOf waits until the members' health shows that a zone was added or removed, since the NLB's state
// does not show that. Otherwise the next zone could be removed while no other gets traffic.
func (lb *balancer) awaitHealthOf(ctx context.Context, name string, added bool) error {
	outdated := model.Healthy
	if added {
		outdated = model.HealthUnknown
	}
	return poll(ctx, provisioningBound, func() error {
		health, err := lb.healthIn(ctx, name)
		if err == nil && slices.Contains(health, outdated) {
			return pendingError(fmt.Sprintf("the health of a member in %s is still %s", name, outdated))
		}
		return err
	})
}
