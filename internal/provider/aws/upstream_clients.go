package aws

import (
	"slices"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/netrange"
	"github.com/ballast/ballast/internal/provider/backends"
)

// An NLB with no security group passes everyone on. This file works out whom its members' rules then let in.

// isBare reports whether an NLB is upstream's, and has no security group. lb may be nil.
func (lb *balancer) isBare() bool { return lb.isUpstreams() && len(lb.securityGroupIDs) == 0 }

// showsClients reports whether the members see the clients' addresses, and not the NLB's.
func (g *targetGroup) showsClients() bool {
	return g.protocol != tcp || g.attributes.isOn(preserveClientIP)
}

// memberPorts returns the ports that the members get traffic on.
func (g *targetGroup) memberPorts() netrange.PortSet {
	var ports []netrange.Ports
	for _, m := range g.members {
		ports = append(ports, carried(g.protocol, m.Port)...)
	}
	return netrange.NewPortSet(ports...)
}

// clientRules returns the rules of some VMs that let an NLB's clients reach some of their ports.
// A rule for a prefix list, and a group that cannot be read, could admit anyone.
func (s *snapshot) clientRules(lb *balancer, members []*vm, ports netrange.PortSet) (rules []describedRule) {
	private := append(s.Network(), netrange.Private()...)
	anyone := describedRule{rule: rule{protocol: allProtocols, cidr: everyone}}
	var ids []string
	for _, v := range members {
		ids = append(ids, v.securityGroups...)
	}
	for _, id := range lists.Set(ids) {
		listed := func(r rule) bool { return r.prefixList != "" && r.ports().Overlaps(ports...) }
		if g := s.securityGroupByID(id); g == nil || slices.ContainsFunc(g.rules, listed) {
			rules = append(rules, anyone)
		}
		rules = append(rules, lists.Filter(s.described[id], func(r describedRule) bool {
			// No client comes to a public NLB from a private address.
			forOthers := r.balancerName() != lb.key.Name && !lb.internal && netrange.AllWithin([]string{r.cidr}, private)
			return r.ports().Overlaps(ports...) && !forOthers && r.text != probeRulePrefix+lb.key.Name
		})...)
	}
	return rules
}

// sourcesBehind returns the ranges to which the members' rules restrict a listener of a bare NLB. It is empty if they do not.
func (s *snapshot) sourcesBehind(l *listener) []string {
	if !l.balancer.isBare() || l.group == nil || !l.group.showsClients() {
		return nil
	}
	members := lists.Map(l.group.members, func(m backends.Member) *vm { return s.vms.byIDOrStub(m.ID) })
	sources := lists.Set(lists.Map(s.clientRules(l.balancer, members, l.group.memberPorts()), func(r describedRule) string { return r.cidr }))
	if slices.Contains(sources, everyone) {
		return nil
	}
	return sources
}

// restrictedBehind returns the ports of an NLB that its members' rules restrict, and their sources.
func (s *snapshot) restrictedBehind(lb *balancer) (ports netrange.PortSet, sources []string) {
	var restricted []*listener
	for _, l := range lb.ownListeners() {
		if its := s.sourcesBehind(l); len(its) > 0 {
			restricted, sources = append(restricted, l), lists.Set(sources, its)
		}
	}
	return portsOf(restricted), sources
}
