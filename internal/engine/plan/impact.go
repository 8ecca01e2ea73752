package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/netrange"
	"github.com/ballast/ballast/internal/provider"
)

func (item *Item) addCause(impact model.Impact, givesUp, format string, args ...any) {
	cause := model.Cause{Impact: impact, Text: fmt.Sprintf(format, args...), GivesUp: givesUp}
	if !slices.Contains(item.Causes, cause) {
		item.Causes = append(item.Causes, cause)
		item.Impact = max(item.Impact, impact)
	}
}

// assess works out the impact of an item's steps, by comparing the live load balancer with the wanted one. It
// fails if the steps would harm another user of the pool for which nobody can give consent.
func (g *Graph) assess(item *Item) error {
	if len(item.Nodes) == 0 {
		return nil
	}
	var err error
	if item.Spec != nil {
		if !item.MembersOnly {
			g.assessSides(item)
		}
		err = g.assessMembers(item, g.Live.Serving(item.Owner))
	}
	item.assessSteps(g.Live.Balancers[item.Owner])
	slices.SortStableFunc(item.Causes, func(a, b model.Cause) int { return cmp.Compare(b.Impact, a.Impact) })
	return err
}

// assessSides compares each side's address and clients with the wanted ones.
func (g *Graph) assessSides(item *Item) {
	var closed []netrange.Ports
	for _, s := range item.Sides {
		live := g.Live.Snapshot.Serving(s.Owner)
		existing, exists := g.Live.Sides[s.Owner]
		if s.Spec == nil {
			for _, old := range lists.NonEmpty(live.Addresses) {
				item.addCause(model.NewAddress, old, "it gives up its %s address, %s, and clients of that are cut off", s.Owner.Family(), old)
			}
			continue
		}
		s.assessAddress(live, existing, g.Live.book)
		closed = append(closed, netrange.NewPortSet(existing.Ports...).Minus(s.Spec.OpenPorts())...)
		if !exists {
			live = g.Live.Serving(item.Owner) // a new side is judged by who could connect to the other
		}
		if g.Live.Balancers[item.Owner].Address() == "" && s.Spec.Exposure != v1.Internal && g.wasInternal(s, live) {
			live.Internal = true
			if !live.Unfinished || s.Published != "" { // otherwise it may never have had an address
				item.addCause(model.NewAddress, "internal", "it was internal until a part was deleted, and would get a public address")
			}
		}
		if s.Record.Closed {
			s.assessClosing(live, existing)
		} else {
			s.assessClients(live, existing)
		}
	}
	item.closes = lists.Map(netrange.NewPortSet(closed...), netrange.Ports.String)
}

// wasInternal reports whether a side that has lost its frontend was internal. What is left of it may
// show that. So does a published address in the network, unless the side is to have that again.
func (g *Graph) wasInternal(s *Side, live provider.Serving) bool {
	if live.Internal || s.Published == "" || slices.Contains(s.item.Desired.Known().Addresses, s.Published) {
		return live.Internal
	}
	ranges := g.Live.Network()
	if len(ranges) == 0 {
		ranges = netrange.Private()
	}
	return netrange.AllWithin([]string{s.Published}, ranges)
}

func (s *Side) assessAddress(live provider.Serving, existing provider.LiveLoadBalancer, book *addressBook) {
	item, next := s.item, s.describeNext(live)
	// A shared address outlasts the parts that said who was on it.
	shared := book.find(s.Published)
	if live.AddressLost && shared != nil && shared.Title.Share != "" && netrange.IsIPv6(shared.IP) == s.Owner.IPv6 {
		live.Addresses, live.AddressLost = []string{shared.IP}, false
	}
	for _, old := range live.Abandons(s.Desired.Addresses...) {
		if existing.Address() != "" || live.Reserved || book.find(old) != nil {
			item.addCause(model.NewAddress, old, "its address changes from %s to %s, and clients of the old one are cut off%s",
				old, next, s.retainsTooLate(book.find(old)))
			continue
		}
		item.addCause(model.NewAddress, old, "its address, %s, went with a part that was deleted, so it gets %s", old, next)
		item.Causes[len(item.Causes)-1].Past = true
	}
}

// describeNext names where the clients of an abandoned address have to go. A side may have an address in each zone.
func (s *Side) describeNext(live provider.Serving) string {
	known := s.Desired.Known().Addresses
	if added := lists.Without(known, live.Addresses); len(added) > 0 {
		known = added
	}
	return cmp.Or(strings.Join(lists.NonEmpty(known), " or "), "a new one")
}

// retainsTooLate returns advice for a side that asks for retainAddress in the edit that releases its address, or "".
func (s *Side) retainsTooLate(old *provider.Address) string {
	if !s.Spec.RetainAddress || old == nil || old.Title.IsZero() || old.Title.Retained || len(old.Users) > 1 {
		return ""
	}
	return "; the old one is released, so to keep it, first apply retainAddress by itself"
}

// assessClosing catches source ranges that were written to admit everyone, and shut out a family that admits everyone today.
func (s *Side) assessClosing(live provider.Serving, existing provider.LiveLoadBalancer) {
	if len(existing.Ports) > 0 && len(live.Sources) == 0 && len(s.item.Spec.NamesEveryone) > 0 && len(s.item.Spec.OpenPorts()) > 0 {
		s.item.addCause(model.Interrupt, "", "its %s clients are cut off, since sourceRanges admits everyone of the other family alone; add %s",
			s.Owner.Family(), netrange.Everyone(s.Owner.IPv6))
	}
}

// assessClients finds the clients that are newly admitted.
func (s *Side) assessClients(live provider.Serving, existing provider.LiveLoadBalancer) {
	public, everyone := s.Spec.Exposure != v1.Internal, "everyone"
	if !public {
		everyone = "everyone in the network"
	}
	if s.Owner.IPv6 {
		everyone += " over IPv6"
	}
	if !live.AddressLost && !live.Unfinished && len(lists.NonEmpty(live.Addresses)) == 0 {
		live.Sources, live.Guarded, existing.Record.Restricted = nil, false, false // firewalls that have outlasted a destroy restrict nothing
	}
	goesPublic := live.Internal && public
	var admits []string
	switch ranges := s.Spec.SourceRanges; {
	case len(ranges) > 0 && (goesPublic || len(existing.Ports) == 0):
		admits = ranges
	case len(ranges) > 0 && len(live.Sources) > 0:
		admits = lists.Filter(ranges, func(r string) bool { return !netrange.AllWithin([]string{r}, live.Sources) })
	case len(ranges) == 0 && (goesPublic || len(live.Sources) > 0 || len(existing.Ports) == 0):
		admits = []string{everyone}
	}
	s.item.admits = append(s.item.admits, admits...)
	switch {
	case len(live.Sources) > 0:
		s.expose(strings.Join(live.Sources, " "), "it admits only %s, and would admit %s", lists.Abridge(live.Sources, 10), everyone)
	case existing.Record.Closed:
		s.expose("closed", "its %s address admits nobody, and would admit %s", s.Owner.Family(), everyone)
	case live.Guarded, existing.Record.Restricted:
		s.expose("restricted", "it has had source ranges, and would admit %s", everyone)
	}
	if goesPublic {
		s.expose("internal", "it is internal, and would admit everyone on the internet")
	}
}

// expose adds the impact Exposes, unless the spec names the side's clients.
func (s *Side) expose(givesUp, format string, args ...any) {
	if len(s.Spec.SourceRanges) == 0 && !slices.Contains(s.Spec.NamesEveryone, s.Owner.Family()) {
		s.item.addCause(model.Exposes, givesUp, format+", although the input does not name "+netrange.Everyone(s.Owner.IPv6), args...)
	}
}

// assessSteps adds what only the provider knows: the gaps that its own steps open.
func (item *Item) assessSteps(existing provider.LiveLoadBalancer) {
	if item.Pruned {
		item.addCause(model.Interrupt, "", "it is not in the input, so it stops serving %s", describeService(existing))
		return
	}
	gaps := slices.Concat(item.gaps, item.Desired.Gaps)
	// An interrupting step that the provider does not explain may concern any port.
	n := lists.Find(item.Nodes, func(n *Node) bool { return n.Impact == model.Interrupt && !n.Shared })
	if n != nil && len(item.Desired.Gaps) == 0 {
		gaps = append(gaps, provider.Gap{Ports: existing.Ports, Why: n.Reason})
	}
	for _, gap := range gaps {
		item.losing = append(item.losing, gap.Losing...)
		if len(gap.Ports) == 0 {
			item.addCause(model.Interrupt, "", "%s", gap.Why)
		} else {
			item.addCause(model.Interrupt, "", "traffic to %s stops for a while: %s", netrange.ListPorts(gap.Ports), gap.Why)
		}
	}
}

func describeService(existing provider.LiveLoadBalancer) string {
	at := strings.Join(lists.NonEmpty(append(slices.Clone(existing.Addresses), existing.Hostname)), ", ")
	return cmp.Or(netrange.ListPorts(existing.Ports), "its ports") + " at " + cmp.Or(at, "its address")
}
