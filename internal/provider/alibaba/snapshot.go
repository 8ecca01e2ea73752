package alibaba

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/provider/naming"
)

// The kinds of resource, as plans name them.
const (
	kindBalancer     = "loadBalancer"
	kindListener     = "listener"
	kindGroup        = "vServerGroup"
	kindDefaultGroup = "defaultGroup"
	kindACL          = "acl"
)

// snapshot is an observation, sorted by owner.
type snapshot struct {
	p     *Provider
	vms   *vms
	names naming.Namer
	// balancers lists all load balancers in the region, oldest first.
	balancers []*balancer
	// acls includes lists that somebody else made under a name of ours.
	acls      []*acl
	owned     map[model.Owner]*owned
	resources []provider.Resource

	// observed is the raw replies. An export needs them for the settings that Ballast leaves alone.
	observed *observation
	// quotas is nil unless some load balancer needs more of one.
	quotas *quotas
	// ipv6Offer is zero unless some load balancer may need a new IPv6 address.
	ipv6Offer ipv6Offer
	// network is empty unless some load balancer has had an address, and is gone.
	network []string
	// unidentified lists the guests that may have been renamed, and whose records could not be read.
	unidentified []*placement
}

func newSnapshot(p *Provider, o *observation) *snapshot {
	s := &snapshot{p: p, names: o.names, observed: o, vms: newVMs(o.instances), owned: map[model.Owner]*owned{}}
	for _, item := range o.balancers {
		if !isAbsent(o.readErr[item.LoadBalancerID]) {
			s.balancers = append(s.balancers, p.liveBalancer(item, o))
		}
	}
	slices.SortFunc(s.balancers, func(a, b *balancer) int { return cmp.Or(cmp.Compare(a.created, b.created), cmp.Compare(a.id, b.id)) })
	s.labelBalancers()
	s.addACLs(o.acls)
	for _, b := range s.balancers {
		records := p.recordsOn(o, b.id, b.tags, o.groups[b.id])
		s.addGroups(b, o, records)
		s.addListeners(b, o.listeners[b.id], records)
		if b.title.Standalone() {
			s.resources = append(s.resources, b.resource())
		}
		if b.readErr != nil {
			s.unidentified = append(s.unidentified, lists.Filter(b.placements, s.hasUnreadAlias)...)
		}
	}
	for _, owner := range slices.SortedFunc(maps.Keys(s.owned), model.Owner.Compare) {
		own := s.owned[owner]
		own.arrange(s.names.Stem(owner))
		own.parts = own.resources(owner)
		s.resources = append(s.resources, own.parts...)
	}
	for _, a := range s.acls {
		if !a.mark.ours {
			s.resources = append(s.resources, provider.Resource{Key: a.key(), Output: provider.Output{ID: a.id}, Body: a, Firewall: true})
		}
	}
	return s
}

// labelBalancers gives our load balancers their names in plans. Of duplicates, the oldest that serves keeps its name.
func (s *snapshot) labelBalancers() {
	ours := lists.Filter(s.balancers, func(b *balancer) bool { return b.mark.ours })
	serving := lists.Filter(ours, func(b *balancer) bool {
		return slices.ContainsFunc(s.observed.listeners[b.id], func(l wireListener) bool { return isOpen(l.Status) })
	})
	taken := map[string]bool{}
	for _, b := range slices.Concat(serving, ours) {
		if b.label != "" {
			continue
		}
		b.label = b.name
		if stem := s.p.names.Stem(b.mark.owner); taken[b.label] || !strings.HasPrefix(b.label, stem) {
			b.label = stem + "@" + b.id
		}
		taken[b.label] = true
	}
}

func (s *snapshot) ensureOwned(owner model.Owner) *owned {
	if s.owned[owner] == nil {
		s.owned[owner] = &owned{}
	}
	return s.owned[owner]
}

// ownedBy returns an owner's live parts. It never returns nil.
func (s *snapshot) ownedBy(owner model.Owner) *owned { return cmp.Or(s.owned[owner], &owned{}) }

// placementOn returns the parts that the owner in a mark has on a load balancer.
func (s *snapshot) placementOn(lb *balancer, stored model.Owner) *placement {
	owner := s.names.Current(stored)
	own := s.ensureOwned(owner)
	if own.placementOn(lb) == nil {
		pl := s.newPlacement(lb, owner)
		own.placements = append(own.placements, pl)
		lb.placements = append(lb.placements, pl)
	}
	return own.placementOn(lb)
}

func (s *snapshot) addACLs(items []wireACL) {
	for _, item := range slices.SortedFunc(slices.Values(items), func(a, b wireACL) int { return cmp.Compare(a.Name, b.Name) }) {
		a := s.p.liveACL(item)
		s.acls = append(s.acls, a)
		if a.mark.ours {
			own := s.ensureOwned(s.names.Current(a.mark.owner))
			own.acls = append(own.acls, a)
		}
	}
}

func (s *snapshot) addGroups(b *balancer, o *observation, records []mark) {
	if b.mark.ours && (!b.title.Standalone() || b.tags[tagDefaultGroup] != "") {
		pl := s.placementOn(b, b.tenant.owner)
		if members, isOurs := o.defaultMembers[b.id]; isOurs {
			pl.groups = append(pl.groups, &group{
				p: s.p, placement: pl, isDefault: true, mark: b.tenant, holdsRecord: b.title.Standalone(), members: s.vms.liveMembers(members),
			})
		}
	}
	oldestFirst := func(a, b wireGroup) int {
		return cmp.Or(cmp.Compare(a.CreateTime, b.CreateTime), cmp.Compare(a.VServerGroupID, b.VServerGroupID))
	}
	for _, item := range slices.SortedFunc(slices.Values(o.groups[b.id]), oldestFirst) {
		g := &group{
			p: s.p, id: item.VServerGroupID, name: item.VServerGroupName, tags: item.Tags.index(),
			mark: s.p.markIn(item.Tags.index()), members: s.vms.liveMembers(item.BackendServers.BackendServer),
		}
		g.holdsRecord = !b.mark.ours || g.mark.ours && g.tags[tagGuest] != ""
		if adopting := adopter(records, g.name); adopting.ours && !g.mark.ours {
			g.markedByOtherCluster = g.mark.id != ""
			g.mark = adopting
		}
		g.adopted = serviceIn(g.name) != upstreamService{}
		g.placement = s.placementOn(b, g.mark.owner)
		g.placement.groups = append(g.placement.groups, g)
	}
}

func (s *snapshot) addListeners(b *balancer, items []wireListener, records []mark) {
	for _, item := range items {
		l := s.liveListener(item)
		// A description that was cut short has only the owner's ID. Look for that ID among the owners of other parts.
		for owner := range s.owned {
			if len(item.Description) == maxDescription && l.mark.id == s.names.ID(owner) {
				l.mark = s.p.mark(s.names.Stored(owner), model.Record{})
			}
		}
		if adopting := adopter(records, l.description); adopting.ours {
			l.mark = adopting
			l.adopted = true
		}
		b.listeners = append(b.listeners, l)
		if l.mark.ours {
			l.placement = s.placementOn(b, l.mark.owner)
			l.placement.listeners = append(l.placement.listeners, l)
		}
	}
}

// Resources implements provider.Snapshot.
func (s *snapshot) Resources() []provider.Resource { return s.resources }

// LoadBalancers implements provider.Snapshot.
func (s *snapshot) LoadBalancers() []provider.LiveLoadBalancer {
	all := make([]provider.LiveLoadBalancer, 0, len(s.owned))
	for owner, own := range s.owned {
		live := provider.LiveLoadBalancer{Owner: owner, Record: own.record(), Endpoint: model.At(own.address()), Adopted: own.adoption() != ""}
		live.Ports = lists.Map(own.openListeners(), (*listener).ports)
		all = append(all, live)
	}
	return all
}

// RunningOperations implements provider.Snapshot. Only listeners keep changing after a call has returned.
func (s *snapshot) RunningOperations(owner model.Owner) []provider.Operation {
	var operations []provider.Operation
	for _, pl := range s.ownedBy(owner).placements {
		for _, l := range pl.listeners {
			if !settled(l.status) {
				operations = append(operations, l.operation())
			}
		}
	}
	return operations
}
