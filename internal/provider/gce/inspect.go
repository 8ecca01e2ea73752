package gce

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/netrange"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/ptr"
)

// probeSources lists the ranges that a rule's target is probed from.
func probeSources(rule *forwardingRule) []string {
	switch {
	case rule.ipv6 && rule.internal():
		return []string{internalProbesIPv6}
	case rule.ipv6:
		return []string{externalProbesIPv6}
	}
	sources := []string{"35.191.0.0/16"}
	if !rule.global && !rule.internal() {
		sources = append(sources, "209.85.204.0/22")
	}
	if rule.target.key().Kind == kindPool {
		sources = append(sources, "209.85.152.0/22")
	}
	return sources
}

// Inspect implements provider.Inspector.
func (s *snapshot) Inspect(owner model.Owner) provider.Inspection {
	own := s.ownedBy(owner)
	members := s.vms.existing(own.currentMembers())
	inspection := provider.Inspection{Blocked: map[string]string{}, Public: s.publicPorts(own.rules, members)}
	if zones := s.unseenZones(own); zones != "" {
		inspection.Problems = []string{zones + " is unreachable, so the backends there are not known"}
	}
	check := s.currentCheck(own)
	if check == nil || len(own.rules) == 0 {
		return inspection
	}
	for _, m := range members {
		if why := s.whyNotProbed(m, own.rules[0], check); why != "" {
			inspection.Blocked[m.name] = why + " (" + check.describe().String() + ")"
		}
	}
	return inspection
}

// whyNotProbed says what keeps any of the probes from a member, or returns "".
func (s *snapshot) whyNotProbed(m member, rule *forwardingRule, check *healthCheck) string {
	to := rule.ip
	if rule.global {
		to.Known = s.vms.byMember[m].ip
	}
	for _, source := range probeSources(rule) {
		switch admitted, denial := s.admitted(source, to, m, tcpPort(check.port)); {
		case len(admitted) > 0:
		case denial != nil:
			return "firewall " + denial.name + " blocks the health probes"
		default:
			return "no firewall admits the health probes from " + source
		}
	}
	return ""
}

func (s *snapshot) currentCheck(own *owned) *healthCheck {
	key := model.Key{Kind: kindLegacyCheck, Name: ptr.Value(own.currentPool()).check}
	if service := own.currentService(); service != nil {
		key = service.check.key()
	}
	return s.checkCalled(own, key)
}

// checkOfPool may differ from currentCheck, since a killed run can leave rules on two pools.
func (s *snapshot) checkOfPool(own *owned, pool *targetPool) *healthCheck {
	return s.checkCalled(own, model.Key{Kind: kindLegacyCheck, Name: pool.check})
}

func (s *snapshot) checkCalled(own *owned, key model.Key) *healthCheck {
	inUse := func(c *healthCheck) bool { return c.key() == key }
	return cmp.Or(lists.Find(own.checks, inUse), lists.Find(s.nodes.checks, inUse), lists.Find(s.foreign.checks, inUse))
}

func (s *snapshot) publicPorts(rules []*forwardingRule, members []member) []netrange.Ports {
	var public netrange.PortSet
	for _, rule := range rules {
		switch {
		case rule.global:
			public = append(public, rule.ports...)
		case !rule.internal():
			for _, m := range s.vms.onePerTagSet(members) {
				admitted, _ := s.admitted(netrange.Everyone(rule.ipv6), rule.ip, m, rule.ports)
				public = append(public, admitted...)
			}
		}
	}
	return netrange.NewPortSet(public...).Ranges()
}

// onePerTagSet returns one member for each set of tags, since firewalls treat members with equal tags alike.
func (vs *vms) onePerTagSet(members []member) []member {
	seen := map[string]bool{}
	return lists.Filter(members, func(m member) bool {
		tags := strings.Join(vs.byMember[m].tags, " ")
		first := !seen[tags]
		seen[tags] = true
		return first
	})
}

// admitted returns the ports that a whole source range can reach on a member, and the first firewall that denies any port.
// The VM's service account is unknown, so an allow that targets accounts is assumed to apply, and a deny is not.
func (s *snapshot) admitted(source string, to provider.Value, m member, ports netrange.PortSet) (open netrange.PortSet, denial *firewall) {
	applying := lists.Filter(s.firewalls, func(f *firewall) bool {
		return f.effective && !f.disabled && f.reaches(to) && s.decidesFor(f, source) &&
			len(s.vms.uncovered([]member{m}, f.tags)) == 0 && (len(f.targetAccounts) == 0 || len(f.allowed) > 0)
	})
	slices.SortStableFunc(applying, func(a, b *firewall) int {
		return cmp.Or(cmp.Compare(a.priority, b.priority), len(b.denied)-len(a.denied))
	})
	for _, f := range applying {
		hit := matchedBy(ports, slices.Concat(f.allowed, f.denied))
		ports = ports.Minus(hit)
		if len(f.allowed) > 0 {
			open = append(open, hit...)
		} else if len(hit) > 0 {
			denial = cmp.Or(denial, f)
		}
	}
	return netrange.NewPortSet(open...), denial
}

// decidesFor reports whether a firewall settles what a whole source range can reach. Our deny of
// other sources does so for everyone, while an owner's block of some leaves a port public.
func (s *snapshot) decidesFor(f *firewall, source string) bool {
	if source == netrange.Everyone(f.isIPv6()) && f.ours && !f.shared && !f.isProxyPart() {
		return len(f.denied) > 0 || s.isForEveryone(f, s.ownedBy(f.mark.owner()))
	}
	return netrange.AllWithin([]string{source}, f.sources)
}
