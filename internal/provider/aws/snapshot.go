package aws

import (
	"cmp"
	"slices"

	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/provider/naming"
)

// snapshot is an observation, sorted by owner.
type snapshot struct {
	p        *Provider
	observed *observation
	names    naming.Namer
	vms      *vms
	subnets  []*subnet

	// These have other people's resources too.
	balancers      []*balancer
	targetGroups   []*targetGroup
	securityGroups []*securityGroup
	elasticIPs     []*elasticIP

	// sharedGroup is the security group that all of the cluster's NLBs have. It is nil if there is none.
	sharedGroup *securityGroup
	// memberRules lists the rules of ours that admit it.
	memberRules []*memberRule
	// described has each security group's rules for ranges, by its ID.
	described map[string][]describedRule
	owned     map[model.Owner]*owned
	resources []provider.Resource
}

func newSnapshot(p *Provider, o *observation, names naming.Namer) *snapshot {
	s := &snapshot{
		p: p, observed: o, names: names, owned: map[model.Owner]*owned{},
		vms: newVMs(o.instances), subnets: newSubnets(o.subnets, o.routeTables), described: describedRules(o.securityGroups),
	}
	holders := s.findHolders()
	s.addSecurityGroups(holders)
	s.addElasticIPs()
	s.addTargetGroups(holders)
	s.addBalancers()
	for _, own := range s.owned {
		own.arrange()
	}
	s.listResources()
	return s
}

// ownerOf returns the parts of the owner in a mark, to add to. For any other mark, what is added is dropped.
func (s *snapshot) ownerOf(m mark) *owned {
	if !m.ours || m.isShared() {
		return &owned{}
	}
	owner := s.names.Current(m.owner)
	s.owned[owner] = cmp.Or(s.owned[owner], &owned{})
	return s.owned[owner]
}

// ownedBy returns an owner's live parts. It never returns nil.
func (s *snapshot) ownedBy(owner model.Owner) *owned { return cmp.Or(s.owned[owner], &owned{}) }

func (s *snapshot) addSecurityGroups(holders upstreamHolders) {
	s.securityGroups = sortedByKey(lists.Map(s.observed.securityGroups, s.p.liveSecurityGroup))
	s.sharedGroup = s.securityGroupNamed(s.p.sharedGroupName())
	for _, g := range s.securityGroups {
		holders.markSecurityGroup(g)
		own := s.ownerOf(g.mark)
		own.securityGroups = append(own.securityGroups, g)
		if s.sharedGroup != nil && slices.Contains(g.rules, admitAllFrom(s.sharedGroup.id, memberRuleDescription)) {
			s.memberRules = append(s.memberRules, s.p.newMemberRule(g.id, s.sharedGroup.id))
		}
	}
}

func (s *snapshot) securityGroupNamed(name string) *securityGroup {
	return lists.Find(s.securityGroups, func(g *securityGroup) bool { return g.key.Name == name })
}

func (s *snapshot) securityGroupByID(id string) *securityGroup {
	return lists.Find(s.securityGroups, func(g *securityGroup) bool { return g.id == id })
}

// addElasticIPs names each of our addresses after its zone. If a zone has two, the attached
// address gets that name, and the other has its ID appended.
func (s *snapshot) addElasticIPs() {
	s.elasticIPs = lists.Map(s.observed.addresses, s.p.liveElasticIP)
	slices.SortFunc(s.elasticIPs, func(a, b *elasticIP) int {
		return cmp.Or(cmp.Compare(b.interfaceID, a.interfaceID), cmp.Compare(a.id, b.id))
	})
	for _, a := range lists.Filter(s.elasticIPs, func(a *elasticIP) bool { return a.mark.ours }) {
		own := s.ownerOf(a.mark)
		a.key.Name = longName(s.p.names.Stem(a.mark.owner), a.zone)
		if a.duplicate = own.elasticIPIn(a.zone) != nil; a.duplicate {
			a.key.Name += "@" + a.id
		}
		own.elasticIPs = append(own.elasticIPs, a)
	}
}

func (s *snapshot) addTargetGroups(holders upstreamHolders) {
	present := lists.Filter(s.observed.targetGroups, func(item elbtypes.TargetGroup) bool { return !s.observed.gone[groupARN(item)] })
	s.targetGroups = sortedByKey(lists.Map(present, s.liveTargetGroup))
	for _, g := range s.targetGroups {
		holders.markTargetGroup(g)
		own := s.ownerOf(g.mark)
		own.targetGroups = append(own.targetGroups, g)
	}
}

func (s *snapshot) addBalancers() {
	present := lists.Filter(s.observed.balancers, func(item elbtypes.LoadBalancer) bool { return !s.observed.gone[balancerARN(item)] })
	s.balancers = sortedByKey(lists.Map(present, s.liveBalancer))
	for _, lb := range s.balancers {
		own := s.ownerOf(lb.mark)
		own.balancers = append(own.balancers, lb)
	}
}

func sortedByKey[Body interface{ base() *part }](all []Body) []Body {
	slices.SortFunc(all, func(a, b Body) int { return a.base().key.Compare(b.base().key) })
	return all
}

// listResources gives the live resources their Needs. Deletions go in the reverse order:
// listeners, target groups, the NLB, its security group and addresses, and then what is shared.
func (s *snapshot) listResources() {
	var shared []model.Key
	for _, rule := range s.memberRules {
		s.resources = append(s.resources, rule.resource())
		shared = append(shared, rule.key)
	}
	if s.sharedGroup != nil {
		shared = append(shared, s.sharedGroup.key)
	}
	for _, lb := range s.balancers {
		s.listBalancer(lb, shared)
	}
	nodeRules := s.listNodeRules()
	for _, g := range s.targetGroups {
		s.add(&g.part, provider.Resource{Body: g, Needs: slices.Concat(s.balancersBefore(g), nodeRules[cmp.Or(g.balancerARNs...)])})
	}
	for _, a := range lists.Filter(s.elasticIPs, func(a *elasticIP) bool { return a.mark.ours }) {
		// Nobody has been told of an unused duplicate, so it can go without approval.
		spare := a.duplicate && a.interfaceID == ""
		s.add(&a.part, provider.Resource{Body: a, Output: provider.Output{Endpoint: model.At(a.ip)}, Presumed: spare})
	}
	for _, g := range lists.Filter(s.securityGroups, func(g *securityGroup) bool { return g.mark.ours || g.hasOurName() }) {
		r := provider.Resource{Body: g, Firewall: true}
		if g != s.sharedGroup {
			r.Needs = shared
		}
		s.add(&g.part, r)
	}
}

func (s *snapshot) add(of *part, r provider.Resource) {
	r.Key, r.ID = of.key, of.id
	switch {
	case of.mark.ours && of.mark.isShared():
		r.Shared = true
	case of.mark.ours:
		r.Owner = s.names.Current(of.mark.owner)
	case !r.Firewall:
		r.Body, r.Claims = nil, nil
	}
	s.resources = append(s.resources, r)
}

func (s *snapshot) listBalancer(lb *balancer, shared []model.Key) {
	var guards []model.Key
	for _, g := range lb.securityGroups {
		if g == s.sharedGroup {
			guards = append(guards, shared...)
		} else if g.mark.ours {
			guards = append(guards, g.key)
		}
	}
	needs := slices.Clone(guards)
	for _, a := range s.elasticIPs {
		if a.mark.ours && lb.zoneAt(a.ip) != nil {
			needs = append(needs, a.key)
		}
	}
	s.add(&lb.part, provider.Resource{Body: lb, Output: provider.Output{Endpoint: lb.endpoint()}, Needs: needs, Claims: lb.claims()})
	for _, l := range lb.listeners {
		s.add(&l.part, provider.Resource{Body: l, Needs: slices.Concat(l.needs(), guards), Claims: l.claims()})
	}
}

// balancersBefore lists the NLBs that have to outlast a target group, since a group without one shows a deletion by hand.
func (s *snapshot) balancersBefore(g *targetGroup) (keys []model.Key) {
	for _, lb := range s.ownerOf(g.mark).balancers {
		if len(g.balancerARNs) == 0 || slices.Contains(g.balancerARNs, lb.id) {
			keys = append(keys, lb.key)
		}
	}
	return keys
}

// Resources implements provider.Snapshot.
func (s *snapshot) Resources() []provider.Resource { return s.resources }

// LoadBalancers implements provider.Snapshot.
func (s *snapshot) LoadBalancers() []provider.LiveLoadBalancer {
	all := make([]provider.LiveLoadBalancer, 0, len(s.owned))
	for owner, own := range s.owned {
		live := provider.LiveLoadBalancer{Owner: owner, Record: own.record(), Adopted: own.hasUpstreamParts()}
		if lb := own.current(); lb != nil {
			live.Endpoint, live.Ports = lb.endpoint(), lb.openPorts()
		}
		all = append(all, live)
	}
	return all
}

// RunningOperations implements provider.Snapshot. AWS has none: an NLB that is still being set up gets a step that waits for it.
func (*snapshot) RunningOperations(model.Owner) []provider.Operation { return nil }

// Rename implements provider.Renamer.
func (s *snapshot) Rename(moves map[model.Owner]model.Owner) provider.Snapshot {
	return newSnapshot(s.p, s.observed, s.names.Moved(moves))
}
