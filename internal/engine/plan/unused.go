package plan

import (
	"slices"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
)

// dropUnusedShared deletes each shared resource that will have no user left.
func (g *Graph) dropUnusedShared() {
	var lastUsers map[model.Key][]*Item
	for _, r := range g.Live.shared {
		if g.stays(r, map[model.Key]bool{}) {
			continue
		}
		if lastUsers == nil {
			lastUsers = g.usersOfShared()
		}
		users, reason := lastUsers[r.Key], "no load balancer uses it any more"
		switch {
		case r.Title.Retained:
			users, reason = g.freeing(r), "its retained address is released"
		case len(users) == 0:
			users = g.deleters(r.Key)
		}
		if len(users) > 0 {
			g.addDeletion(r, users...).Reason = reason
		}
	}
}

// stays reports whether a live resource is still needed once the graph is applied.
func (g *Graph) stays(r *provider.Resource, seen map[model.Key]bool) bool {
	seen[r.Key] = true
	if len(g.Claimed[r.Key]) > 0 || r.Title.Retained && len(g.freeing(r)) == 0 || !r.Title.IsZero() && g.named[r.Address()] {
		return true
	}
	return g.Wanted[r.Key] != nil || slices.ContainsFunc(g.Live.NeededBy[r.Key], func(user *provider.Resource) bool {
		if wanted := g.Wanted[user.Key]; wanted != nil {
			return !wanted.Temporary && slices.Contains(wanted.Needs, r.Key)
		}
		if user.Shared {
			return !seen[user.Key] && g.stays(user, seen)
		}
		return g.Deletion(user.Key) == nil
	})
}

// Claims lists the shared resources that an item's steps are going to use.
func (g *Graph) Claims(item *Item) []model.Key {
	if item.Err != nil || len(item.Nodes) == 0 {
		return nil
	}
	shared := lists.Filter(item.Desired.Resources, func(r provider.Resource) bool { return r.Shared && !r.Temporary })
	return lists.Map(shared, func(r provider.Resource) model.Key { return r.Key })
}

// freeing returns the items that release a retained address.
func (g *Graph) freeing(r *provider.Resource) []*Item {
	return lists.Filter(g.Items, func(item *Item) bool { return item.Err == nil && slices.Contains(item.frees, r.Address()) })
}

func (g *Graph) usersOfShared() map[model.Key][]*Item {
	users := map[model.Key][]*Item{}
	for _, item := range g.Items {
		for _, r := range g.Live.UsedBy(item.Owner) {
			if r.Shared && item.Err == nil {
				users[r.Key] = append(users[r.Key], item)
			}
		}
	}
	return users
}

// deleters chooses the items that delete a shared resource that already has no user. They are the items that
// used it when their plans were approved, or else the clean-up item with the zero owner.
func (g *Graph) deleters(key model.Key) []*Item {
	var former, general []*Item
	for _, item := range g.Items {
		switch {
		case item.Err != nil:
		case item.Approved != nil && item.Approved.removals[removal{key: key}]:
			former = append(former, item)
		case item.Approved == nil && item.Owner.IsZero():
			general = append(general, item)
		}
	}
	if len(former) > 0 {
		return former
	}
	return general
}
