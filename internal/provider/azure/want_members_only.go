package azure

import (
	"slices"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
)

// chooseMembersOnly replaces choose for an intent with MembersOnly. The pool's checks
// need a spec, so it builds a spec from the live load balancer.
func (b *builder) chooseMembersOnly() error {
	live := b.snapshot.currentPool(b.live)
	b.rules = b.live.servingRules()
	b.frontend = b.live.currentFrontend()
	if b.rules == nil || b.frontend == nil || live == nil {
		return provider.ErrNothingToFollow
	}
	b.balancerRef = b.rules.balancerRef
	if live.shared() && !live.adopted && live.name != b.poolName(live.byNIC) {
		return provider.ErrNothingToFollow // the refused spec's members are those of another pool
	}
	b.Spec = &model.Spec{Nodes: b.Spec.Nodes, LoadBalancerSpec: v1.LoadBalancerSpec{
		Backends: b.Spec.Backends, SourceRanges: b.live.sourceRanges(), Azure: v1.AzureOptions{FloatingIP: &b.rules.rules[0].floating},
	}}
	return b.fillPool(&pool{p: b.p, balancerRef: b.balancerRef, name: live.name, byNIC: live.byNIC, adopted: live.adopted})
}

// membersOnlyResources returns the live pool and security rules, with only the members changed.
func (b *builder) membersOnlyResources() []provider.Resource {
	members := provider.Resource{Key: b.pool.key(), Body: b.pool, Shared: b.pool.shared()}
	if b.floating() || b.live.security == nil || len(b.pool.members) == 0 {
		return []provider.Resource{members}
	}
	security := new(*b.live.security)
	security.interim = b.retargetedRules(slices.Concat(b.pool.members, b.reachable(b.snapshot.currentPool(b.live).members)))
	security.rules = b.retargetedRules(b.pool.members)
	members.Needs = []model.Key{security.key()}
	return []provider.Resource{{Key: security.key(), Body: security, Firewall: true}, members}
}

// retargetedRules returns the live security rules, with these members as the destinations of every rule that names VMs.
func (b *builder) retargetedRules(members []member) []securityRule {
	others := append(lists.Map(b.live.frontends, func(f *frontend) string { return f.address }), anything)
	return lists.Map(b.live.security.rules, func(r securityRule) securityRule {
		if len(lists.Common(r.targets(), others)) == 0 {
			r.destinations = destinationsOf(members)
		}
		return r
	})
}
