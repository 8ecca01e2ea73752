package aws

import (
	"fmt"
	"slices"

	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/netrange"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/ptr"
)

const subnetsField = "spec.aws.subnets"

// wantZones returns the zones that an NLB is to have, in order. live is the NLB to start from, and may be nil.
func (b *builder) wantZones(live *balancer) ([]zone, error) {
	zones, err := b.statedZones()
	if len(b.Spec.AWS.Subnets) == 0 {
		zones, err = b.discoveredZones(live)
	}
	if err != nil {
		return nil, err
	}
	if b.isInternal() {
		zones, err = b.placePrivateIPs(zones)
	} else {
		err = b.placePublicIPs(zones, live)
	}
	return sortZones(zones), err
}

// statedZones keeps the order of the spec, by which addresses are paired with subnets.
func (b *builder) statedZones() (zones []zone, err error) {
	for i, reference := range b.Spec.AWS.Subnets {
		field := fmt.Sprintf("%s[%d]", subnetsField, i)
		n, err := b.snapshot.subnetCalled(reference)
		if err != nil {
			return nil, &model.FieldError{Field: field, Message: err.Error()}
		}
		if other := findZone(zones, func(z zone) bool { return z.name == n.zone }); other != nil {
			return nil, model.FieldErrorf(field, "%s and %s are both in %s, and a load balancer has one subnet in each zone",
				other.subnet, n.id, n.zone)
		}
		if !n.public && !b.isInternal() {
			b.warnings.Addf("%s has no route to an internet gateway, so its address may not answer clients on the internet", n.id)
		}
		zones = append(zones, zone{name: n.zone, subnet: n.id})
	}
	return zones, nil
}

// discoveredZones keeps the subnets of a live NLB, whatever discovery says. It adds a zone only for a member or an address that needs one.
func (b *builder) discoveredZones(live *balancer) ([]zone, error) {
	zones := lists.Map(ptr.Value(live).zones, func(z zone) zone { return zone{name: z.name, subnet: z.subnet} })
	spare := lists.Filter(b.snapshot.discoverSubnets(b.isInternal()), func(n *subnet) bool { return live.zoneNamed(n.zone) == nil })
	needed := lists.Filter(spare, func(n *subnet) bool {
		hasMember := slices.ContainsFunc(b.backends, func(v *vm) bool { return v.zone == n.zone })
		return len(ptr.Value(live).zones) == 0 || hasMember || b.live.elasticIPIn(n.zone) != nil && b.wantsElasticIPs()
	})
	for _, n := range lists.Without(spare, needed) {
		if !b.isInternal() && len(zones)+len(needed) < len(references(b.Spec)) {
			needed = append(needed, n)
		}
	}
	for _, n := range needed {
		zones = append(zones, zone{name: n.zone, subnet: n.id})
	}
	if len(zones) == 0 {
		return nil, &model.FieldError{Field: subnetsField, Message: fmt.Sprintf(
			"is needed, since no subnet of %s with %d free addresses has the tag %s or suitable routes",
			b.p.cloud.VPC, neededAddresses, roleTag(b.isInternal()))}
	}
	return sortZones(zones), nil
}

// warnOfUnknownAddresses names the zones of an active NLB whose IPs are not known, since AWS lists no interface for them.
func (b *builder) warnOfUnknownAddresses() {
	if b.kept == nil || b.kept.state == elbtypes.LoadBalancerStateEnumProvisioning || b.kept.state == elbtypes.LoadBalancerStateEnumFailed {
		return
	}
	if unknown := lists.Filter(b.kept.zones, func(z zone) bool { return z.ip == "" }); len(unknown) > 0 {
		b.warnings.Addf("its IP in %s is not known, since AWS lists no network interface for it there; clients can use its DNS name, %s",
			lists.Abridge(lists.Map(unknown, func(z zone) string { return z.name }), 6), b.kept.hostname)
	}
}

// addGap notes that those of some ports which stay open stop answering for a while.
func (b *builder) addGap(ports netrange.PortSet, why string) {
	if staying := ports.Common(b.Spec.OpenPorts()); len(staying) > 0 {
		b.gaps = append(b.gaps, provider.Gap{Ports: staying, Why: why})
	}
}
