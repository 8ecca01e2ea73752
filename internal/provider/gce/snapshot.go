package gce

import (
	"cmp"
	"slices"

	compute "google.golang.org/api/compute/v1"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
)

// snapshot is an observation, sorted by owner.
type snapshot struct {
	p         *Provider
	resources []provider.Resource
	exists    map[model.Key]bool
	owned     map[model.Owner]*owned
	// nodes holds the shared node checks and their firewall.
	nodes *owned
	vms   *vms
	// foreign holds the resources that are not ours. unmarked lists those that have no Ballast mark at all.
	foreign   *owned
	unmarked  []*object
	adoptions adoptions
	// subnets names our network's subnetworks in the region. It is empty if we may not list them.
	subnets []string
	// subnetRanges lists their IPv4 ranges.
	subnetRanges []string
	// ipv6Access has each subnetwork's ipv6AccessType, which is empty if it has no IPv6.
	ipv6Access map[string]string

	// These include foreign resources.
	addresses   []*address
	addressByIP map[string]*address
	rulesByIP   map[string][]*forwardingRule
	firewalls   []*firewall
	groups      []*group
	groupByLink map[link]*group
	// guardsByIP holds the firewalls of our passthrough load balancers by their destinations.
	guardsByIP map[string][]*firewall
	// overriding lists the foreign firewalls that beat our denies, and foreignDenies all foreign and adopted denies.
	// Both leave out those with no effect.
	overriding, foreignDenies []*firewall
	// quotas is set only in the view that Refine returns.
	quotas map[metric]quota

	// operations holds the running operations by their owner's ID. otherOperations lists those whose owner is not in owned.
	operations      map[string][]provider.Operation
	otherOperations []provider.Operation

	// observed is the API's answers. An export needs them for the settings that we leave alone.
	observed *observation
}

// newSnapshot sorts an observation by owner. The upstream load balancers that the pending marks name count as adopted.
func newSnapshot(p *Provider, o *observation, pending ...mark) *snapshot {
	groups := lists.Map(o.groups, func(read *group) *group {
		g := *read
		g.object = p.liveObject(g.kind, g.name, g.description, g.selfLink, "")
		return &g
	})
	s := &snapshot{
		p: p, observed: o, owned: map[model.Owner]*owned{}, nodes: &owned{}, vms: newVMs(p, o.instances, o.down),
		groupByLink: map[link]*group{}, exists: map[model.Key]bool{}, foreign: &owned{}, adoptions: p.readAdoptions(o, pending...),
		addressByIP: map[string]*address{}, rulesByIP: map[string][]*forwardingRule{}, guardsByIP: map[string][]*firewall{},
		groups: slices.SortedFunc(slices.Values(groups), func(a, b *group) int { return cmp.Compare(a.selfLink, b.selfLink) }),
	}
	for _, g := range s.groups {
		s.adoptions.claim(&g.object)
		s.groupByLink[g.link()] = g
	}
	s.ipv6Access = map[string]string{}
	for _, subnet := range o.subnets {
		if p.isOurNetwork(subnet.Network) && holdsVMs(subnet) {
			s.subnets = append(s.subnets, subnet.Name)
			s.subnetRanges = append(s.subnetRanges, subnet.IpCidrRange)
			s.ipv6Access[subnet.Name] = subnet.Ipv6AccessType
		}
	}
	s.addAddresses(o.addresses)
	s.addFirewalls(o.firewalls)
	s.addChecks(append(lists.Map(o.legacyChecks, p.liveLegacyCheck), lists.Map(o.checks, p.liveCheck)...))
	s.addPools(o.pools)
	s.addServices(o.services)
	s.addProxies(o.proxies)
	s.addRules(o.rules)
	s.addGroups()
	s.addOperations(o.operations)
	s.restoreAdoptions()
	s.keepRecordsLast()
	for _, r := range s.resources {
		s.exists[r.Key] = true
	}
	// Two resources in different scopes can have the same key. The engine uses the later one, so ours is sorted last.
	slices.SortStableFunc(s.resources, func(a, b provider.Resource) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), a.Owner.Compare(b.Owner))
	})
	return s
}

// holdsVMs is false for a subnetwork that is set aside, as for proxies.
func holdsVMs(subnet *compute.Subnetwork) bool { return cmp.Or(subnet.Purpose, "PRIVATE") == "PRIVATE" }

// assign works out who owns an object, and returns the set that the caller is to add it to.
func (s *snapshot) assign(o *object) *owned {
	s.adoptions.claim(o)
	if o.mark.Version == 0 {
		s.unmarked = append(s.unmarked, o)
	}
	switch {
	case !o.ours:
		return s.foreign
	case o.shared:
		return s.nodes
	case s.owned[o.mark.owner()] == nil:
		s.owned[o.mark.owner()] = &owned{adopted: map[model.Key]*object{}}
	}
	own := s.owned[o.mark.owner()]
	if o.adopted {
		own.adoption = o.mark.Adopted
		own.adopted[o.key()] = o
	} else {
		own.creator = cmp.Or(own.creator, o.mark.Manager)
	}
	return own
}

// ownedBy never returns nil.
func (s *snapshot) ownedBy(owner model.Owner) *owned { return cmp.Or(s.owned[owner], &owned{}) }

// Resources implements provider.Snapshot.
func (s *snapshot) Resources() []provider.Resource { return s.resources }

// LoadBalancers implements provider.Snapshot.
func (s *snapshot) LoadBalancers() []provider.LiveLoadBalancer {
	balancers := make([]provider.LiveLoadBalancer, 0, len(s.owned))
	for owner, own := range s.owned {
		open := own.openPorts(s.p.marks.Stem(owner))
		lb := provider.LiveLoadBalancer{Owner: owner, Record: own.record(), Adopted: own.adoption != adoption{}, Ports: open.Ranges()}
		if frontends := own.frontends(); len(frontends) > 0 {
			lb.Endpoint = model.At(frontends[0].ip.Known)
		}
		balancers = append(balancers, lb)
	}
	return balancers
}

func keysOf[T interface{ key() model.Key }](items []T) []model.Key {
	return lists.Map(items, T.key)
}
