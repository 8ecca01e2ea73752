package azure

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/netrange"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/ptr"
)

// Serving implements provider.Snapshot.
func (s *snapshot) Serving(owner model.Owner) provider.Serving {
	own := s.ownedBy(owner)
	serving, set := s.addressOf(own), own.servingRules()
	serving.Sources, serving.Guarded = own.sourceRanges(), own.hasOnlyDenies()
	serving.Members = s.hosts.describeAll(ptr.Value(s.currentPool(own)).members)
	serving.Probe = s.probeOf(set)
	serving.Unchecked = set != nil && serving.Probe == nil
	return serving
}

// addressOf returns a Serving with only the address fields set. It uses the address that clients have known longest.
func (s *snapshot) addressOf(own *owned) provider.Serving {
	current := own.currentFrontend()
	serving := provider.Serving{Addresses: []string{own.address()}, Internal: current != nil && current.internal}
	// Leftover security rules show a lost address only if Ballast deletes them. Otherwise they also outlast a normal destroy.
	if own.address() == "" && model.Writes(s.p.firewalls) {
		serving.Addresses = []string{s.rememberedAddress(own)}
		onlyRulesLeft := len(ptr.Value(own.security).rules) > 0 && len(own.frontends)+len(own.publicIPs) == 0
		serving.AddressLost = onlyRulesLeft && serving.Addresses[0] == ""
		serving.Internal = serving.Internal || onlyRulesLeft && slices.ContainsFunc(own.security.rules, securityRule.admitsOnlyTheNetwork)
	}
	return serving
}

func (r securityRule) admitsOnlyTheNetwork() bool {
	return r.admitsClients() && slices.Equal(r.sources, []string{virtualNetworkTag})
}

// Network implements provider.Snapshot.
func (s *snapshot) Network() (ranges []string) {
	for _, subnet := range s.subnets {
		ranges = append(ranges, rangesOf(*subnet)...)
	}
	return ranges
}

// rememberedAddress returns the address that the security rules name under floating IP, or "". Those rules
// are the only trace of the address once the frontend has been deleted by hand.
func (s *snapshot) rememberedAddress(own *owned) string {
	allows := lists.Filter(ptr.Value(own.security).rules, securityRule.admitsClients)
	if len(allows) == 0 || len(own.frontends) > 0 {
		return ""
	}
	targets := allows[0].targets()
	if _, err := netip.ParseAddr(targets[0]); err != nil || len(targets) > 1 || s.hosts.byIP[targets[0]] != nil {
		return ""
	}
	return targets[0]
}

// hasOnlyDenies reports whether the denies that come with source ranges are there without any rule that admits clients.
func (own *owned) hasOnlyDenies() bool {
	rules := ptr.Value(own.security).rules
	closes := func(r securityRule) bool { return strings.HasSuffix(r.name, denySuffix) }
	return slices.ContainsFunc(rules, closes) && !slices.ContainsFunc(rules, securityRule.admitsClients)
}

// sourceRanges returns the ranges that the live security rules enforce, if any. During
// an adoption it reads upstream's rules until ours exist.
func (own *owned) sourceRanges() []string {
	allows := lists.Filter(ptr.Value(own.security).rules, func(r securityRule) bool {
		return strings.HasSuffix(r.name, "-tcp") || strings.HasSuffix(r.name, "-udp")
	})
	if len(allows) == 0 {
		allows = lists.Filter(ptr.Value(own.entries).rules, func(r securityRule) bool { return !r.deny })
	}
	sources := lists.Set(lists.Map(allows, func(r securityRule) []string { return r.sources })...)
	if len(lists.Common(sources, []string{anything, virtualNetworkTag, internetTag, netrange.AllIPv4, netrange.AllIPv6})) > 0 {
		return nil
	}
	return sources
}
