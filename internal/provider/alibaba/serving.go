package alibaba

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/netrange"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/provider/backends"
)

// Serving implements provider.Snapshot.
func (s *snapshot) Serving(owner model.Owner) provider.Serving {
	own := s.ownedBy(owner)
	if len(own.placements) == 0 {
		// Leftover access control lists show a lost address only if Ballast deletes them. Otherwise they also outlast a normal destroy.
		lost := len(own.acls) > 0 && model.Writes(s.p.firewalls)
		if !lost {
			return provider.Serving{}
		}
		return provider.Serving{AddressLost: true, Sources: own.acls[0].entries}
	}
	current := own.placements[0]
	serving := provider.Serving{
		Addresses: own.knownAddresses(), Internal: current.balancer.mark.ours && current.balancer.addressType == intranet,
		Sources: s.sourcesOf(current), Members: s.vmsOf(current), Probe: current.probe(), Err: current.balancer.readErr,
	}
	serving.Guarded = len(current.listeners) == 0 && len(own.acls) > 0 && model.Writes(s.p.firewalls)
	if !s.observed.focus.includes(s.names.ID(owner)) {
		serving.Err = provider.ErrOutOfFocus
	}
	serving.Unchecked = serving.Probe == nil && current.serves()
	return serving
}

// knownAddresses lists the addresses that clients may know. It leaves out duplicates of
// the first load balancer, whose addresses were never reported.
func (own *owned) knownAddresses() []string {
	first := own.placements[0]
	known := lists.Filter(own.placements, func(pl *placement) bool { return pl == first || pl.serves() && !pl.duplicates(first) })
	return lists.Map(known, func(pl *placement) string { return pl.balancer.address })
}

func (pl *placement) duplicates(other *placement) bool {
	return pl.balancer.mark.ours && pl.balancer.name == other.balancer.name
}

// sourcesOf returns the source ranges that the listeners enforce, and that a spec without source ranges would remove.
func (s *snapshot) sourcesOf(pl *placement) []string {
	var sources []string
	for _, l := range pl.listeners {
		switch {
		case l.acl != nil:
			sources = lists.Set(sources, l.acl.entries)
		case strings.HasPrefix(l.access, "whitelist") && !l.adopted && model.Writes(s.p.firewalls):
			sources = lists.Set(sources, []string{"the " + l.access})
		}
	}
	if slices.Contains(sources, netrange.Everyone(pl.owner.IPv6)) {
		return nil
	}
	return sources
}

// vmsOf lists each member once, whatever its ports.
func (s *snapshot) vmsOf(pl *placement) []backends.Member {
	var members []backends.Member
	for _, g := range pl.groups {
		for _, m := range g.members {
			m.port = 0
			members = append(members, s.vms.describe(m))
		}
	}
	slices.SortFunc(members, func(a, b backends.Member) int { return cmp.Compare(a.Name, b.Name) })
	return slices.Compact(members)
}
