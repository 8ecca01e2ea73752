package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
)

// diff finds the steps that turn the live resources into the wanted ones.
func (g *Graph) diff() bool {
	claimed := map[string][]ownedClaim{}
	ok := g.each(func(item *Item) error {
		for i := range item.Desired.Resources {
			r := &item.Desired.Resources[i]
			if err := g.checkOwnership(item, r); err != nil {
				return err
			}
			if err := g.checkUnclaimed(claimed, item, r); err != nil {
				return err
			}
			g.want(item, r)
		}
		if item.Release {
			return g.release(item)
		}
		if item.only == nil && !item.MembersOnly {
			g.dropUnwanted(item)
		}
		return nil
	})
	if !ok {
		return false
	}
	g.dropUnusedShared()
	return g.each(g.checkFreed) && g.each(g.checkRivalsLeave)
}

func (g *Graph) checkOwnership(item *Item, r *provider.Resource) error {
	live := g.Live.ByKey[r.Key]
	switch {
	case live == nil, live.Owner.Base() == item.Owner, live.Shared && r.Shared, live.IsForeign() && g.madeByOwner(live):
		return nil
	case !live.Title.IsZero() && slices.Contains(item.uses, live.Address()):
		return nil
	case live.Shared:
		return fmt.Errorf("%s is %s", r.Key, cmp.Or(live.Title.String(), "shared"))
	case live.IsForeign():
		return fmt.Errorf("%s exists without this load balancer's mark, so it is left alone; delete it or choose another name", r.Key)
	default:
		return fmt.Errorf("%s belongs to %s", r.Key, live.Owner)
	}
}

type ownedClaim struct {
	provider.Claim
	owner model.Owner
	// held is set if the live resource has the claim already.
	held bool
}

// checkUnclaimed refuses a claim that another item makes too, unless the cloud already lets both hold it.
func (g *Graph) checkUnclaimed(claimed map[string][]ownedClaim, item *Item, r *provider.Resource) error {
	live := g.Live.ByKey[r.Key]
	for _, claim := range r.Claims {
		held := live != nil && slices.Contains(live.Claims, claim)
		for _, other := range claimed[claim.Scope] {
			if other.owner != item.Owner && other.Overlaps(claim) && (!held || !other.held) {
				return fmt.Errorf("%s also wants %s %d", other.owner, claim.Scope, max(claim.From, other.From))
			}
		}
		claimed[claim.Scope] = append(claimed[claim.Scope], ownedClaim{claim, item.Owner, held})
	}
	return nil
}

// want adds the steps for one wanted resource.
func (g *Graph) want(item *Item, r *provider.Resource) {
	if first := g.Wanted[r.Key]; first != nil {
		first.Needs = append(slices.Clip(first.Needs), r.Needs...)
		first.NeedsAny = append(slices.Clip(first.NeedsAny), r.NeedsAny...)
		for _, n := range g.Steps[r.Key] {
			n.serve(item)
		}
		return
	}
	g.Wanted[r.Key] = r
	if live := g.Live.ByKey[r.Key]; live != nil {
		g.addUpdates(item, r, r.Body.Update(live.Body))
	} else {
		edits := r.Body.Create()
		n := g.add(r, Create, edits[0], item)
		n.Reason = cmp.Or(r.Reason, n.Reason, g.whyMissing(item))
		n.Impact = r.Impact
		g.addUpdates(item, r, edits[1:])
	}
	if r.Temporary {
		n := g.addDeletion(r, item)
		n.Reason = cmp.Or(n.Reason, "no longer needed")
	}
}

func (g *Graph) whyMissing(item *Item) string {
	if _, exists := g.Live.Balancers[item.Owner]; exists {
		return "the load balancer needs it, and it does not exist"
	}
	return "new load balancer"
}

func (g *Graph) addUpdates(item *Item, r *provider.Resource, edits []provider.Edit) {
	for _, edit := range edits {
		n := g.add(r, Update, edit, item)
		n.Reason = cmp.Or(n.Reason, "differs from the declaration")
	}
}

func (g *Graph) dropUnwanted(item *Item) {
	for _, r := range g.Live.ByOwner[item.Owner] {
		if g.Wanted[r.Key] != nil || g.passesOn(r) {
			continue
		}
		if item.TakenFrom != "" || item.renames() {
			for _, edit := range rewrite(r, item.recordOf(r.Owner)) {
				g.add(r, Update, edit, item).Reason = ""
			}
		}
		n := g.addDeletion(r, item)
		if s := item.side(r.Owner); len(r.Claims) > 0 && s != nil && s.Desired.BeforeHandover != nil {
			n.Edit.Wait = s.Desired.BeforeHandover
		}
		switch {
		case item.Pruned:
			n.Reason, n.Impact = "the load balancer is not in the input", model.Interrupt
		case item.Deletes():
			n.Reason = "the load balancer is being destroyed"
		default:
			n.Reason = cmp.Or(n.Reason, "no longer needed")
		}
	}
}

// passesOn reports whether a resource holds an address that another item wants. That item may not have been compared yet.
func (g *Graph) passesOn(r *provider.Resource) bool {
	isIt := func(wanted provider.Resource) bool { return wanted.Key == r.Key }
	return !r.Title.IsZero() && slices.ContainsFunc(g.Items, func(item *Item) bool {
		return item.Err == nil && slices.Contains(item.uses, r.Address()) && slices.ContainsFunc(item.Desired.Resources, isIt)
	})
}

// checkRivalsLeave refuses to create a resource if another holds its claims and is not being deleted.
func (g *Graph) checkRivalsLeave(item *Item) error {
	for _, n := range item.Nodes {
		if n.Action != Create && !n.Edit.Recreates {
			continue
		}
		for _, rival := range g.Live.rivals(g.Wanted[n.Key()]) {
			deletion := g.Deletion(rival.Key)
			switch {
			case deletion != nil:
				// The new resource waits for this deletion, so the deletion cannot wait for it to turn healthy.
				deletion.Impact = max(deletion.Impact, n.Impact)
				deletion.Edit.Wait = nil
			case rival.IsForeign():
				return fmt.Errorf("%s cannot be created: %s, which is not ours, holds its place", n.Key(), rival.Key)
			default:
				return fmt.Errorf("%s cannot be created: %s of %s holds its place", n.Key(), rival.Key, rival.Owner)
			}
		}
	}
	return nil
}

// Deletion returns the step that deletes a resource, or nil.
func (g *Graph) Deletion(key model.Key) *Node {
	if steps := g.Steps[key]; len(steps) > 0 && steps[len(steps)-1].Action == Delete {
		return steps[len(steps)-1]
	}
	return nil
}

// addDeletion adds the steps that empty a resource and delete it, and returns the last.
func (g *Graph) addDeletion(r *provider.Resource, items ...*Item) *Node {
	edits := r.Body.Delete()
	last := len(edits) - 1
	for _, edit := range edits[:last] {
		g.add(r, Update, edit, items...)
	}
	return g.add(r, Delete, edits[last], items...)
}

func (g *Graph) add(r *provider.Resource, action Action, edit provider.Edit, items ...*Item) *Node {
	n := &Node{Edit: edit, body: r.Body, presumed: r.Presumed, Step: Step{
		Action: action, Kind: r.Kind, Name: r.Name, Shared: r.Shared,
		Reason: edit.Reason, Changes: edit.Changes, Impact: edit.Impact, edit: edit.Name,
	}}
	for _, item := range items {
		n.serve(item)
	}
	g.Nodes = append(g.Nodes, n)
	g.Steps[r.Key] = append(g.Steps[r.Key], n)
	return n
}

func (n *Node) serve(item *Item) {
	n.Items = append(n.Items, item)
	item.Nodes = append(item.Nodes, n)
	if !item.Owner.IsZero() {
		n.Owners = append(n.Owners, item.Owner)
	}
}
