package azure

import (
	"slices"

	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/ptr"
)

// resources lists the wanted resources. Their Needs give this order: public IP,
// frontend, security rules and pool, load-balancing rules.
func (b *builder) resources() []provider.Resource {
	resources, guard := b.addressResources(), []model.Key{{Kind: kindSecurity, Name: b.stem}}
	if b.security != nil {
		// The security rules wait for a resource with the mark. That is the public IP if it is this owner's, or else the frontend.
		front := []model.Key{b.frontend.key()}
		if b.ownIP != nil && !b.ownIP.title.Standalone() {
			front = []model.Key{b.ownIP.key()}
		}
		security := provider.Resource{Key: b.security.key(), Body: b.security, Firewall: true, Needs: front}
		security.Temporary = len(b.security.rules) == 0
		resources = append(resources, security)
	}
	if stray := b.live.stray; stray != nil && stray.name == b.frontend.recordName() && stray.balancerRef == b.balancerRef {
		resources = append(resources, provider.Resource{Key: stray.key(), Body: stray}) // the frontend takes it over
	}
	// A closed family has no rule that would keep a shared pool from going with its last other user.
	if !b.Record.Closed || !b.pool.shared() {
		resources = append(resources, b.poolResource(guard))
	}
	if b.rules != nil {
		needs := append([]model.Key{b.frontend.key()}, b.sharersGuards...)
		if !b.onlyOpensToAll() {
			needs = append(needs, guard...)
		}
		// The rules wait only for a pool that is new, or that they switch to. Otherwise a VM that fails to join would block them.
		if b.pool.switchedTo || b.snapshot.pools[poolKey{b.balancerRef, b.pool.name}] == nil {
			needs = append(needs, b.pool.key())
		}
		resources = append(resources, provider.Resource{Key: b.rules.key(), Body: b.rules, Needs: needs})
	}
	return resources
}

// addressResources lists the frontend, and what holds its address.
func (b *builder) addressResources() []provider.Resource {
	frontend := provider.Resource{Key: b.frontend.key(), Body: b.frontend, Needs: b.pinnedNeighbours()}
	if b.moves {
		frontend.Reason = "the load balancer moves to another address"
		frontend.Impact = model.NewAddress
	}
	if b.internal && !b.Placement.Title.Standalone() {
		frontend.Title = b.Placement.Title
	}
	var holder provider.Resource
	switch {
	case b.ownIP != nil:
		holder = b.ownIP.resource()
	case b.privateIP == nil:
		return []provider.Resource{frontend}
	case b.privateIP.title.Standalone():
		holder = b.privateIP.resource()
		holder.Needs = b.pinnedNeighbours()
	default:
		// Such a title does not keep the site, so the record has to be there first.
		holder = b.privateIP.resource()
		holder.Needs = []model.Key{frontend.Key}
		return []provider.Resource{frontend, holder}
	}
	frontend.Needs = append(frontend.Needs, holder.Key)
	return []provider.Resource{holder, frontend}
}

// onlyOpensToAll reports whether the rules can be written while the security rules are: they
// restrict nobody, and no port that serves comes to depend on a new security rule.
func (b *builder) onlyOpensToAll() bool {
	live := ptr.Value(b.live.servingRules())
	changes := func(old rule) bool {
		return !slices.Contains(b.rules.rules, old) || live.probe(old.probe) != b.rules.probe(old.probe)
	}
	return len(b.Spec.SourceRanges) == 0 && b.rules.trial == nil && !slices.ContainsFunc(live.rules, changes)
}

func (b *builder) poolResource(guard []model.Key) provider.Resource {
	r := provider.Resource{Key: b.pool.key(), Body: b.pool, Shared: b.pool.shared(), NeedsAny: []model.Key{b.frontend.key()}}
	if !r.Shared {
		r.Needs = r.NeedsAny
		r.NeedsAny = nil
	}
	// Without floating IP the security rules name the members, so they have to change before new members join.
	if set := b.live.servingRules(); set != nil && (!set.rules[0].floating || !b.floating()) {
		r.Needs = append(r.Needs, guard...)
	}
	return r
}
