package gce

import (
	"maps"
	"slices"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/netrange"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/provider/naming"
	"github.com/ballast/ballast/internal/ptr"
)

const (
	allowSuffix  = "-allow"
	denySuffix   = "-deny"
	closedSuffix = "-closed"
	probeSuffix  = "-probe"
	priorSuffix  = "-prior"
)

// probeRanges are where the probes of passthrough load balancers come from.
func probeRanges() []string {
	return lists.Set(proxyRanges(), []string{"209.85.152.0/22", "209.85.204.0/22"})
}

// proxyRanges are where a TCP proxy's probes and connections come from.
func proxyRanges() []string { return []string{"130.211.0.0/22", "35.191.0.0/16"} }

func (b *builder) wantFirewalls(parts *desiredParts, nodeProbe *firewall) error {
	switch {
	case b.proxied():
		parts.probe = b.wantProxyFirewall(parts.check)
		return nil
	case b.sharesCheck:
		parts.probe = nodeProbe
	case parts.check != nil:
		parts.probe = b.wantForGoogle(probeSuffix, parts.ip, tcpPort(parts.check.port), b.probeRanges())
	}
	return b.wantClientFirewalls(parts)
}

// wantForGoogle returns an allow for Google's own ranges. It beats our denies, and a closing deny-all.
func (b *builder) wantForGoogle(suffix string, ip provider.Value, ports netrange.PortSet, sources []string) *firewall {
	to := ip
	if b.proxied() {
		to = anyIP()
	}
	priority := min(strongPriority, b.snapshot.deniesOf(b.live, to, ports, b.isForeignTo).ceiling)
	return b.wantAllow(suffix, ip, ports, rank{priority, sources})
}

// anyIP stands for the destination of a firewall that has no single one. Like an IP that is not assigned yet, it could be in any range.
func anyIP() provider.Value { return provider.Value{Of: model.Key{Kind: kindAddress}} }

// wantOldProbeFirewall returns a temporary firewall that lets the old health check reach the new members, or nil if none
// is needed. New members first join the pool that is being replaced, and have to pass its check.
func (b *builder) wantOldProbeFirewall(parts *desiredParts) *firewall {
	var blocked []netrange.Ports
	for _, pool := range parts.outgoing {
		if check := b.snapshot.checkOfPool(b.live, pool); check != nil && !b.admitsOldCheck(parts, check) {
			blocked = append(blocked, tcpPort(check.port)...)
		}
	}
	if len(blocked) == 0 {
		return nil
	}
	return b.wantForGoogle(priorSuffix, b.live.rules[0].ip, netrange.NewPortSet(blocked...), probeRanges())
}

// admitsOldCheck reports whether the live firewall of a check lets it reach the new members, or is about to.
func (b *builder) admitsOldCheck(parts *desiredParts, check *healthCheck) bool {
	old := b.live.firewall(b.stem + probeSuffix)
	if slices.Contains(b.snapshot.nodes.checks, check) {
		old = b.snapshot.nodes.firewall(b.p.marks.Stem(model.NodesOwner()) + probeSuffix)
	}
	if old == nil || !old.allowed.Overlaps(tcpPort(check.port)...) {
		return false
	}
	return parts.probe != nil && parts.probe.name == old.name || len(b.vms.uncovered(b.members, old.tags)) == 0
}

// wantProxyFirewall returns nil until there is a tag or a VM to target. A proxy connects to
// the VMs' addresses, so without tags the firewall lists each VM.
func (b *builder) wantProxyFirewall(check *healthCheck) *firewall {
	ports := tcpPort(check.port)
	for _, port := range b.Spec.Ports {
		ports = append(ports, tcpPort(int64(port.TargetPort))...)
	}
	f := b.wantForGoogle(proxySuffix, provider.Value{}, netrange.NewPortSet(ports...), proxyRanges())
	b.setVMDestinations(f)
	if len(f.tags)+len(f.destinations) == 0 {
		return nil
	}
	return f
}

// setVMDestinations makes the members' addresses the destinations of a proxy's firewall, unless it has target tags.
func (b *builder) setVMDestinations(f *firewall) {
	f.destinations = nil
	f.interim.destinations = nil
	if len(f.tags) == 0 {
		f.destinations = b.vms.addresses(b.members)
		f.interim.destinations = b.vms.addresses(sortMembers(b.live.members()))
		if live := b.live.firewall(f.name); live != nil && b.snapshot.unseenZones(b.live) != "" {
			f.destinations = append(f.destinations, lists.Without(live.destinations, slices.Concat(f.destinations, f.interim.destinations))...)
		}
	}
	if len(lists.Without(b.live.members(), b.members)) > 0 {
		f.interim.vms = b.vms.addresses(sortMembers(append(b.live.members(), b.members...)))
	}
}

func (b *builder) sources() []string {
	if len(b.Spec.SourceRanges) == 0 {
		return b.everyone()
	}
	return lists.Set(b.Spec.SourceRanges)
}

// wantFirewall returns a firewall with the load balancer's IP as its destination. Packets keep that
// IP, so the firewall does not affect other load balancers on the same VMs.
func (b *builder) wantFirewall(suffix string, ip provider.Value) *firewall {
	f := &firewall{object: b.wanted(kindFirewall, b.live.firewallName(b.stem+suffix))}
	f.destinations = []provider.Value{ip}
	if len(b.live.retired) > 0 && f.isForClients(b.stem) {
		return f
	}
	for _, rule := range b.live.rules {
		f.interim.destinations = append(f.interim.destinations, rule.ip)
	}
	return f
}

func (b *builder) wantAllow(suffix string, ip provider.Value, allowed netrange.PortSet, r rank) *firewall {
	f := b.wantFirewall(suffix, ip)
	f.priority = r.priority
	f.allowed = allowed
	f.sources = r.sources
	b.setTargetTags(f)
	return f
}

// setTargetTags gives an allow firewall the members' tags. With no members, it keeps the live tags.
func (b *builder) setTargetTags(f *firewall) {
	f.tags = b.tags
	if live := b.live.firewall(f.name); live != nil && len(b.vms.existing(b.members)) == 0 && len(b.tags) == 0 {
		f.tags = live.tags
	}
	f.interim.tags = len(b.vms.uncovered(b.live.members(), f.tags)) > 0
}

// firewallName returns the live firewall's name. If our network has no such firewall, it returns a name that is free.
func (own *owned) firewallName(name string) string {
	if live := own.firewall(name); live != nil {
		return live.name
	}
	return naming.Free(name, keysOf(slices.Concat(own.firewalls, own.retired)))
}

// tagsToKeep returns the tags for the members of a load balancer outside the plan. It adds none that the
// live firewall lacks, since that load balancer may be leaving the check, and nobody would take them off again.
func (b *batch) tagsToKeep(members []member, live *firewall) []string {
	tags, _ := b.targetTags(members)
	if live != nil && len(b.vms.uncovered(members, live.tags)) > 0 {
		return lists.Common(tags, live.tags)
	}
	return tags
}

// wantNodeProbe returns the firewall for the shared node check, or nil if it has no tag to target. It covers the
// members of all users of that check, including load balancers that this plan leaves alone.
func (b *batch) wantNodeProbe() *firewall {
	stem := b.p.marks.Stem(model.NodesOwner())
	f := &firewall{object: b.snapshot.wantedForNodes(kindFirewall, b.snapshot.nodes.firewallName(stem+probeSuffix))}
	f.allowed = tcpPort(model.NodeCheckPort)
	owners := b.snapshot.deniesOf(b.snapshot.nodes, anyIP(), f.allowed, func(deny *firewall) bool { return deny.appliesTo(false) })
	f.priority = min(strongPriority, owners.ceiling)
	f.sources = probeRanges()
	for _, user := range b.builders {
		if user.sharesCheck {
			tags, _ := b.targetTags(user.members)
			f.tags = lists.Set(f.tags, tags)
		}
	}
	checks := append(lists.Map(b.snapshot.nodes.checks, func(c *healthCheck) string { return c.name }), stem)
	leaving := map[member]bool{}
	for owner, own := range b.snapshot.owned {
		if own.readErr() != nil || b.snapshot.unseenZones(own) != "" {
			f.tags = lists.Set(f.tags, ptr.Value(b.snapshot.nodes.firewall(f.name)).tags)
		}
		if members := own.members(checks...); b.changes(owner) {
			for _, m := range members {
				leaving[m] = true
			}
		} else if len(members) > 0 {
			f.tags = lists.Set(f.tags, b.tagsToKeep(members, b.snapshot.nodes.firewall(f.name)))
		}
	}
	if live := b.snapshot.nodes.firewall(f.name); live != nil && len(f.tags) == 0 {
		f.tags = live.tags
	}
	if len(f.tags) == 0 {
		return nil
	}
	f.interim.tags = len(b.vms.uncovered(slices.Collect(maps.Keys(leaving)), f.tags)) > 0
	return f
}
