package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
)

// A release sets the manager to none. An adopted load balancer also goes back to its upstream controller, in two
// releases. The first leaves it under the names that the controller looks for, and keeps Ballast's firewalls in
// force. The second, once the controller has made its own again, removes everything of Ballast's.

// ErrCannotRecord is the error of a release that has no resource left to store it in.
var ErrCannotRecord = errors.New("it is incomplete, and has nothing that could record a release; apply or destroy it")

// prepareRelease has an adopted load balancer described by its spec, so that it is left as the upstream controller would build it.
func (p Planner) prepareRelease(item *Item, live *Inventory) {
	way, released := live.WayBack(item.Owner), item.Record.Manager == model.NoManager
	if existing, exists := live.Balancers[item.Owner]; exists && !existing.Adopted && !released && item.Owner.Kind == model.ServiceKind {
		item.Warnings = append(slices.Clip(item.Warnings),
			"Ballast built it, so the cloud's own controller cannot take it over, and would build a second one on another address")
	}
	if released && item.Adopt && !p.Manager.IsController() {
		item.Warnings = append(slices.Clip(item.Warnings), "it is not adopted while it has the annotation ballast.dev/release")
	}
	if way.Controller == "" || item.AsItIs || item.Err != nil || !released && !p.Manager.Covers(item.Record.Manager) {
		return
	}
	switch {
	case way.Caveat != "":
		item.Warnings = append(slices.Clip(item.Warnings), way.Caveat)
	case item.Record.Alias.Serial > 0 && !way.Resumed && !way.Abandoned:
		item.Warnings = append(slices.Clip(item.Warnings), fmt.Sprintf("it has been renamed, and %s finds a load balancer by the UID of the "+
			"Service that it was built for, so it would build a second one on another address", way.Controller))
	case item.Return != nil && (way.Misfit != "" || !released):
		item.Spec = item.Return
		item.HandsBack = true
		item.Record.Share, item.Record.Drain = item.Return.SharedAddress, item.Return.Drain()
	case way.Misfit != "":
		item.Err = fmt.Errorf("%s could not take it back: %s; to have that mended, release it by "+
			`applying a valid Service with the annotation ballast.dev/release: "true"`, way.Controller, way.Misfit)
	case released && !way.Resumed && !way.Abandoned && !p.Manager.IsController():
		item.Warnings = append(slices.Clip(item.Warnings),
			fmt.Sprintf("Ballast's firewalls stay in force until %s has made its own; release it again then", way.Controller))
	default:
		item.withdraws = released && way.Resumed
	}
}

// release adds the steps that give a load balancer up, and leave it serving.
func (g *Graph) release(item *Item) error {
	existing, exists := g.Live.Balancers[item.Owner]
	if item.HandsBack {
		g.dropUnwanted(item)
		for i := range item.Desired.Resources {
			r := &item.Desired.Resources[i]
			g.recordRelease(item, r, item.recordOf(r.Owner), provider.Last)
		}
		return nil
	}
	for _, r := range g.Live.ByOwner[item.Owner] {
		g.recordRelease(item, r, g.Live.Sides[r.Owner].Record, provider.Record)
	}
	if exists && existing.Record.Manager != model.NoManager && len(item.Nodes) == 0 {
		return ErrCannotRecord
	}
	// The rounds of a first release never go on to the second.
	item.withdraws = item.withdraws && (item.Approved == nil || item.Approved.withdraws)
	if item.withdraws {
		g.withdrawFrom(item, g.Live.WayBack(item.Owner))
	}
	return nil
}

// recordRelease adds the steps that store the record of a release in a resource.
func (g *Graph) recordRelease(item *Item, r *provider.Resource, record model.Record, phase provider.Phase) {
	if r.Temporary || r.Shared {
		return
	}
	record.Manager = model.NoManager
	for _, edit := range rewrite(r, record) {
		edit.Name, edit.Phase = "release", phase
		g.add(r, Update, edit, item).Reason = "the load balancer is released, and goes on serving"
	}
}

// rewrite returns the edits that store a record in a resource, if the resource holds one.
func rewrite(r *provider.Resource, record model.Record) []provider.Edit {
	if holder, ok := r.Body.(provider.RecordHolder); ok {
		return holder.Rewrite(record)
	}
	return nil
}

// withdrawFrom removes Ballast's parts of a load balancer that the upstream controller serves again. The marks go last,
// so that a later run can finish. They stay while a firewall of Ballast's is left to its owner.
func (g *Graph) withdrawFrom(item *Item, way provider.WayBack) {
	isFirewall := func(r provider.Resource) bool { return r.Firewall }
	waitsForOwner := !model.Writes(g.Firewalls) && slices.ContainsFunc(way.Spare, isFirewall)
	reason := string(way.Controller) + " serves the load balancer again"
	for _, r := range way.Spare {
		if r.Firewall || !waitsForOwner {
			g.addDeletion(&r, item).Reason = reason
		}
	}
	if waitsForOwner {
		return
	}
	for _, key := range slices.SortedFunc(maps.Keys(way.Unmark), model.Key.Compare) {
		edit := way.Unmark[key]
		edit.Phase, edit.Reason = provider.Last, reason
		g.add(g.Live.ByKey[key], Update, edit, item).unmarks = true
	}
}

// unmarksLast makes each step that removes a mark wait for the item's steps before it, in place of its resource's usual order.
func (g *Graph) unmarksLast(item *Item) {
	for i, n := range item.Nodes {
		if n.unmarks {
			n.waitFor(item.Nodes[:i]...)
			g.Steps[n.Key()] = slices.DeleteFunc(g.Steps[n.Key()], func(other *Node) bool { return other == n })
		}
	}
}
