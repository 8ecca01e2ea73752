package aws

import (
	"fmt"
	"slices"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/ptr"
)

// isGuarded reports whether the NLB has, or is to have, a security group of ours. An NLB that was built without can never get one.
// Under the lifecycle Ignore, the group is used only if it is needed or its owner has made it.
func (b *builder) isGuarded() bool {
	if b.kept != nil && len(b.kept.securityGroupIDs) == 0 {
		return false
	}
	return b.p.firewalls != v1.LifecycleIgnore || len(b.Spec.SourceRanges) > 0 || b.liveGuard() != nil
}

func (b *builder) liveGuard() *securityGroup {
	if b.kept != nil {
		return b.snapshot.guardOf(b.kept)
	}
	return b.snapshot.securityGroupNamed(longName(b.stem, b.variant))
}

func (b *builder) chooseFirewalls() error {
	if !b.isGuarded() {
		if b.p.firewalls != v1.LifecycleIgnore && !b.kept.isBare() {
			b.warnings.Addf("%s was built without a security group, so the members' own groups have to admit its clients and probes", b.balancer.key)
		}
		return nil
	}
	b.guard = b.wantGuard()
	b.balancer.securityGroups = []*securityGroup{b.guard}
	if b.p.firewalls != v1.LifecycleIgnore || b.snapshot.sharedGroup != nil {
		b.sharedGroup = &securityGroup{
			part:        b.wantPart(kindSecurityGroup, b.p.sharedGroupName(), b.p.mark(model.NodesOwner(), model.Record{})),
			description: "Lets the members admit the load balancers of one Ballast cluster",
		}
		b.sharedGroup.tags = b.p.sharedTags
		b.balancer.securityGroups = append(b.balancer.securityGroups, b.sharedGroup)
		b.chooseMemberRules()
	}
	b.warnOfOtherRules()
	return b.checkRoomForRules()
}

// wantGuard keeps the rules of a stopped port, which has no listener, so that its source ranges are still known.
func (b *builder) wantGuard() *securityGroup {
	name, live := longName(b.stem, b.variant), b.liveGuard()
	if live != nil {
		name = live.key.Name
	}
	sources := b.Spec.SourceRanges
	if len(sources) == 0 {
		sources = []string{everyone}
	}
	// The group remembers that it had source ranges, so that deleting their rules cannot make it look open.
	marked := b.mark.brief()
	marked.record.Restricted = !slices.Contains(sources, everyone) && model.Writes(b.p.firewalls)
	g := &securityGroup{
		part: b.wantPart(kindSecurityGroup, name, marked), description: "Admits the clients of one Ballast load balancer",
		listening: portsOf(b.kept.ownListeners()), willListen: portsOf(b.listeners), required: b.kept == nil || len(b.Spec.SourceRanges) > 0,
	}
	g.rules = slices.Concat(rulesFor(b.Spec.OpenPorts(), sources), rulesFor(b.Spec.AllPorts().Minus(g.willListen), sources))
	b.keepRulePerPort(g)
	// Somebody else's listener keeps the rules that are for it alone.
	foreign := portsOf(lists.Without(ptr.Value(b.kept).listeners, b.kept.ownListeners()))
	for _, r := range lists.Filter(ptr.Value(live).rules, rule.isRange) {
		if len(r.ports().Minus(foreign)) == 0 && !slices.Contains(g.rules, r) {
			g.rules = append(g.rules, r)
		}
	}
	return g
}

// checkRoomForRules goes by the default quota, unless the group shows that it has been raised.
func (b *builder) checkRoomForRules() error {
	live := ptr.Value(b.liveGuard()).rules
	if len(live) > maxRules {
		return nil
	}
	if n := len(b.guard.rules); n > maxRules {
		message := fmt.Sprintf("these and the ports need %d rules, and a security group takes %d; use fewer or wider ranges", n, maxRules)
		return &model.FieldError{Field: "spec.sourceRanges", Message: message}
	}
	staying := lists.Filter(lists.Without(live, b.guard.rules), func(r rule) bool { return !r.isRange() || !b.guard.servesNobodyWanted(r) })
	if n := len(b.guard.rules) + len(staying); n > maxRules {
		return fmt.Errorf("the old and the new rules make %d for a moment, and a security group takes %d; make the change in smaller steps",
			n, maxRules)
	}
	return nil
}

// warnOfOtherRules names the rules that Ballast leaves alone, and that let undeclared clients in.
func (b *builder) warnOfOtherRules() {
	for _, g := range ptr.Value(b.kept).securityGroups {
		for _, r := range g.rules {
			if (g.key != b.guard.key || !r.isRange()) && len(b.Spec.SourceRanges) > 0 && b.guard.admitsTooMany(r) {
				b.warnings.Addf("%s also admits %s, by a rule that is not ours", g.key, r)
			}
		}
	}
}

// chooseMemberRules wants a rule in one security group of each member. Rules that exist stay
// until the cluster's last load balancer goes, since the members of the others are not known.
func (b *builder) chooseMemberRules() {
	s := b.snapshot
	b.memberRules = slices.Clone(s.memberRules)
	from := ptr.Value(s.sharedGroup).id
	admitting := map[string]bool{}
	for _, g := range s.securityGroups {
		admitting[g.id] = slices.ContainsFunc(g.rules, func(r rule) bool { return from != "" && r == admitAllFrom(from, r.description) })
	}
	for _, v := range b.backends {
		if len(v.securityGroups) > 0 && !slices.ContainsFunc(v.securityGroups, func(id string) bool { return admitting[id] }) {
			id := s.groupForRule(v)
			admitting[id] = true
			b.memberRules = append(b.memberRules, b.p.newMemberRule(id, from))
		}
	}
}

// groupForRule prefers a group that has room, and then the one that Kubernetes' controllers would write to.
func (s *snapshot) groupForRule(v *vm) string {
	rank := func(id string) int {
		switch g := ptr.Value(s.securityGroupByID(id)); {
		case len(g.rules) >= maxRules:
			return 3
		case s.distance(g.tags) == 0:
			return 0
		case g.tags.namesACluster():
			return 1
		}
		return 2
	}
	return slices.MinFunc(v.securityGroups, func(a, b string) int { return rank(a) - rank(b) })
}

func (b *builder) firewallResources() (resources []provider.Resource) {
	if b.guard != nil {
		resources = append(resources, provider.Resource{Key: b.guard.key, Body: b.guard, Firewall: true})
	}
	if b.sharedGroup != nil {
		resources = append(resources, provider.Resource{Key: b.sharedGroup.key, Body: b.sharedGroup, Firewall: true, Shared: true})
	}
	return append(resources, lists.Map(b.memberRules, (*memberRule).resource)...)
}
