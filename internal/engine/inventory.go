package engine

import (
	"maps"
	"slices"

	v1 "github.com/ballast/ballast/api/v1"
)

// inventory indexes a snapshot, so that planning costs no more than the sum of its parts.
type inventory struct {
	Snapshot

	byKey    map[Key]*Resource
	byOwner  map[Owner][]*Resource
	byScope  map[string][]*Resource // claim holders
	neededBy map[Key][]*Resource
	shared   []*Resource
	holdings map[Owner]Holding

	firewalls v1.Lifecycle
	// searches is set in a view for some intents, and says what upstream has built for them.
	searches map[Owner]search
}

func newInventory(snapshot Snapshot, firewalls v1.Lifecycle) *inventory {
	inv := &inventory{
		Snapshot: snapshot, firewalls: firewalls,
		byKey:    map[Key]*Resource{},
		byOwner:  map[Owner][]*Resource{},
		byScope:  map[string][]*Resource{},
		neededBy: map[Key][]*Resource{},
		holdings: map[Owner]Holding{},
	}
	resources := snapshot.Resources()
	for i := range resources {
		inv.index(&resources[i])
	}
	for _, holding := range snapshot.Holdings() {
		// Firewalls that are ignored outlast their load balancer, and do not count as one.
		counts := func(r *Resource) bool { return r.Body.Delete().Manual == nil }
		if firewalls != v1.LifecycleIgnore || slices.ContainsFunc(inv.byOwner[holding.Owner], counts) {
			inv.holdings[holding.Owner] = holding
		}
	}
	return inv
}

// Holdings implements Snapshot.
func (inv *inventory) Holdings() []Holding { return slices.Collect(maps.Values(inv.holdings)) }

func (inv *inventory) owners() []Owner {
	return slices.SortedFunc(maps.Keys(inv.holdings), Owner.Compare)
}

func (inv *inventory) index(r *Resource) {
	inv.byKey[r.Key] = r
	switch {
	case r.Shared:
		inv.shared = append(inv.shared, r)
	case !r.foreign():
		inv.byOwner[r.Owner] = append(inv.byOwner[r.Owner], r)
	}
	for _, claim := range r.Claims {
		inv.byScope[claim.Scope] = append(inv.byScope[claim.Scope], r)
	}
	for _, key := range r.Needs {
		inv.neededBy[key] = append(inv.neededBy[key], r)
	}
}

// usedBy lists an owner's live resources, then the shared ones that they need.
func (inv *inventory) usedBy(owner Owner) []*Resource {
	used := slices.Clone(inv.byOwner[owner])
	for i := 0; i < len(used); i++ {
		for _, key := range used[i].Needs {
			if r := inv.byKey[key]; r != nil && r.Shared && !slices.Contains(used, r) {
				used = append(used, r)
			}
		}
	}
	return used
}

// rivals lists the other live resources that hold one of r's claims.
func (inv *inventory) rivals(r *Resource) []*Resource {
	var rivals []*Resource
	for _, claim := range r.Claims {
		for _, holder := range inv.byScope[claim.Scope] {
			if holder.Key != r.Key && slices.ContainsFunc(holder.Claims, claim.overlaps) {
				rivals = append(rivals, holder)
			}
		}
	}
	return rivals
}

func (inv *inventory) values() *Values {
	values := &Values{outputs: make(map[Key]Output, len(inv.byKey))}
	for key, r := range inv.byKey {
		values.outputs[key] = r.Output
	}
	return values
}
