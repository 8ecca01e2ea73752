package gce

import (
	"cmp"
	"slices"

	compute "google.golang.org/api/compute/v1"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
)

// This file adds each kind of resource to a snapshot, with the resources that it needs.

func (s *snapshot) addAddresses(items []*compute.Address) {
	s.addresses = lists.Map(items, s.p.liveAddress)
	slices.SortFunc(s.addresses, func(a, b *address) int { return a.compareAge(&b.object) })
	s.addresses = lists.Filter(s.addresses, func(a *address) bool { return s.inOurNetwork(a.subnet) })
	for _, a := range s.addresses {
		s.readTitle(a)
		if !a.shared {
			own := s.assign(&a.object)
			own.addresses = append(own.addresses, a)
		}
		s.addressByIP[a.ip] = a
		s.resources = append(s.resources, a.titledResource())
	}
}

// inOurNetwork is false for a subnetwork of another network, whose IPs may equal
// ours. It is true for the zero link of an external IP.
func (s *snapshot) inOurNetwork(subnet link) bool {
	return subnet == link{} || len(s.subnets) == 0 || subnet.project == s.p.cloud.NetworkProject && slices.Contains(s.subnets, subnet.name)
}

func (s *snapshot) addFirewalls(items []*compute.Firewall) {
	for _, item := range items {
		f := s.p.liveFirewall(item)
		own := s.assign(&f.object)
		own.firewalls = append(own.firewalls, f)
		s.firewalls = append(s.firewalls, f)
		if f.ours && f.effective && !f.shared && !f.isProxyPart() {
			for _, to := range f.destinations {
				s.guardsByIP[to.Known] = append(s.guardsByIP[to.Known], f)
			}
		}
		inForce := (!f.ours || f.adopted) && f.effective && !f.disabled
		if inForce && f.priority < denyPriority && f.mark.Version == 0 {
			s.overriding = append(s.overriding, f)
		}
		if inForce && len(f.denied) > 0 {
			s.foreignDenies = append(s.foreignDenies, f)
		}
	}
	for _, f := range s.firewalls {
		r := f.resource(f, s.firewallNeeds(f)...)
		if f.effective {
			r.Body = f
		}
		s.resources = append(s.resources, r)
	}
}

// firewallNeeds lists what a firewall is deleted before. A released IP may go to somebody else, whom our
// firewall must not affect. A deny of everything goes before the allows that beat it are weakened or deleted.
func (s *snapshot) firewallNeeds(f *firewall) []model.Key {
	if !f.ours {
		return nil
	}
	own := s.ownedBy(f.mark.owner())
	var needs []model.Key
	for _, to := range f.destinations {
		if a := s.addressByIP[to.Known]; a != nil && a.ours {
			needs = append(needs, a.key())
		}
	}
	if f.deniesAll() {
		needs = append(needs, model.Key{Kind: kindFirewall, Name: own.firewallName(s.p.marks.Stem(f.mark.owner()) + allowSuffix)})
		needs = append(needs, keysOf(lists.Filter(own.firewalls, (*firewall).isUpstreamClientAllow))...)
	}
	return needs
}

func (s *snapshot) nodeProbes() []model.Key {
	return keysOf(lists.Filter(s.nodes.firewalls, func(f *firewall) bool { return !f.adopted }))
}

// probeNeeds returns what a target pool or backend service needs for its health probes. A user of upstream's shared check
// needs our probe firewall directly, since that check may remain after the firewall is deleted.
func (s *snapshot) probeNeeds(user *object, check model.Key) []model.Key {
	if user.ours && upstreamCluster(check.Name) != "" {
		return append(s.nodeProbes(), check)
	}
	return []model.Key{check}
}

func (s *snapshot) addChecks(checks []*healthCheck) {
	for _, c := range checks {
		own := s.assign(&c.object)
		own.checks = append(own.checks, c)
		var needs []model.Key
		if probe := upstreamProbe(c.key()); probe != "" && (c.adopted || !c.ours) {
			needs = []model.Key{{Kind: kindFirewall, Name: probe}}
		} else if c.shared {
			needs = s.nodeProbes()
		}
		s.resources = append(s.resources, c.resource(c, needs...))
	}
}

func (s *snapshot) addPools(items []*compute.TargetPool) {
	for _, item := range items {
		pool := s.p.livePool(item)
		own := s.assign(&pool.object)
		own.pools = append(own.pools, pool)
		if pool.ours {
			pool.readMembers(item)
		}
		s.resources = append(s.resources, pool.resource(pool, s.probeNeeds(&pool.object, model.Key{Kind: kindLegacyCheck, Name: pool.check})...))
	}
}

func (s *snapshot) addServices(items []*compute.BackendService) {
	byName := func(a, b *compute.BackendService) int { return cmp.Compare(a.Name, b.Name) }
	for _, item := range slices.SortedFunc(slices.Values(items), byName) {
		service := s.p.liveService(item)
		own := s.assign(&service.object)
		own.services = append(own.services, service)
		for _, l := range service.backends {
			if g := s.groupByLink[l]; g != nil {
				service.groups = append(service.groups, g)
				g.users = append(g.users, service)
			}
		}
		needs := slices.Concat(keysOf(service.groups), s.probeNeeds(&service.object, service.check.key()))
		// The service needs even the adopted groups that are attached to nothing, so that
		// they are deleted only in this load balancer's steps.
		if groups := service.mark.Adopted.Groups; service.ours && groups != "" {
			needs = append(needs, keysOf(lists.Filter(s.groups, func(g *group) bool { return g.adopted && g.groupsName() == groups }))...)
		}
		s.resources = append(s.resources, service.resource(service, needs...))
	}
}

func (s *snapshot) addProxies(items []*compute.TargetTcpProxy) {
	for _, item := range items {
		proxy := s.p.liveProxy(item)
		own := s.assign(&proxy.object)
		own.proxies = append(own.proxies, proxy)
		s.resources = append(s.resources, proxy.resource(proxy, proxy.service.key()))
	}
}

func (s *snapshot) addRules(items []*compute.ForwardingRule) {
	rules := lists.Filter(lists.Map(items, s.p.liveRule), func(rule *forwardingRule) bool { return rule.ours || s.inOurNetwork(rule.subnet) })
	slices.SortFunc(rules, func(a, b *forwardingRule) int { return a.compareAge(&b.object) })
	for _, rule := range rules {
		s.rulesByIP[rule.ip.Known] = append(s.rulesByIP[rule.ip.Known], rule)
	}
	for _, rule := range rules {
		ip := rule.ip.Known
		own := s.assign(&rule.object)
		own.rules = append(own.rules, rule)
		rule.record = recordOf(rule.mark, rule.labels)
		// A rule needs all firewalls. The allows must stay while it waits for its replacement, and the deny for as long as it exists.
		needs := []model.Key{rule.target.key()}
		if rule.ours {
			needs = append(needs, keysOf(own.firewalls)...)
		}
		if a := s.addressByIP[ip]; a != nil {
			needs = append(needs, a.key())
			rule.exclusive = a.exclusive
		} else if rule.ours {
			needs = append(needs, s.addressesToCome(rule)...)
		}
		r := rule.resource(rule, needs...)
		r.Endpoint = model.At(ip)
		r.Claims = rule.claims()
		s.resources = append(s.resources, r)
	}
}

// addressesToCome returns the keys of the addresses that other load balancers would make for a rule's IP, which has none.
// Such an address may be temporary, and can be deleted only once this rule has left.
func (s *snapshot) addressesToCome(rule *forwardingRule) (keys []model.Key) {
	for _, other := range s.rulesByIP[rule.ip.Known] {
		if !other.ours || other.mark.owner() == rule.mark.owner() {
			continue
		}
		if name := s.p.addressName(other.mark.owner(), other.globalIP); s.lookUp(name) == nil {
			keys = append(keys, model.Key{Kind: kindAddress, Name: name})
		}
	}
	return keys
}

// addGroups adds the groups as resources. A load balancer's group counts as shared while
// somebody else uses it, or once the rest of the load balancer is gone.
func (s *snapshot) addGroups() {
	for _, g := range s.groups {
		owner := g.mark.owner()
		if g.ours && (s.owned[owner] == nil || len(g.usersBesides(owner)) > 0) {
			g.shared = true
		}
		s.resources = append(s.resources, g.resource(g))
	}
}
