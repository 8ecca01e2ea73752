package aws

import (
	"cmp"
	"context"
	"slices"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider/backends"
	"github.com/ballast/ballast/internal/ptr"
)

// maxTargets is the default quota of an NLB's targets in one zone, or in all with cross-zone on. A VM counts once for each port.
const maxTargets = 500

// chooseBackends resolves the VMs. AWS registers only those that are running.
func (b *builder) chooseBackends() error {
	all := b.snapshot.vms
	chooser := backends.Chooser[*vm]{
		Intent: b.Intent, Place: b.p.cloud.VPC, Warnings: &b.warnings, Matching: all.matching,
		Member: func(v *vm) backends.Member { return v.member(0) },
		Named: func(reference string) (**vm, error) {
			v, err := all.named(reference)
			return optional(v), err
		},
	}
	found, err := chooser.Find()
	if err != nil {
		return err
	}
	current := lists.Map(backends.Staying(membersOf(b.live.targetGroups)), func(m backends.Member) *vm { return all.byIDOrStub(m.ID) })
	notRunning := lists.Without(lists.Filter(found, func(v *vm) bool { return v.state != backends.Running }), current)
	if len(notRunning) > 0 {
		b.notRunning = lists.Set(lists.Map(notRunning, func(v *vm) string { return v.name }))
		b.warnings.AddAbout(b.notRunning, "%s cannot join while not running", lists.Abridge(b.notRunning, 5))
	}
	b.backends = chooser.OrCurrent(lists.Without(found, notRunning), func() []*vm { return current })
	slices.SortFunc(b.backends, func(x, y *vm) int { return cmp.Compare(x.id, y.id) })
	b.backends = slices.CompactFunc(b.backends, func(x, y *vm) bool { return x.id == y.id })
	b.lineup = chooser.Lineup(b.backends)
	b.excuseUnreached()
	if n := len(b.backends) * len(frontPorts(b.Spec.Ports)); n > maxTargets && isOnByDefault(b.Spec.AWS.CrossZone) {
		b.warnings.Addf("its members and ports make %d targets, and AWS allows %d with aws.crossZone on, unless that quota was raised",
			n, maxTargets)
	}
	return nil
}

// fill gives a wanted group its members. live may be nil. A VM that is not running stays where it is a member, and joins nowhere.
func (b *builder) fill(g *targetGroup, target int32, live *targetGroup, open bool) {
	members := lists.Map(b.backends, func(v *vm) backends.Member { return v.member(target) })
	cannotJoin := lists.Filter(without(members, backends.Staying(ptr.Value(live).members)), func(m backends.Member) bool {
		return m.State != backends.Running
	})
	g.members = sortMembers(without(members, cannotJoin))
	own := b.removalWait(g, without(backends.Staying(ptr.Value(live).members), g.members))
	if open && len(ptr.Value(live).balancerARNs) > 0 {
		b.servingWaits = append(b.servingWaits, own)
	}
	g.beforeLeaving = func() *backends.Wait {
		if !open {
			return nil
		}
		return backends.JoinWaits(append(slices.Clip(b.servingWaits), own)...)
	}
}

// removalWait returns the wait that has to pass in one group, before some members leave it.
func (b *builder) removalWait(g *targetGroup, leaving []backends.Member) *backends.Wait {
	if len(leaving) == 0 {
		return nil
	}
	probe := b.p.probe([]*targetGroup{g})
	all := backends.Handover{Probe: probe, Former: probe, Staying: g.members, Leaving: leaving}
	return b.lineup.Wait(append(b.zoneHandovers(g, leaving), all)...)
}

// handoverWait keeps the old listeners until the new ones have enough healthy members. It is
// needed in a move to another NLB, and for members that leave together with their ports.
func (b *builder) handoverWait() *backends.Wait {
	var closing []*listener
	for _, lb := range b.live.balancers {
		closing = append(closing, lists.Filter(lb.ownListeners(), func(live *listener) bool {
			return !slices.ContainsFunc(b.listeners, func(l *listener) bool { return l.key == live.key })
		})...)
	}
	former := groupsBehind(closing)
	leaving := membersOf(former)
	if !b.balancer.takesOver {
		leaving = backends.Without(leaving, b.lineup.Members)
	}
	return b.lineup.Wait(backends.Handover{
		Probe: b.p.probe(groupsBehind(b.listeners)), Former: b.p.probe(former), Staying: b.lineup.Members, Leaving: leaving,
	})
}

// zoneWait keeps a zone until the members of the other zones can take its traffic.
func (b *builder) zoneWait(name string) *backends.Wait {
	probe := b.p.probe(groupsBehind(b.listeners))
	if probe != nil {
		probe.Key += " without " + name // an answer from before the last zone left is of no use
	}
	handover := backends.Handover{Probe: probe, Former: probe}
	for _, v := range b.backends {
		if v.zone == name {
			handover.Leaving = append(handover.Leaving, v.member(0))
		} else if b.balancer.zoneNamed(v.zone) != nil {
			handover.Staying = append(handover.Staying, v.member(0))
		}
	}
	// The wait is for at most as many as leave, and must not be for more than there are.
	handover.Leaving = handover.Leaving[:min(len(handover.Leaving), len(handover.Staying))]
	return b.lineup.Wait(handover)
}

// healthIn returns the health of a zone's members, once for each group that they are in.
func (b *builder) healthIn(ctx context.Context, zone string) (all []model.Health, err error) {
	for _, g := range b.kept.servingGroups() {
		members := b.inZone(zone, backends.Staying(g.members))
		if len(members) == 0 {
			continue
		}
		verdicts, err := b.p.readVerdicts(ctx, g)
		if err != nil {
			return nil, err
		}
		all = append(all, lists.Map(members, verdicts.Of)...)
	}
	return all, nil
}
