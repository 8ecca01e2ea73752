package gce

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/provider/sharing"
)

// checkNeighbours checks what the plan does to load balancers that it does not change, but that share this load balancer's groups.
func (b *builder) checkNeighbours() (err error) {
	effect := b.effectOnNeighbours()
	b.affected, err = sharing.CheckPoolUsers(b.Intent, effect.changed, &b.warnings)
	if err != nil {
		return err
	}
	if len(effect.behind) > 0 {
		b.warnings.Addf("its pool also serves %s, which keeps the zones it has until it is applied", strings.Join(effect.behind, ", "))
	}
	return b.checkUpstreamNeighbours()
}

// neighbourEffect is what a plan does to the users of a pool that it does not change itself.
type neighbourEffect struct {
	// changed lists the users whose members change. behind names the users whose members will differ from the pool's.
	changed []sharing.PoolUser
	behind  []string
}

// effectOnNeighbours is worked out once for a pool, and once for all neighbours with the same groups: there may be thousands.
func (b *builder) effectOnNeighbours() neighbourEffect {
	if b.pool == nil {
		return neighbourEffect{}
	}
	if b.pool.effect != nil {
		return *b.pool.effect
	}
	var effect neighbourEffect
	var groups []*group
	var before, after []member
	for _, service := range b.neighbours() {
		if !slices.Equal(service.groups, groups) {
			groups, before, after = service.groups, service.members(), b.membersAfter(service)
		}
		if !slices.Equal(after, before) {
			effect.changed = append(effect.changed, b.poolUser(service, after))
		}
		if !slices.Equal(after, b.pool.members) {
			effect.behind = append(effect.behind, service.mark.owner().String())
		}
	}
	effect.behind = lists.Set(effect.behind)
	b.pool.effect = &effect
	return effect
}

// poolUser describes a backend service whose members would change with the pool.
func (b *builder) poolUser(service *backendService, after []member) sharing.PoolUser {
	owner := service.mark.owner()
	own := b.snapshot.ownedBy(owner)
	user := sharing.PoolUser{
		Neighbour: provider.Neighbour{Owner: owner, Members: b.vms.describeAll(after)},
		Manager:   own.record().Manager, Held: b.intents[owner].Held(),
	}
	switch {
	case len(after) == 0 && len(b.pool.members) > 0:
		user.Lacks = "which has no group in the zones of the new members"
	case !b.snapshot.admitsAll(own, lists.Without(after, service.members())):
		user.Lacks = "whose firewalls have to cover the new members"
	}
	return user
}

// neighbours lists our backend services that use the pool's groups, and that the plan does not change.
func (b *builder) neighbours() []*backendService {
	var all []*backendService
	for _, g := range b.pool.live {
		others := lists.Filter(g.users, func(user *backendService) bool { return user.ours && !b.changes(user.mark.owner()) })
		all = append(all, lists.Without(others, all)...)
	}
	return all
}

func (b *builder) membersAfter(service *backendService) []member {
	return membersOf(lists.Map(service.groups, func(live *group) *group {
		return cmp.Or(lists.Find(b.pool.wanted, func(g *group) bool { return g.key() == live.key() }), b.emptied[live.link()], live)
	}))
}

// admitsAll reports whether all of own's live firewalls apply to the members.
func (s *snapshot) admitsAll(own *owned, members []member) bool {
	return !slices.ContainsFunc(own.firewalls, func(f *firewall) bool {
		byVMAddress := f.isProxyPart() && len(f.tags) == 0 && len(lists.Without(s.vms.addresses(members), f.destinations)) > 0
		return byVMAddress || len(s.vms.uncovered(members, f.tags)) > 0
	})
}

// groupsLeftBy warns of a deleted load balancer's groups that stay because others use them.
func (s *snapshot) groupsLeftBy(owner model.Owner) model.Warnings {
	var warnings model.Warnings
	for _, g := range s.groups {
		if others := g.usersBesides(owner); g.belongsTo(owner) && len(others) > 0 {
			warnings.Addf("%s stays for as long as %s uses it", g.key(), others[0].key())
		}
	}
	return warnings
}
