package aws

import (
	"cmp"
	"fmt"
	"slices"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/netrange"
	"github.com/ballast/ballast/internal/ptr"
)

// chooseNodeRules wants the rules that admit a bare NLB's clients and probes to its members.
// An NLB that has a security group needs none, and keeps those of its ports in use.
func (b *builder) chooseNodeRules() error {
	if !b.kept.isUpstreams() {
		return nil
	}
	live := b.snapshot.rulesNaming(b.kept)
	traffic, probed := b.memberPorts()
	if !b.kept.isBare() {
		unused := func(r rule) bool { return !r.ports().Overlaps(slices.Concat(traffic, probed)...) }
		for _, set := range live {
			set.clients, set.probes = slices.DeleteFunc(set.clients, unused), slices.DeleteFunc(set.probes, unused)
			b.wantNodeRules(set)
		}
		return nil
	}
	for _, id := range b.groupsForNodeRules(live) {
		set := b.p.newNodeRules(b.kept, id)
		if err := b.admitClients(set, traffic); err != nil {
			return err
		}
		b.admitProbes(set, probed, traffic)
		b.wantNodeRules(set)
	}
	return nil
}

func (b *builder) wantNodeRules(set *nodeRules) {
	if len(set.all()) > 0 {
		b.nodeRules = append(b.nodeRules, set)
	}
}

// memberPorts returns the members' ports that get traffic, and those that the NLB connects to from its own addresses.
func (b *builder) memberPorts() (traffic, probed netrange.PortSet) {
	for i, port := range frontPorts(b.Spec.Ports) {
		g := b.groups[i]
		traffic = append(traffic, carried(port.protocol, port.target)...)
		probed = append(probed, carried(tcp, cmp.Or(g.check.port, port.target))...)
		if !g.showsClients() {
			probed = append(probed, carried(tcp, port.target)...)
		}
	}
	return netrange.NewPortSet(traffic...), netrange.NewPortSet(probed...)
}

// groupsForNodeRules returns the security groups that are to hold the NLB's rules.
// A member adds a group only if none of its groups holds them yet.
func (b *builder) groupsForNodeRules(live []*nodeRules) (ids []string) {
	ruled := lists.Map(live, func(set *nodeRules) string { return set.inGroup })
	if len(b.backends) == 0 {
		return ruled
	}
	for _, v := range b.backends {
		its := lists.Common(v.securityGroups, slices.Concat(ruled, ids))
		if len(its) == 0 && len(v.securityGroups) > 0 {
			its = []string{b.snapshot.groupForRule(v)}
		}
		ids = lists.Set(ids, its)
	}
	return lists.Filter(ids, func(id string) bool { return b.snapshot.securityGroupByID(id) != nil })
}

// clientPorts returns the members' ports on which they see the clients' addresses. The others need no rule for clients.
func (b *builder) clientPorts() (ports netrange.PortSet) {
	for i, port := range frontPorts(b.Spec.Ports) {
		if b.groups[i].showsClients() {
			ports = append(ports, carried(port.protocol, port.target)...)
		}
	}
	return netrange.NewPortSet(ports...)
}

// admitClients leaves out a rule that somebody else has made, and adds none that is not needed.
// It refuses one that would let in more than this NLB's clients.
func (b *builder) admitClients(set *nodeRules, traffic netrange.PortSet) error {
	sources := b.Spec.SourceRanges
	if len(sources) == 0 {
		sources = []string{everyone}
	}
	live, needed := b.snapshot.described[set.inGroup], b.clientPorts()
	for _, r := range rulesFor(traffic.Singles(), sources) {
		i := slices.IndexFunc(live, func(other describedRule) bool { return other.rule == r })
		if i < 0 && !r.ports().Overlaps(needed...) {
			continue
		}
		if i < 0 && b.opensInternalMembers(r) {
			return &model.FieldError{Field: "spec.sourceRanges", Message: fmt.Sprintf("is needed, since the internal %s has no security group, "+
				"and its members would have to admit %s, also from the internet; list the networks of its clients", b.kept.key.Name, r)}
		}
		if other := b.snapshot.bareUserOf(r, b.kept, set.inGroup); other != "" && (i < 0 || live[i].balancerName() == other) {
			return fmt.Errorf("neither %s nor %s has a security group, so a rule that admits %s would count for both; use another target port",
				b.kept.key.Name, other, r)
		}
		if i < 0 || live[i].balancerName() == b.kept.key.Name {
			set.clients = append(set.clients, r)
		}
	}
	return nil
}

// opensInternalMembers reports whether a rule would be the first to admit everyone for an internal NLB.
// It would count for those who connect to a member's public IP too.
func (b *builder) opensInternalMembers(r rule) bool {
	isOpen := func(r rule) bool { return r.cidr == everyone }
	wasOpen := func(set *nodeRules) bool { return slices.ContainsFunc(set.clients, isOpen) }
	return b.isInternal() && isOpen(r) && !slices.ContainsFunc(b.snapshot.rulesNaming(b.kept), wasOpen)
}

// bareUserOf names another NLB with no security group that sends to a rule's port on the members of a security group, or returns "".
func (s *snapshot) bareUserOf(r rule, except *balancer, inGroup string) string {
	inUse := lists.Filter(s.described[inGroup], func(other describedRule) bool {
		return other.ports().Overlaps(r.ports()...) && !other.isForProbes()
	})
	for _, lb := range lists.Filter(s.balancers, func(lb *balancer) bool { return lb != except && lb.isBare() }) {
		sends := slices.ContainsFunc(s.groupsOn(lb), func(g *targetGroup) bool { return r.ports().Overlaps(carried(g.protocol, g.port)...) })
		if slices.ContainsFunc(inUse, func(other describedRule) bool {
			return other.balancerName() == lb.key.Name || sends && other.text == controllerRule
		}) {
			return lb.key.Name
		}
	}
	return ""
}

// admitProbes keeps the rules that admit the NLB's subnets, unless clients there have to be kept out.
// A new rule admits only the NLB's address, so that it lets no client in and no other NLB comes to rely on it.
func (b *builder) admitProbes(set *nodeRules, probed, traffic netrange.PortSet) {
	for _, port := range probed.Singles() {
		strict := b.isInternal() && len(b.Spec.SourceRanges) > 0 && traffic.Overlaps(port)
		for _, z := range b.balancer.zones {
			source := b.probeSource(z)
			if strict && !netrange.Parse(source).IsSingleIP() {
				continue // the next plan knows the new zone's address
			}
			set.probes = append(set.probes, b.probeRule(set, rulesFor(netrange.PortSet{port}, []string{source})[0], strict)...)
		}
	}
	set.probes = lists.Without(set.probes, set.clients)
}

// probeRule returns the NLB's live rule that covers needed, or else needed itself. It returns
// nothing if the set has that rule already, or if somebody else's rule covers it.
func (b *builder) probeRule(set *nodeRules, needed rule, strict bool) []rule {
	covers := func(r rule) bool {
		return r == needed || !strict && r.ports().Covers(needed.ports()[0]) && netrange.AllWithin([]string{needed.cidr}, []string{r.cidr})
	}
	for _, live := range b.snapshot.rulesNaming(b.kept) {
		if i := slices.IndexFunc(live.probes, covers); i >= 0 && live.inGroup == set.inGroup {
			return lists.Without(live.probes[i:i+1], set.probes)
		}
	}
	if slices.ContainsFunc(b.snapshot.described[set.inGroup], func(r describedRule) bool {
		return r.rule == needed || r.text == controllerRule && covers(r.rule)
	}) {
		return nil
	}
	return []rule{needed}
}

// probeSource returns the NLB's private address in a zone as a range. For a zone that it has yet to get, that is the subnet.
func (b *builder) probeSource(z zone) string {
	i := slices.IndexFunc(b.snapshot.observed.interfaces, func(nic ec2types.NetworkInterface) bool {
		return ptr.Value(nic.Description) == interfaceDescription(b.kept.id) && ptr.Value(nic.SubnetId) == z.subnet
	})
	if i < 0 || ptr.Value(b.kept.zoneNamed(z.name)) != z {
		return ptr.Value(b.snapshot.subnetByID(z.subnet)).cidr.String()
	}
	return ptr.Value(b.snapshot.observed.interfaces[i].PrivateIpAddress) + "/32"
}

// followWithNodeRules copies a bare NLB's rules into the security groups of new members, when nothing but the members may change.
func (b *builder) followWithNodeRules() {
	live := b.snapshot.rulesNaming(b.kept)
	if !b.kept.isBare() || len(live) == 0 {
		return
	}
	for _, id := range b.groupsForNodeRules(live) {
		if !slices.ContainsFunc(live, func(set *nodeRules) bool { return set.inGroup == id }) {
			set, present := b.p.newNodeRules(b.kept, id), b.snapshot.securityGroupByID(id).rules
			set.clients, set.probes = lists.Without(live[0].clients, present), lists.Without(live[0].probes, present)
			b.wantNodeRules(set)
		}
	}
}

// rulesBeforeGroups lists the rules that an adopted NLB's target groups wait for, since upstream's admit only the ports that it used.
func (b *builder) rulesBeforeGroups() []model.Key {
	if !b.kept.isUpstreams() {
		return nil
	}
	return slices.Concat(lists.Map(b.nodeRules, func(set *nodeRules) model.Key { return set.key }),
		lists.Map(b.memberRules, func(r *memberRule) model.Key { return r.key }))
}
