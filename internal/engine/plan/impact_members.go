package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/netrange"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/provider/backends"
	"github.com/ballast/ballast/internal/ptr"
)

// massLoss is the fewest running VMs whose leaving can count as the loss of most members.
const massLoss = 3

// assessMembers works out the impact of the members that leave, for every user of the pool.
func (g *Graph) assessMembers(item *Item, live provider.Serving) error {
	lineup := item.Desired.Lineup
	if lineup == nil {
		return nil
	}
	if loss := item.loss(live.Members, lineup.Members); loss != "" {
		item.addCause(model.Interrupt, "members", "it %s", loss)
	}
	g.assessUnguarded(item, live)
	var refusal error
	for _, n := range item.Desired.Neighbours {
		if loss := item.loss(g.Live.Serving(n.Owner).Members, n.Members); loss != "" {
			item.addCause(model.Interrupt, "members", "its pool also serves %s, which %s", n.Owner, loss)
			if !slices.ContainsFunc(g.Items, func(other *Item) bool { return other.Owner == n.Owner.Base() && !other.Held() }) {
				item.harms = append(item.harms, n.Owner.Base())
			}
			refusal = cmp.Or(refusal, g.checkNeighbour(n.Owner, loss))
		}
	}
	return refusal
}

// loss says how a pool is emptied or loses most of its members, or returns "". It counts the
// declared members and not the current ones, so the answer is the same once new ones have joined.
func (item *Item) loss(before, after []backends.Member) string {
	lineup, leaving := item.Desired.Lineup, backends.Without(backends.Staying(before), after)
	existing := lists.Filter(leaving, func(m backends.Member) bool { return m.State != backends.Gone })
	if len(after) == 0 && len(existing) > 0 {
		return "would be left with no backend, after losing " + backends.List(existing)
	}
	going := lists.Filter(leaving, lineup.Unexpected)
	if !lineup.Implied() || len(going) < massLoss || 2*len(lineup.Members) >= len(going) {
		return ""
	}
	item.losing = append(item.losing, going...)
	return fmt.Sprintf("would lose %d running backends (%s), with only %d declared", len(going), backends.List(going), len(lineup.Members))
}

// checkNeighbour refuses to take members from another user of the pool, if nobody can agree to that on its behalf.
func (g *Graph) checkNeighbour(neighbour model.Owner, loss string) error {
	var state string
	neighbour = neighbour.Base()
	switch record, held := g.Live.Balancers[neighbour].Record, g.errorOf(neighbour); {
	case record.Manager == model.NoManager:
		state = "released"
	case record.Protect:
		state = "protected"
	case held == nil:
		return nil
	default:
		state = "invalid or held back"
	}
	err := fmt.Errorf("its pool also serves %s, which is %s, and %s; settle that first, or give this one another pool", neighbour, state, loss)
	if _, passing := errors.AsType[OperationsError](g.errorOf(neighbour)); passing {
		return provider.NeedsOthersApplied(err)
	}
	return err
}

func (g *Graph) errorOf(owner model.Owner) error {
	return ptr.Value(lists.Find(g.Items, func(item *Item) bool { return item.Owner == owner })).Err
}

// assessUnguarded adds the impact Interrupt if healthy members would leave without a wait for the new
// ones. That happens where a cloud cannot probe new members before it switches to them.
func (g *Graph) assessUnguarded(item *Item, live provider.Serving) {
	lineup := item.Desired.Lineup
	leaving := lists.Filter(backends.Without(live.Members, lineup.Members), lineup.MustWait)
	serves := live.Probe != nil && len(g.Live.Balancers[item.Owner].Ports) > 0
	if len(leaving) == 0 || !serves || item.Desired.Unchecked || lineup.Needed() == 0 || len(lineup.Members) == 0 || item.only != nil {
		return
	}
	seen := map[*backends.Wait]bool{}
	for _, n := range item.Nodes {
		if wait := n.Edit.Wait; !seen[wait] {
			seen[wait] = true
			_, guarded := backends.Split(wait, leaving, func(m backends.Member) backends.Member { return m })
			leaving = backends.Without(leaving, guarded)
		}
	}
	if len(leaving) > 0 {
		item.addCause(model.Interrupt, "", "traffic to %s may stop: %s would leave before the declared backends can be probed; "+
			"to avoid this, change the members in an apply of their own",
			netrange.ListPorts(g.Live.Balancers[item.Owner].Ports), backends.List(leaving))
	}
}
