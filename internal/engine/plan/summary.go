package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
)

// Outcome describes an item as a plan shows it.
func (g *Graph) Outcome(item *Item) Outcome {
	existing, exists := g.Live.Balancers[item.Owner]
	lb := Outcome{
		Owner:      item.Owner,
		Endpoint:   existing.Endpoint,
		Current:    existing.Endpoint,
		Action:     NoAction,
		Released:   item.Release && item.Err == nil && exists,
		Warnings:   slices.Concat(item.Warnings, item.Desired.Warnings.Texts(), item.advice),
		MissingVMs: item.Desired.Warnings.VMs(),
		Err:        errors.Join(item.Failure(), item.Unmet()),
		Intent:     item.Intent,
		Advice:     item.advice,
		MovedTo:    item.movedTo,
		SharedWith: item.sharedWith,
		Retained:   item.retained,
		MovesWith:  item.movesWith,
	}
	lb.Intent.Joins, lb.Intent.Passes, lb.Intent.Keeps = item.joins, item.passes, item.keeps
	// The item may only have been skipped in this graph, and its job must plan it afresh.
	lb.Intent.Err = item.Failure()
	if item.HandsBack {
		lb.Intent.Spec, lb.Intent.HandsBack = nil, false
	}
	if item.Err != nil || item.Spec == nil || item.MembersOnly {
		lb.Resources = References(g.Live.UsedBy(item.Owner))
	} else {
		lb.Endpoint = item.Desired.Known()
		lb.Resources = g.finalResources(item)
	}
	if len(item.Nodes) == 0 {
		return lb
	}
	lb.Impact = item.Impact
	lb.Causes = item.Causes
	lb.Harms = item.harms
	lb.Closes = item.closes
	lb.Admits = item.admits
	lb.AdoptedFrom = string(item.TakenFrom)
	if item.renames() {
		lb.MovedFrom = item.RenamedFrom
	}
	switch {
	case item.Deletes():
		lb.Action = Delete
	case exists:
		lb.Action = Update
	default:
		lb.Action = Create
	}
	return lb
}

func (g *Graph) finalResources(item *Item) []model.ResourceRef {
	var refs []model.ResourceRef
	for _, r := range item.Desired.Resources {
		if r.Temporary {
			continue
		}
		ref := model.ResourceRef{Kind: r.Kind, Name: r.Name}
		if live := g.Live.ByKey[r.Key]; live != nil {
			ref.ID = live.ID
		}
		refs = append(refs, ref)
	}
	return refs
}

// References names resources as users see them.
func References(resources []*provider.Resource) []model.ResourceRef {
	refs := make([]model.ResourceRef, len(resources))
	for i, r := range resources {
		refs[i] = model.ResourceRef{Kind: r.Kind, Name: r.Name, ID: r.ID}
	}
	return refs
}

// Plan returns the graph as users review it.
func (g *Graph) Plan() *Plan {
	plan := &Plan{Target: g.Target, Live: g.Live}
	for _, item := range g.Items {
		lb := g.Outcome(item)
		lb.Approved = g.ApprovalOf(item)
		lb.Remains = g.Remains(item)
		lb.ManagerErr = g.checkManager(item)
		if lb.ManagerErr != nil {
			lb.Warnings = append(lb.Warnings, lb.ManagerErr.Error())
		}
		for _, op := range g.RunningOperations(item) {
			lb.OperationsRunning = true
			lb.Warnings = append(lb.Warnings, fmt.Sprintf("operation %s on %s is still running, so these steps may change", op.ID, op.Key))
		}
		plan.Add(lb)
	}
	for _, n := range g.Nodes {
		plan.Steps = append(plan.Steps, n.Step)
	}
	plan.Digest = g.digest(plan.Target)
	return plan
}
