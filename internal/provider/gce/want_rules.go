package gce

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
	"github.com/ballast/ballast/internal/provider/naming"
)

// ruleLayout says which live rules stay, and which ports each new rule has.
type ruleLayout struct {
	kept  []*forwardingRule
	added []netrange.PortSet
	// displaced lists the rules that have to go before a new one has room. bridged is set if a bridge carries their traffic meanwhile.
	displaced []*forwardingRule
	bridged   bool
}

// chooseRules keeps every rule that still serves a declared port, because changing a rule's ports interrupts traffic.
// The other ports get as few new rules as fit between the kept rules. On an address that may be shared, those have only declared ports.
func (b *builder) chooseRules() (err error) {
	declared := b.Spec.AllPorts()
	if b.proxied() {
		// No firewall can close a proxy's port, so a stopped port has no rule.
		declared = b.Spec.OpenPorts()
	}
	if b.HandsBack {
		return nil
	}
	kept := lists.Filter(b.rulesOnFrontend(), func(live *forwardingRule) bool {
		return declared.Overlaps(live.ports...) && b.canKeep(live)
	})
	alone := func(ports netrange.Ports) netrange.PortSet { return netrange.PortSet{ports} }
	b.layout.kept = kept
	switch unserved := declared.Minus(portsOf(kept)); {
	case b.proxied():
		b.layout.added = lists.Map(unserved.Singles(), alone)
	case b.frontend.exclusive:
		b.layout, err = b.layOutOneRule(kept)
	case b.frontend.internal():
		b.layout, err = b.layOutInternalRules(kept)
	case b.Placement.Shared:
		b.layout.added = lists.Map(unserved, alone)
	default:
		b.layout.added = lists.Map(joinAcrossGaps(unserved, portsOf(slices.Concat(kept, b.othersRules()))), alone)
	}
	return err
}

func (b *builder) wantRules() []*forwardingRule {
	if b.HandsBack {
		return []*forwardingRule{b.wantRule(b.live.origin.Name, upstreamPorts(b.Spec.AllPorts(), b.frontend.internal()))}
	}
	rules := lists.Map(b.layout.kept, func(live *forwardingRule) *forwardingRule { return b.wantRule(live.name, live.ports) })
	for _, ports := range b.layout.added {
		name := naming.Free(b.ruleName(ports[0]), keysOf(b.live.rules))
		if len(b.layout.kept) == 0 && len(b.layout.added) == 1 && !b.proxied() {
			name = cmp.Or(b.freeUpstreamName(kindRule), name)
		}
		rules = append(rules, b.wantRule(name, ports))
	}
	return rules
}

// canKeep reports whether a live rule has the target that the wanted type needs, or can be switched to it.
func (b *builder) canKeep(live *forwardingRule) bool {
	if b.builtAs == v1.GCEBackendService {
		return live.canMove() || live.target.name == b.serviceName(live.protocol()) && live.target.key().Kind == kindService
	}
	return live.target.key().Kind != kindService
}

func (b *builder) ruleName(first netrange.Ports) string {
	if b.proxied() {
		return b.proxyName(first.From)
	}
	return passthroughRuleName(b.stem, first)
}

func passthroughRuleName(stem string, first netrange.Ports) string {
	protocol := strings.ToLower(first.Protocol)
	if first.IsAll() {
		return stem + "-" + protocol + "-all"
	}
	return fmt.Sprintf("%s-%s-%d", stem, protocol, first.From)
}

func (b *builder) wantRule(name string, ports netrange.PortSet) *forwardingRule {
	return &forwardingRule{
		object: b.wanted(kindRule, name), ports: ports, placement: b.frontend.placement, record: b.Record, tags: b.Spec.Tags,
		globalAccess: b.frontend.internal() && b.globalAccess(),
	}
}

// accessGaps notes that global access ends, unless the spec says so.
func (b *builder) accessGaps() []provider.Gap {
	isGlobal := func(rule *forwardingRule) bool { return rule.globalAccess }
	if b.MembersOnly || b.Spec.GCE.GlobalAccess != nil || b.globalAccess() || !slices.ContainsFunc(b.live.rules, isGlobal) {
		return nil
	}
	return []provider.Gap{{Why: "clients in other regions are cut off, although the input does not set gce.globalAccess to false"}}
}

// joinAcrossGaps joins the ranges of each protocol into wider ranges, unless a taken port lies between them.
func joinAcrossGaps(ports, taken netrange.PortSet) []netrange.Ports {
	var joined []netrange.Ports
	for _, next := range ports {
		if n := len(joined) - 1; n >= 0 && joined[n].Protocol == next.Protocol {
			wider := netrange.Ports{Protocol: next.Protocol, From: joined[n].From, To: next.To}
			if !taken.Overlaps(wider) {
				joined[n] = wider
				continue
			}
		}
		joined = append(joined, next)
	}
	return joined
}

// portsOf returns the ports that some rules hold. A bridge holds none.
func portsOf(rules []*forwardingRule) netrange.PortSet {
	var ranges []netrange.Ports
	for _, rule := range rules {
		if !rule.isBridge() {
			ranges = append(ranges, rule.ports...)
		}
	}
	return netrange.NewPortSet(ranges...)
}

func (b *builder) ruleResources(parts *desiredParts, firewalls []model.Key) []provider.Resource {
	needs := slices.Concat(keysOf(parts.outgoing), parts.blockers)
	if parts.address != nil {
		needs = append(needs, parts.address.key())
	}
	if !parts.ipComesFromRule() {
		needs = append(needs, firewalls...)
	}
	replaced := lists.Filter(b.rulesOnFrontend(), func(live *forwardingRule) bool { return !slices.ContainsFunc(parts.rules, live.canBecome) })
	cut := portsOf(replaced).Common(b.Spec.OpenPorts())
	trials := b.trialResources(parts, needs)
	if parts.bridge != nil {
		trials = append(trials, b.bridgeResources(parts, needs)...)
		needs, cut = append(needs, parts.bridge.key()), nil
	}
	needs = append(needs, keysOf(parts.trials)...)
	return append(trials, lists.Map(parts.rules, func(rule *forwardingRule) provider.Resource {
		r := rule.resource(rule, append(slices.Clone(needs), rule.target.key())...)
		r.Claims = b.claimsOf(rule)
		switch old := b.abandonedIP(); {
		case old != "":
			r.Reason = "the load balancer moves away from " + old
			r.Impact = model.NewAddress
		case cut.Overlaps(rule.ports...):
			r.Reason = "a rule's ports and backend service cannot change, so the old rule is deleted first"
			r.Impact = model.Interrupt
			b.gaps = append(b.gaps, provider.Gap{Ports: cut.Common(rule.ports).Ranges(), Why: r.Reason})
		case parts.bridge != nil:
			r.Reason = "takes the ports of several rules, since an internal address has room for only ten"
		case len(b.live.rules) > 0:
			r.Reason = "no rule has these ports yet"
		}
		return r
	})...)
}

// claimsOf returns a wanted rule's claims. A new rule also claims the places of the displaced rules.
func (b *builder) claimsOf(rule *forwardingRule) []provider.Claim {
	claims := rule.claims()
	if b.live.rule(rule.name) == nil {
		for _, old := range b.layout.displaced {
			claims = append(claims, old.claims()...)
		}
	}
	return claims
}

// ipComesFromRule reports whether the only rule is to get an ephemeral IP. The
// firewalls are then created after the rule, not before it.
func (parts *desiredParts) ipComesFromRule() bool { return parts.ip.Of.Kind == kindRule }
