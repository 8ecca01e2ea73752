package alibaba

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ballast/ballast/internal/model"
)

const (
	ipv6Version = "ipv6"
	// publicOffer is what describeOffers calls the address type internet.
	publicOffer    = "classic-internet"
	describeOffers = "DescribeAvailableResource"
)

// ipVersion returns the value of AddressIPVersion. It is empty for IPv4, which is the default.
func ipVersion(ipv6 bool) string {
	if ipv6 {
		return ipv6Version
	}
	return ""
}

// ipv6Offer says in which zones an IPv6 load balancer can be bought, or why in none.
type ipv6Offer struct {
	zones wireZones
	err   error
}

// withIPv6Offer returns a view that knows where IPv6 is sold, if some intent may have to buy it.
func (s *snapshot) withIPv6Offer(ctx context.Context, intents []model.Intent) *snapshot {
	buys := func(intent model.Intent) bool {
		if !intent.Owner.IPv6 || intent.Spec == nil || intent.Err != nil || intent.Spec.Address != "" {
			return false
		}
		// A load balancer that has an address buys another only if its sharedAddress changes.
		own := s.ownedBy(intent.Owner)
		leaves := func(pl *placement) bool {
			return cmp.Or(pl.balancer.title.Share, own.record().Share) != intent.Spec.SharedAddress
		}
		return len(own.placements) == 0 || slices.ContainsFunc(own.placements, leaves)
	}
	if !slices.ContainsFunc(intents, buys) {
		return s
	}
	view := *s
	view.ipv6Offer = s.p.readIPv6Offer(ctx)
	return &view
}

func (p *Provider) readIPv6Offer(ctx context.Context) ipv6Offer {
	reply, err := read[struct {
		AvailableResources struct{ AvailableResource []wireZones }
	}](ctx, p, describeOffers, params{"AddressType": publicOffer, "AddressIPVersion": ipv6Version})
	pairs := reply.AvailableResources.AvailableResource
	switch {
	case err != nil:
		return ipv6Offer{err: fmt.Errorf("finding the zones of %s that have IPv6: %w", p.cloud.Region, err)}
	case len(pairs) == 0:
		return ipv6Offer{err: fmt.Errorf("the region %s has no IPv6 Classic Load Balancers", p.cloud.Region)}
	}
	// Every process has to choose the same pair, since a client token stands for one order.
	return ipv6Offer{zones: slices.MinFunc(pairs, func(a, b wireZones) int {
		return cmp.Or(cmp.Compare(a.MasterZoneID, b.MasterZoneID), cmp.Compare(a.SlaveZoneID, b.SlaveZoneID))
	})}
}
