// Package plan turns an observation and some intents into ordered steps. It starts no goroutines, and never writes.
//
// NewGraph runs the stages. sides.go splits each Item by family, and placement.go chooses the addresses. The provider describes
// the resources that they want, diff.go finds the steps, impact.go and approval.go decide whether they may run, and order.go links them.
package plan

import (
	"cmp"
	"errors"
	"strings"
	"time"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/provider/backends"
)

// Graph is a plan in the form that can be executed: steps, each linked to the steps that it waits for.
type Graph struct {
	Planner
	Live  *Inventory
	Items []*Item
	// Nodes is in execution order once the graph is complete.
	Nodes []*Node
	// Steps holds each resource's steps in order.
	Steps  map[model.Key][]*Node
	Wanted map[model.Key]*provider.Resource
	// named holds the addresses that some spec names, which are never released.
	named map[string]bool
}

// Item is one intent's part of a graph.
type Item struct {
	model.Intent
	// Approved, if set, names the unused shared resources that this item may delete.
	Approved *Approval
	// Round is set if the item's steps are about to run.
	Round *Round
	// Denied lists the firewalls that an earlier round had no permission to write.
	Denied []model.Key
	// TakenFrom is the manager that the load balancer is adopted from, if it is. gaps
	// describes the clients that this manager admits and the declaration keeps out.
	TakenFrom model.Manager
	gaps      []provider.Gap
	// FollowsNodes lets the members follow the Nodes even if the rest of the item is
	// refused. HeldBack then holds the refusal.
	FollowsNodes bool
	HeldBack     error

	// RenamedFrom is the name that the load balancer has in the cloud, if the item changes that.
	RenamedFrom model.Owner
	// movedTo is set if the load balancer is another declaration's now. It still has this name in the cloud if moving is set.
	movedTo model.Owner
	moving  bool
	// noIPv6 says why an item that prefers dual stack does without IPv6.
	noIPv6 error

	// Desired is what the Sides want together.
	Desired provider.Desired
	Sides   []*Side
	Nodes   []*Node
	placed
	assessment
	// CheckWatch is set if the health check changes.
	CheckWatch *backends.CheckWatch

	// advice has the warnings, and DriftErr the error, about differences that a lifecycle does not let
	// Ballast correct. Steps that do not depend on those differences still go ahead.
	advice   []string
	DriftErr error
	// withdraws is set on a release that removes Ballast's parts of a load balancer.
	withdraws bool
	// only, if set, limits the item to creating and changing these resources.
	only map[model.Key]bool
}

// assessment is what an item's steps do to its clients.
type assessment struct {
	Impact         model.Impact
	Causes         []model.Cause
	closes, admits []string
	// losing lists the members whose leaving makes the impact Interrupt.
	losing []backends.Member
	// harms lists the load balancers outside the plan that lose members with it.
	harms []model.Owner
}

// Node is a step with its edit and its place in the graph.
type Node struct {
	Step
	Edit     provider.Edit
	body     provider.Body
	Items    []*Item
	WaitsFor []*Node
	// WaitsForAny is satisfied by the first of its steps to succeed.
	WaitsForAny []*Node
	// presumed is the resource's Presumed.
	presumed bool
	// recordsAdoption is set on a step that records an adoption, and unmarks on one that removes that record.
	recordsAdoption, unmarks bool
}

// Late reports whether the step waits for its load balancer's early steps. See provider.Edit.
func (n *Node) Late() bool {
	phase := n.Edit.Phase
	return n.Action == Delete || len(n.Edit.Removes) > 0 || phase == provider.Last || phase == provider.Background && !n.Shared
}

// NewGraph plans all items together. An item that fails gets an Err, and the others are planned
// again without it, since the shared resources depend on which load balancers change.
func (p Planner) NewGraph(live *Inventory, items []*Item) *Graph {
	for {
		g := &Graph{Planner: p, Live: live, Items: items, Steps: map[model.Key][]*Node{}, Wanted: map[model.Key]*provider.Resource{}}
		if g.build() {
			return g
		}
		g.holdBack()
	}
}

// build runs the stages of planning. It stops at the first stage in which an item fails, and reports whether none did.
func (g *Graph) build() bool {
	return g.each((*Item).checkIgnored) &&
		g.holdsApplied() &&
		g.describe() &&
		g.diff() &&
		g.each(g.compareOnly) &&
		g.delegateFirewalls() &&
		g.checkItems() &&
		g.order()
}

// each calls check on every item that has not failed, and reports whether all passed.
func (g *Graph) each(check func(*Item) error) bool {
	ok := true
	for _, item := range g.Items {
		if item.Err == nil {
			item.Err = check(item)
			ok = ok && item.Err == nil
		}
	}
	return ok
}

func (g *Graph) checkItems() bool {
	g.fitWaits()
	return g.each(func(item *Item) error {
		existing := g.Live.Balancers[item.Owner]
		if change := item.Desired.CheckChange; change != nil && len(existing.Ports) > 0 && len(item.Nodes) > 0 && item.only == nil {
			item.CheckWatch = backends.NewCheckWatch(*change, g.Live.Serving(item.Owner).Pool())
		}
		harmToOthers := g.assess(item)
		if err := cmp.Or(g.checkAdoption(item), checkProtection(existing, item), harmToOthers); err != nil || item.Round == nil {
			return err
		}
		return g.checkRound(item)
	})
}

// Failure returns the item's error, or nil if the item is only skipped.
func (item *Item) Failure() error {
	if isSkip(item.Err) {
		return nil
	}
	return item.Err
}

// Unmet says why the load balancer will not be as declared, although its steps go ahead.
func (item *Item) Unmet() error { return errors.Join(item.DriftErr, item.HeldBack) }

// fitWaits adjusts the providers' waits for healthy members. A load balancer with no open port needs
// none, and a health check that changes in the same plan needs time to take effect.
func (g *Graph) fitWaits() {
	waiting := map[model.Owner]time.Duration{}
	for _, item := range g.Items {
		for _, s := range item.Sides {
			if change := s.Desired.CheckChange; item.Err == nil && change != nil {
				waiting[s.Owner] = change.To.Settling
			}
		}
	}
	serves := func(owner model.Owner) bool { return len(g.Live.Sides[owner].Ports) > 0 && !g.Deleting[owner.Base()] }
	for _, n := range g.Nodes {
		n.Edit.Wait = n.Edit.Wait.Fit(serves, waiting)
		var waits []string
		if n.Edit.Wait != nil {
			waits = append(waits, n.Edit.Wait.String())
		}
		if n.Edit.Drain.Waits() {
			waits = append(waits, n.Edit.Drain.String())
			n.Drain = n.Edit.Drain.Time
		}
		n.Wait = strings.Join(waits, ", and then for ")
	}
}

// HandsOver reports whether a step closes ports of an address that its load balancer may be leaving.
func (g *Graph) HandsOver(n *Node) bool {
	live := g.Live.ByKey[n.Key()]
	closes := n.Action == Delete || n.Impact == model.NewAddress
	return closes && !n.Shared && live != nil && len(live.Claims) > 0 && n.Items[0].Spec != nil
}

// Planner is what a plan depends on besides the intents and the observation.
type Planner struct {
	Target model.Target
	// Manager is who the steps would be written as.
	Manager model.Manager
	// Firewalls is the lifecycle of firewalls. It defaults to Sync.
	Firewalls v1.Lifecycle
	// Deleting holds the load balancers that other jobs are deleting. No step waits for their members.
	Deleting map[model.Owner]bool
	// Claimed holds the shared resources that other jobs are about to use. They stay, even with no user.
	Claimed map[model.Key][]model.Owner
}

// NewItem fills in the record to store. A load balancer keeps its manager unless it is adopted.
func (p Planner) NewItem(intent model.Intent, live *Inventory) *Item {
	item := &Item{Intent: intent}
	item.Record = model.Record{Manager: p.Manager, Protect: intent.Spec != nil && intent.Spec.Protect, MinHealthy: intent.Spec.Quorum()}
	existing, exists := live.Balancers[intent.Owner]
	item.Record.Alias, item.Record.Drain = existing.Record.Alias, intent.Spec.Drain()
	if intent.Spec != nil {
		item.Record.Share = intent.Spec.SharedAddress
	}
	switch {
	case !exists:
	case intent.Adopt && (intent.Spec != nil || live.searches[intent.Owner].Found != nil) && !p.Manager.Covers(existing.Record.Manager):
		item.TakenFrom = existing.Record.Manager
	default:
		item.Record.Manager = existing.Record.Manager
	}
	item.applyMove(live)
	item.applySearch(live.searches[intent.Owner])
	if intent.Release {
		p.prepareRelease(item, live)
	}
	return item
}
