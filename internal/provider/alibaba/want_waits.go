package alibaba

import (
	"cmp"
	"slices"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/provider/backends"
)

// waitFunc returns the wait that has to pass before some members leave a group.
type waitFunc func(staying, leaving []member) *backends.Wait

// removalWait makes a group's removals wait for healthy members on every listener that sends to the group.
func (b *builder) removalWait(g *group, listeners []*listener) waitFunc {
	users := lists.Filter(listeners, func(l *listener) bool { return l.group.key() == g.key() })
	return func(staying, leaving []member) *backends.Wait {
		return b.lineup.Wait(lists.Map(users, func(l *listener) backends.Handover {
			return b.handover(l.probe(), l.probe(), staying, leaving)
		})...)
	}
}

// waitTogether has the wanted groups keep their members until all that serve today can let theirs go.
func (b *builder) waitTogether(groups []*group) {
	var waits []*backends.Wait
	for _, g := range groups {
		live := lists.Find(b.placement.groups, func(live *group) bool { return live.key() == g.key() })
		if live != nil && slices.ContainsFunc(live.users(), (*listener).open) {
			waits = append(waits, g.removalWait(g.members, without(live.members, g.members)))
		}
	}
	all := backends.JoinWaits(waits...)
	for _, g := range groups {
		g.allPortsWait = all
	}
}

func (b *builder) handover(probe, former *backends.Probe, staying, leaving []member) backends.Handover {
	describe := b.snapshot.vms.describe
	return backends.Handover{Probe: probe, Former: former, Staying: lists.Map(staying, describe), Leaving: lists.Map(leaving, describe)}
}

// switchWait delays pointing a live listener at another group. It can wait only for the VMs that
// are in both groups, since the new group is not probed before the switch.
func (b *builder) switchWait(l, live *listener) *backends.Wait {
	if live == nil || live.group == nil || live.group.key() == l.group.key() || !l.open() {
		return nil
	}
	stays := func(m member) bool {
		return slices.ContainsFunc(l.group.members, func(other member) bool { return other.serverID == m.serverID })
	}
	staying := lists.Filter(live.group.members, stays)
	handover := b.handover(live.probe(), live.probe(), staying, without(live.group.members, staying))
	handover.Switch = true
	return b.lineup.Wait(handover)
}

// handoverWait keeps the old listeners until the new listeners have enough healthy members. It is needed
// in a move to another load balancer, and for members that leave together with their ports.
func (b *builder) handoverWait(listeners []*listener) *backends.Wait {
	old := lists.Find(b.live.placements, func(pl *placement) bool { return pl != b.placement && pl.serves() })
	leaving := b.snapshot.vmsOf(cmp.Or(old, b.placement))
	if old == nil {
		b.lineup.Excuse(backends.Without(leaving, b.vmsBehind(b.placement.listeners)))
		// The removals from a group that stays have a wait of their own.
		staying := lists.Filter(listeners, func(l *listener) bool { return l.open() && b.staysOpen(l) })
		leaving = lists.Without(leaving, b.vmsBehind(staying))
		old = b.placement
		leaving = lists.Without(leaving, b.lineup.Members)
	}
	return b.lineup.Wait(lists.Map(listeners, func(l *listener) backends.Handover {
		staying := lists.Map(l.group.members, b.snapshot.vms.describe)
		return backends.Handover{Probe: l.probe(), Former: old.probe(), Staying: staying, Leaving: leaving}
	})...)
}

// vmsBehind returns the VMs that the ports of some listeners are sent to now.
func (b *builder) vmsBehind(listeners []*listener) []backends.Member {
	var groups []*group
	for _, live := range b.placement.listeners {
		if live.group != nil && slices.ContainsFunc(listeners, func(l *listener) bool { return l.key() == live.key() }) {
			groups = append(groups, live.group)
		}
	}
	return b.snapshot.vmsOf(&placement{groups: groups})
}

func (b *builder) staysOpen(l *listener) bool {
	return slices.ContainsFunc(b.placement.listeners, func(live *listener) bool { return live.key() == l.key() && live.open() })
}

// checkChange returns the first change of a health check on a port that is open both before and after.
func (b *builder) checkChange(listeners []*listener) *backends.CheckChange {
	for _, l := range lists.Filter(listeners, (*listener).open) {
		for _, live := range b.live.openListeners() {
			change := backends.ChangeOfCheck(live.check.asCheck(), l.check.asCheck())
			if live.protocol == l.protocol && live.port == l.port && change != nil {
				return change
			}
		}
	}
	return nil
}
