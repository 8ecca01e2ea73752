package alibaba

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/ballast/ballast/internal/engine"
	"github.com/ballast/ballast/internal/lists"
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
	p   *Provider
	vms *vms
	// balancers has all of the region's, oldest first.
	balancers []*balancer
	// acls includes those that somebody else made under a name of ours.
	acls      []*acl
	held      map[engine.Owner]*held
	resources []engine.Resource

	// observed has the settings that we leave alone, and that an export has to state.
	observed *observation
}

// held is what one owner has.
type held struct {
	// sites has the one that clients are most likely to know first.
	sites []*site
	acls  []*acl
}

// site is an owner's parts on one load balancer, which is its own or the user's.
type site struct {
	host *balancer
	// name starts the names of the parts in plans.
	name      string
	listeners []*listener
	groups    []*group
}

func newSnapshot(p *Provider, o *observation) *snapshot {
	s := &snapshot{p: p, observed: o, vms: newVMs(o.instances), held: map[engine.Owner]*held{}}
	for _, item := range o.balancers {
		if !isAbsent(o.unread[item.LoadBalancerID]) {
			s.balancers = append(s.balancers, p.liveBalancer(item, o))
		}
	}
	slices.SortFunc(s.balancers, func(a, b *balancer) int { return cmp.Or(cmp.Compare(a.created, b.created), cmp.Compare(a.id, b.id)) })
	s.addACLs(o.acls)
	for _, b := range s.balancers {
		records := p.recordsOn(o, b.id, b.tags, o.groups[b.id])
		s.addGroups(b, o, records)
		s.addListeners(b, o.listeners[b.id], records)
	}
	for _, owner := range slices.SortedFunc(maps.Keys(s.held), engine.Owner.Compare) {
		s.held[owner].arrange(p.names.Stem(owner))
		s.resources = append(s.resources, s.held[owner].resources(owner)...)
	}
	for _, a := range s.acls {
		if !a.mark.ours {
			s.resources = append(s.resources, engine.Resource{Key: a.key(), Output: engine.Output{ID: a.id}, Body: a})
		}
	}
	return s
}

func (s *snapshot) holder(owner engine.Owner) *held {
	if s.held[owner] == nil {
		s.held[owner] = &held{}
	}
	return s.held[owner]
}

// heldBy never returns nil.
func (s *snapshot) heldBy(owner engine.Owner) *held { return cmp.Or(s.held[owner], &held{}) }

func (s *snapshot) siteOn(host *balancer, owner engine.Owner) *site {
	h := s.holder(owner)
	if h.siteOn(host) == nil {
		h.sites = append(h.sites, &site{host: host})
	}
	return h.siteOn(host)
}

func (h *held) siteOn(host *balancer) *site {
	return lists.Find(h.sites, func(each *site) bool { return each.host == host })
}

func (s *snapshot) addACLs(items []wireACL) {
	for _, item := range slices.SortedFunc(slices.Values(items), func(a, b wireACL) int { return cmp.Compare(a.Name, b.Name) }) {
		a := s.p.liveACL(item)
		if s.acls = append(s.acls, a); a.mark.ours {
			s.holder(a.mark.owner).acls = append(s.holder(a.mark.owner).acls, a)
		}
	}
}

func (s *snapshot) addGroups(b *balancer, o *observation, records []mark) {
	if b.mark.ours {
		home := s.siteOn(b, b.mark.owner)
		if members, isOurs := o.defaultMembers[b.id]; isOurs {
			home.groups = append(home.groups, &group{p: s.p, site: home, isDefault: true, members: s.vms.liveMembers(members)})
		}
	}
	oldestFirst := func(a, b wireGroup) int {
		return cmp.Or(cmp.Compare(a.CreateTime, b.CreateTime), cmp.Compare(a.VServerGroupID, b.VServerGroupID))
	}
	for _, item := range slices.SortedFunc(slices.Values(o.groups[b.id]), oldestFirst) {
		g := &group{
			p: s.p, id: item.VServerGroupID, name: item.VServerGroupName,
			mark: s.p.markIn(item.Tags.index()), members: s.vms.liveMembers(item.BackendServers.BackendServer),
		}
		if adopting := adopter(records, g.name); adopting.ours && !g.mark.ours {
			g.mark, g.claimed = adopting, g.mark.id != ""
		}
		g.adopted = serviceIn(g.name) != upstreamService{}
		g.site = s.siteOn(b, g.mark.owner)
		g.site.groups = append(g.site.groups, g)
	}
}

func (s *snapshot) addListeners(b *balancer, items []wireListener, records []mark) {
	for _, item := range items {
		l := s.liveListener(item)
		// A description that was cut short has only the ID, which the owner's other parts explain.
		for owner := range s.held {
			if len(item.Description) == maxDescription && l.mark.id == s.p.names.ID(owner) {
				l.mark = s.p.mark(owner, engine.Record{})
			}
		}
		if adopting := adopter(records, l.description); adopting.ours {
			l.mark, l.adopted = adopting, true
		}
		if b.listeners = append(b.listeners, l); l.mark.ours {
			l.site = s.siteOn(b, l.mark.owner)
			l.site.listeners = append(l.site.listeners, l)
		}
	}
}

// arrange orders the sites, and gives every part a name that no other has.
func (h *held) arrange(stem string) {
	rank := func(each *site) int {
		return slices.Index([]bool{each.serves() && each.isHome(), each.serves(), each.isHome(), true}, true)
	}
	slices.SortStableFunc(h.sites, func(a, b *site) int { return rank(a) - rank(b) })
	taken := map[string]bool{}
	for _, each := range h.sites {
		each.name = each.host.name
		if !each.isHome() || taken[each.name] || !strings.HasPrefix(each.name, stem) {
			each.name = stem + "@" + each.host.id
		}
		taken[each.name] = true
		each.arrange(stem)
	}
}

// arrange links listeners to groups. Of two groups with one name, it prefers the one in use.
func (t *site) arrange(stem string) {
	slices.SortFunc(t.listeners, func(a, b *listener) int {
		return cmp.Or(cmp.Compare(a.protocol, b.protocol), cmp.Compare(a.port, b.port))
	})
	for _, l := range t.listeners {
		l.group = lists.Find(t.groups, func(g *group) bool { return g.id == l.groupID })
	}
	used := lists.Filter(t.groups, func(g *group) bool { return len(g.users()) > 0 })
	t.groups = slices.Concat(used, lists.Without(t.groups, used))
	taken := map[string]bool{}
	for _, g := range t.groups {
		suffix, named := strings.CutPrefix(g.name, stem)
		if g.suffix = suffix; !g.isDefault && (!named || taken[suffix]) {
			g.suffix = "@" + g.id
		}
		taken[g.suffix] = true
	}
}

// isHome reports whether the load balancer is ours, and not the user's.
func (t *site) isHome() bool { return t.host.mark.ours }

func (t *site) serves() bool { return slices.ContainsFunc(t.listeners, (*listener).open) }

func (t *site) key() engine.Key { return engine.Key{Kind: kindBalancer, Name: t.name} }

// hostID resolves the ID of a load balancer that may be created by the same plan.
func (t *site) hostID(values *engine.Values) string {
	return cmp.Or(t.host.id, values.Output(t.key()).ID)
}

// needs is what has to exist for a part to.
func (t *site) needs() []engine.Key {
	if t.isHome() {
		return []engine.Key{t.key()}
	}
	return nil
}

func (h *held) resources(owner engine.Owner) []engine.Resource {
	var all []engine.Resource
	var homes []engine.Key
	for _, t := range h.sites {
		if homes = append(homes, t.needs()...); t.isHome() {
			t.host.site = t
			all = append(all, engine.Resource{Key: t.key(), Output: engine.Output{ID: t.host.id, Address: t.host.address}, Body: t.host})
		}
		for _, g := range t.groups {
			all = append(all, engine.Resource{Key: g.key(), Output: engine.Output{ID: cmp.Or(g.id, t.host.id)}, Body: g, Needs: t.needs()})
		}
		for _, l := range t.listeners {
			all = append(all, engine.Resource{Key: l.key(), Output: engine.Output{ID: l.idOn(t.host)}, Body: l, Needs: l.needs(), Claims: l.claims()})
		}
	}
	// A list that is left alone therefore shows that its load balancer was deleted by hand.
	for _, a := range h.acls {
		needs := homes
		// A list names the manager that made it, so a later one's record has to outlast it.
		if len(homes) == 0 && len(h.sites) > 0 && a.mark.record.Manager != h.record().Manager {
			needs = lists.Map(h.sites[0].groups, (*group).key)
		}
		all = append(all, engine.Resource{Key: a.key(), Output: engine.Output{ID: a.id}, Body: a, Needs: needs})
	}
	for i := range all {
		all[i].Owner = owner
	}
	return all
}

// Resources implements engine.Snapshot.
func (s *snapshot) Resources() []engine.Resource { return s.resources }

// Holdings implements engine.Snapshot.
func (s *snapshot) Holdings() []engine.Holding {
	holdings := make([]engine.Holding, 0, len(s.held))
	for owner, h := range s.held {
		holding := engine.Holding{Owner: owner, Record: h.record(), Address: h.address(), Adopted: h.heritage() != ""}
		for _, l := range h.openListeners() {
			holding.Ports = append(holding.Ports, strings.ToUpper(l.protocol)+"/"+number(l.port))
		}
		holdings = append(holdings, holding)
	}
	return holdings
}

func (h *held) address() string {
	if len(h.sites) == 0 {
		return ""
	}
	return h.sites[0].host.address
}

func (h *held) openListeners() []*listener {
	if len(h.sites) == 0 {
		return nil
	}
	return lists.Filter(h.sites[0].listeners, (*listener).open)
}

// record merges what the carriers say. While they disagree, as they do in the
// middle of a change, protection holds, as does a release.
func (h *held) record() engine.Record {
	var record engine.Record
	merge := func(carried engine.Record) {
		if record.Manager == "" || record.Manager == cloudProvider || carried.Manager == engine.NoManager {
			record.Manager = carried.Manager
		}
		record.Protect = record.Protect || carried.Protect
	}
	for _, t := range h.sites {
		if t.isHome() {
			merge(t.host.mark.record)
		}
		for _, g := range lists.Filter(t.groups, (*group).carriesRecord) {
			merge(g.mark.record)
		}
	}
	for _, a := range h.acls {
		record.Manager = cmp.Or(record.Manager, a.mark.record.Manager)
	}
	if slices.ContainsFunc(h.sites, func(t *site) bool {
		return slices.ContainsFunc(t.listeners, func(l *listener) bool { return l.adopted })
	}) {
		record.Manager = cmp.Or(record.Manager, cloudProvider)
	}
	return record
}

// heritage is empty unless a part of upstream's is left.
func (h *held) heritage() string {
	for _, t := range h.sites {
		if t.host.adopted {
			return t.host.mark.heritage
		}
		if l := lists.Find(t.listeners, func(l *listener) bool { return l.adopted }); l != nil {
			return l.mark.heritage
		}
		if g := lists.Find(t.groups, func(g *group) bool { return g.adopted }); g != nil {
			return g.mark.heritage
		}
	}
	return ""
}

// Unfinished implements engine.Snapshot. Only listeners go on changing after the reply.
func (s *snapshot) Unfinished(owner engine.Owner) []engine.Operation {
	var operations []engine.Operation
	for _, t := range s.heldBy(owner).sites {
		for _, l := range t.listeners {
			if !settled(l.status) {
				operations = append(operations, l.operation())
			}
		}
	}
	return operations
}
