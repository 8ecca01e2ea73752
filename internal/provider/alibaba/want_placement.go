package alibaba

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider/naming"
)

func (b *builder) internal() bool { return b.Spec.Exposure == v1.Internal }

// choosePlacement picks the load balancer that the engine has chosen, or that the spec names. Otherwise it picks the first
// live placement that matches the spec, or else a new load balancer.
func (b *builder) choosePlacement() error {
	lb, err := b.namedBalancer()
	if err != nil {
		return err
	}
	if lb == nil && b.Spec.Address == "" {
		lb = b.keptBalancer()
	}
	if lb == nil {
		lb = b.newBalancer()
	}
	if b.placement = b.live.placementOn(lb); b.placement == nil {
		b.placement = b.snapshot.newPlacement(lb, b.Owner)
	}
	b.warnOfLostAddresses()
	return cmp.Or(b.checkAbsence(), b.checkBalancer(lb))
}

// placedOn returns the load balancer at the address that the engine has chosen, or nil.
func (b *builder) placedOn() *balancer {
	if b.Placement.IP == "" {
		return nil
	}
	return lists.Find(b.snapshot.balancers, func(lb *balancer) bool {
		return lb.address == b.Placement.IP && (lb.mark.ours || len(lb.placements) > 0)
	})
}

// keptBalancer returns the load balancer that the owner has and can stay on, or nil. A
// standalone one that a killed run has bought for it counts, although it has no part there yet.
func (b *builder) keptBalancer() *balancer {
	for _, pl := range b.live.placements {
		if b.matchesSpec(pl.balancer) && !slices.Contains(b.Placement.Leave, pl.balancer.address) {
			return pl.balancer
		}
	}
	return lists.Find(b.snapshot.balancers, func(lb *balancer) bool {
		return lb.title.Standalone() && lb.title == b.Placement.Title && len(lb.placements) == 0 && b.matchesSpec(lb)
	})
}

// matchesSpec reports whether a load balancer has the exposure and vSwitch that the spec asks for. A user's load balancer
// may be on any vSwitch, so that removing the address from a spec does not cause a move.
func (b *builder) matchesSpec(lb *balancer) bool {
	vswitch := b.Spec.Alibaba.VSwitch
	anyVSwitch := !b.internal() || !lb.mark.ours || lb.adopted && vswitch == b.p.cloud.VSwitch
	return b.internal() == (lb.addressType == intranet) && (anyVSwitch || lb.vswitch == vswitch)
}

// newBalancer returns a load balancer to buy. It is named and marked after the owner in its title.
func (b *builder) newBalancer() *balancer {
	names, owner := b.snapshot.names, cmp.Or(b.Placement.Title.Owner, b.Owner)
	stored := names.Stored(owner)
	namesakes := lists.Filter(b.snapshot.balancers, func(lb *balancer) bool { return lb.mark.isOf(stored) })
	name := naming.Free(names.Stem(owner), lists.Map(namesakes, func(lb *balancer) model.Key { return model.Key{Name: lb.name} }))
	lb := &balancer{p: b.p, name: name, label: name, mark: b.p.mark(stored, model.Record{}), addressType: internet, status: active}
	switch {
	case b.Owner.IPv6:
		lb.ipv6, lb.zones = true, b.snapshot.ipv6Offer.zones
	case b.internal():
		lb.addressType = intranet
		lb.vswitch = b.Spec.Alibaba.VSwitch
		lb.address = b.Spec.Address
	}
	return lb
}

// balancersCalled returns the load balancers that an address in a spec could mean.
func (s *snapshot) balancersCalled(reference string) []*balancer {
	return lists.Filter(s.balancers, func(b *balancer) bool {
		inReach := b.addressType == internet || b.vpc == s.p.cloud.VPC
		return reference != "" && (b.id == reference || b.name == reference || b.address == reference && inReach)
	})
}

// namedBalancer returns the load balancer that the engine or the spec's address names. It returns nil if there is no
// address, or if the address is a private IP that a new load balancer is to take.
func (b *builder) namedBalancer() (*balancer, error) {
	if lb := b.placedOn(); lb != nil {
		return lb, nil
	}
	reference := b.Spec.Address
	found := b.snapshot.balancersCalled(reference)
	if own := lists.Find(b.live.placements, func(pl *placement) bool { return slices.Contains(found, pl.balancer) }); own != nil {
		return own.balancer, nil
	}
	switch ip, _ := netip.ParseAddr(reference); {
	case reference == "", len(found) == 0 && ip.Is4() && b.internal():
		return nil, nil
	case len(found) == 0:
		return nil, model.AddressErrorf("no load balancer in %s has the ID, name or IP %q", b.p.cloud.Region, reference)
	case len(found) > 1:
		ids := lists.Map(found, func(b *balancer) string { return b.id })
		return nil, model.AddressErrorf("%s are all called %q; name one by its ID", lists.Abridge(ids, 3), reference)
	case found[0].mark.ours: // the engine decides who may be on it
	case found[0].mark.id != "":
		return nil, model.AddressErrorf("%s is the load balancer of %s, and would be deleted with it", reference, found[0].mark.ownerText())
	case found[0].belongsToACK():
		return nil, model.AddressErrorf("%s belongs to a Kubernetes cluster, as its tag %s or %s shows; the cluster may delete it, "+
			"and sharing its address can cut nodes off from its other ports", reference, upstreamClusterTag, upstreamTag)
	}
	return found[0], nil
}

// belongsToACK reports whether Alibaba's Kubernetes made the load balancer, for a Service or for its API server.
func (b *balancer) belongsToACK() bool {
	return b.tags[upstreamClusterTag] != "" || b.tags[upstreamTag] != ""
}

func (b *builder) checkBalancer(lb *balancer) error {
	switch ours := lb.mark.ours; {
	case lb.readErr != nil:
		return lb.readErr
	case lb.status == locked:
		return fmt.Errorf("the load balancer %s is locked, usually because a payment is overdue", lb.id)
	case lb.ipv6 != b.Owner.IPv6:
		return model.AddressErrorf("%s is at %s, and is named as the %s address", lb.id, lb.address, b.Owner.Family())
	case lb.id == "" && lb.ipv6:
		return b.snapshot.ipv6Offer.err
	case lb.id == "" && b.internal() && lb.vswitch == "":
		return &model.FieldError{Field: "spec.alibaba.vswitch", Message: "is needed for an internal load balancer; set it here or in the Cloud"}
	case lb.addressType == internet && b.internal():
		return model.AddressErrorf("%s is public, and the load balancer is to be internal", lb.id)
	case ours && b.Spec.Address != "" && !b.matchesSpec(lb):
		return model.AddressErrorf("%s cannot be kept on another network; take the address out to get a new one", b.Spec.Address)
	case ours && !b.matchesSpec(lb):
		return model.FieldErrorf("spec.alibaba.vswitch", "is %s, and its address, %s, is in %s", b.Spec.Alibaba.VSwitch, lb.address, lb.vswitch)
	case ours:
	case lb.addressType == intranet && lb.vpc != b.p.cloud.VPC:
		return model.AddressErrorf("%s is not in %s", lb.id, b.p.cloud.VPC)
	case b.Spec.Alibaba.Backends == v1.AlibabaDefaultGroup:
		message := "the default group of " + lb.id + " is not ours to change; use ServerGroup"
		return &model.FieldError{Field: "spec.alibaba.backends", Message: message}
	case lb.belongsToACK():
		b.warnings.Addf("the load balancer %s belongs to a Kubernetes cluster, which may delete it; move to another address", lb.id)
	case lb.status != active && slices.ContainsFunc(lb.listeners, (*listener).open):
		b.warnings.Addf("the load balancer %s is %s, so nothing answers on it", lb.id, lb.status)
	case lb.addressType == intranet && !b.internal():
		b.warnings.Addf("the load balancer %s has a private address, so only an EIP of yours can make it external", lb.id)
	}
	return nil
}

// checkPortsFree fails if somebody else has a listener on a declared port, and says who. The engine does that for the cluster's own.
func (b *builder) checkPortsFree() error {
	var problems model.Problems
	for _, port := range b.Spec.Ports {
		for _, l := range b.placement.balancer.listeners {
			if l.mark.ours || !l.takes(port) {
				continue
			}
			holder := l.mark.ownerText()
			if l.mark.id == "" {
				holder += fmt.Sprintf(" (the listener's description is %q)", l.description)
			}
			problems.Addf("spec.ports", "%s port %d of %s is in use by %s",
				strings.ToUpper(l.protocol), l.port, b.placement.balancer.id, holder)
		}
	}
	return problems.Err()
}

// takes reports whether a listener occupies a port. HTTP and HTTPS listeners occupy TCP ports.
func (l *listener) takes(port v1.Port) bool {
	return l.port == port.Port && (l.protocol == udp) == (port.Protocol == v1.UDP)
}
