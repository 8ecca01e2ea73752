package gce

import (
	"cmp"
	"slices"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/provider/backends"
	"github.com/ballast/ballast/internal/provider/naming"
	"github.com/ballast/ballast/internal/ptr"
)

// wantPools keeps a live target pool if it has the right affinity and check.
// Otherwise it wants a second pool for the rules to switch to.
func (b *builder) wantPools(parts *desiredParts) {
	pool := &targetPool{affinity: b.affinity(), members: b.members, fillLast: parts.ipComesFromRule() && len(parts.denies()) > 0}
	if parts.check != nil {
		pool.check = parts.check.name
	}
	if live := b.reusablePool(pool); live != nil {
		pool.object = b.wanted(kindPool, live.name)
		leaving := lists.Without(lists.Common(live.members, b.live.currentMembers()), b.members)
		pool.removalWait = b.lineup.Wait(b.handover(live.probe(parts.check), leaving))
	} else {
		pool.object = b.wanted(kindPool, b.newPoolName(parts.check))
	}
	if live := b.live.pool(pool.name); live == nil || !slices.Equal(live.members, pool.members) {
		pool.members = lists.Filter(pool.members, func(m member) bool { return b.vms.describe(m).State != backends.Gone })
	}
	parts.pool = pool
	for _, rule := range parts.rules {
		rule.target = pool.link()
		b.prepareSwitch(parts, rule)
	}
}

// newPoolName takes upstream's name for a pool only if its check has upstream's name too.
func (b *builder) newPoolName(check *healthCheck) string {
	if name := b.freeUpstreamName(kindPool); name != "" && ptr.Value(check).adopted {
		return name
	}
	return naming.Free(b.stem, keysOf(b.live.pools))
}

func (b *builder) reusablePool(wanted *targetPool) *targetPool {
	fits := func(live *targetPool) bool {
		same := live.affinity == wanted.affinity && live.check == wanted.check
		return same && (!wanted.fillLast || len(live.members) == 0) && (live.adopted || !b.HandsBack)
	}
	return cmp.Or(
		lists.Find(b.live.pools, func(live *targetPool) bool { return fits(live) && b.live.serves(live) }),
		lists.Find(b.live.pools, fits),
	)
}

// prepareSwitch makes a rule wait for enough healthy new members before it leaves its old pool. Only
// a pool with a rule is probed, so the new members join the old pool too.
func (b *builder) prepareSwitch(parts *desiredParts, rule *forwardingRule) {
	live := b.live.rule(rule.name)
	if live == nil || live.target == parts.pool.link() {
		return
	}
	old := b.live.pool(live.target.name)
	if old == nil {
		return
	}
	probe := old.probe(b.snapshot.checkOfPool(b.live, old))
	rule.switchWait = b.lineup.Wait(b.handover(probe, lists.Without(old.members, b.members)))
	if probe != nil && parts.pool.check != "" && parts.pool.stagedFill == nil && !b.live.serves(parts.pool) {
		newProbe := parts.pool.probe(parts.check)
		parts.pool.stagedFill = &stagedFill{wait: rule.switchWait, oldProbe: probe, newProbe: newProbe, members: b.lineup.Members}
		parts.pool.removalWait = nil // it gets no traffic yet
	}
	if rule.switchWait != nil && !slices.Contains(keysOf(parts.outgoing), old.key()) {
		outgoing := *old
		outgoing.members = sortMembers(slices.Concat(old.members, parts.pool.members))
		parts.outgoing = append(parts.outgoing, &outgoing)
	}
}

func (b *builder) poolResources(parts *desiredParts, check, firewalls []model.Key) []provider.Resource {
	var resources []provider.Resource
	guards := firewalls
	if f := b.wantOldProbeFirewall(parts); f != nil {
		r := f.resource(f)
		r.Temporary = true
		r.Reason = "lets the old health check reach the new backends until the switch"
		resources = append(resources, r)
		guards = append(slices.Clip(firewalls), r.Key)
	}
	for _, pool := range parts.outgoing {
		r := pool.resource(pool, guards...)
		r.Temporary = true
		resources = append(resources, r)
	}
	r := parts.pool.resource(parts.pool, slices.Concat(check, firewalls, keysOf(parts.outgoing))...)
	switch old := b.live.currentPool(); {
	case old != nil && old.affinity != parts.pool.affinity:
		r.Reason = "sessionAffinity cannot change in place, so this replaces " + old.name
	case old != nil && old.check != parts.pool.check:
		r.Reason = "a target pool cannot switch health checks without a gap, so this replaces " + old.name
	}
	return append(resources, r)
}
