package aws

import (
	"slices"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/provider/backends"
	"github.com/ballast/ballast/internal/ptr"
)

// An NLB sends traffic only to members in its zones. With cross-zone off, an address reaches only the members in its own zone.

// isOutside reports whether a VM is known to be in a zone where the NLB has no subnet.
func (lb *balancer) isOutside(v *vm) bool { return v.zone != "" && lb.zoneNamed(v.zone) == nil }

// excuseUnreached lets the members that get no traffic today leave with no wait.
func (b *builder) excuseUnreached() {
	if current := b.live.current(); current != nil {
		b.lineup.Excuse(lists.Filter(membersOf(b.live.targetGroups), func(m backends.Member) bool {
			return current.isOutside(b.snapshot.vms.byIDOrStub(m.ID))
		}))
	}
}

// inZone returns those of some members that are in a zone.
func (b *builder) inZone(name string, members []backends.Member) []backends.Member {
	return lists.Filter(members, func(m backends.Member) bool { return b.snapshot.vms.byIDOrStub(m.ID).zone == name })
}

// isFixed reports whether clients may know a zone's IP itself. Otherwise they use the DNS name, which leaves out a zone that fails.
func (b *builder) isFixed(z zone) bool {
	return z.ip != "" && (z.allocation != "" || slices.Contains(references(b.Spec), z.ip))
}

// zoneHandovers returns a handover for each fixed IP that only the members of its own zone serve.
func (b *builder) zoneHandovers(g *targetGroup, leaving []backends.Member) (handovers []backends.Handover) {
	if b.kept == nil || b.kept.attributes.isOn(crossZone) || b.balancer != nil && b.balancer.attributes.isOn(crossZone) {
		return nil
	}
	for _, z := range lists.Filter(b.kept.zones, b.isFixed) {
		staying, going := lists.Filter(b.inZone(z.name, g.members), isRunning), lists.Filter(b.inZone(z.name, leaving), b.lineup.MustWait)
		if probe := b.p.probe([]*targetGroup{g}); probe != nil {
			probe.Key += " in " + z.name
			handovers = append(handovers, backends.Handover{
				Probe: probe, Former: probe, Staying: staying, Leaving: going[:min(len(going), len(staying))],
			})
		}
	}
	return handovers
}

func isRunning(m backends.Member) bool { return m.State == backends.Running }

// warnOfZones warns of members and addresses that the zones leave without traffic, and notes the gaps that a change opens.
func (b *builder) warnOfZones() {
	lb := b.balancer
	outside := lists.Filter(b.backends, lb.isOutside)
	if len(outside) > 0 {
		names := lists.Map(outside, func(v *vm) string { return v.name })
		b.warnings.AddAbout(names, "%s get no traffic, since the load balancer has no subnet in their zones", lists.Abridge(names, 5))
	}
	reached := lists.Set(lists.Map(lists.Without(b.backends, outside), func(v *vm) string { return v.zone }))
	for _, z := range lb.zones {
		if !lb.attributes.isOn(crossZone) && len(b.backends) > 0 && !slices.Contains(reached, z.name) {
			b.warnings.Addf("its address in %s does not answer, since that zone has no member and aws.crossZone is off", z.name)
		}
	}
	for _, old := range lb.leaving(ptr.Value(b.kept).zones) {
		switch {
		case len(b.backends) > 0 && len(lists.Without(reached, []string{old.name})) == 0:
			b.addGap(b.kept.openPorts(), "no member is in a zone other than "+old.name+", which is removed")
		case lb.zoneAt(old.ip) != nil:
			b.gaps = append(b.gaps, provider.Gap{Why: old.ip + " does not answer while " + old.name + " gets another subnet"})
		}
	}
	if b.kept != nil && len(b.backends) > 0 && len(b.Spec.OpenPorts()) > 0 && !slices.Contains(reached, "") {
		b.noteSilencedZones(len(reached) == 0)
	}
}

// noteSilencedZones notes a gap for each fixed IP that answers today and would reach no member, and for an NLB that would reach none.
func (b *builder) noteSilencedZones(reachesNone bool) {
	serving, next := b.dependable(), lists.Filter(b.lineup.Members, isRunning)
	if b.kept.attributes.isOn(crossZone) {
		// If cross-zone is being turned off, that comes before new members join, so they do not count.
		joining := backends.Without(next, serving)
		next = backends.Without(next, joining)
	}
	if reachesNone && len(serving) > 0 && len(b.balancer.leaving(b.kept.zones)) == 0 {
		b.gaps = append(b.gaps, provider.Gap{Why: "its traffic stops, since no member would be in a zone where it has a subnet", Losing: serving})
		return
	}
	for _, z := range lists.Filter(b.balancer.zones, b.isFixed) {
		losing := b.inZone(z.name, serving)
		answers := b.kept.zoneAt(z.ip) != nil && (len(losing) > 0 || b.kept.attributes.isOn(crossZone) && len(serving) > 0)
		if answers && !b.balancer.attributes.isOn(crossZone) && len(b.inZone(z.name, next)) == 0 {
			why := z.ip + " stops answering, since aws.crossZone is off and no member in " + z.name + " would be serving"
			b.gaps = append(b.gaps, provider.Gap{Why: why, Losing: losing})
		}
	}
}

// dependable returns the members that get traffic today. It leaves out a Service's Nodes that are going anyway.
func (b *builder) dependable() []backends.Member {
	serving := lists.Filter(membersOf(b.kept.servingGroups()), b.lineup.MustWait)
	if b.Owner.Kind != model.ServiceKind {
		return serving
	}
	leaving := backends.Without(serving, b.lineup.Members)
	return backends.Without(serving, lists.Filter(leaving, func(m backends.Member) bool { return !b.lineup.Unexpected(m) }))
}
