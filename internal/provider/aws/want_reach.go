package aws

import (
	"slices"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/provider/backends"
	"github.com/ballast/ballast/internal/ptr"
)

// An NLB sends traffic only to members in its zones. With cross-zone off, an address reaches only the members in its own zone.

// answersIn reports whether the NLB's address in a zone reaches a member, given the zones that have members.
func (lb *balancer) answersIn(name string, populated []string) bool {
	return lb.zoneNamed(name) != nil && slices.ContainsFunc(populated, func(other string) bool {
		return other == name || lb.attributes.isOn(crossZone) && lb.zoneNamed(other) != nil
	})
}

// isOutside reports whether a VM is known to be in a zone where the NLB has no subnet.
func (lb *balancer) isOutside(v *vm) bool { return v.zone != "" && lb.zoneNamed(v.zone) == nil }

// excuseUnreached lets the members that get no traffic today leave with no wait.
func (b *builder) excuseUnreached() {
	if len(b.live.balancers) > 0 {
		b.lineup.Excuse(lists.Filter(membersOf(b.live.targetGroups), func(m backends.Member) bool {
			v := b.snapshot.vms.byIDOrStub(m.ID)
			return !slices.ContainsFunc(b.live.balancers, func(lb *balancer) bool { return !lb.isOutside(v) })
		}))
	}
}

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
		b.noteSilencedZones(reached)
	}
}

// noteSilencedZones notes a gap for each fixed IP that answers today and would reach no member. The
// other IPs are reached by the DNS name, which leaves out such a zone, so they count only if none answers.
func (b *builder) noteSilencedZones(reached []string) {
	serving := lists.Filter(membersOf(b.kept.servingGroups()), b.lineup.MustWait)
	populated := lists.Set(lists.Map(serving, func(m backends.Member) string { return b.snapshot.vms.byIDOrStub(m.ID).zone }))
	silenced := lists.Filter(b.balancer.zones, func(z zone) bool {
		return b.kept.answersIn(z.name, populated) && !b.balancer.answersIn(z.name, reached)
	})
	if len(silenced) > 0 && len(reached) == 0 {
		b.gaps = append(b.gaps, provider.Gap{Why: "its traffic stops, since no member would be in a zone where it has a subnet"})
		return
	}
	for _, z := range silenced {
		if z.ip != "" && (z.allocation != "" || b.Spec.Address != "") {
			why := z.ip + " stops answering, since " + z.name + " would have no member and aws.crossZone is off"
			b.gaps = append(b.gaps, provider.Gap{Why: why})
		}
	}
}
