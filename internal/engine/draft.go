package engine

import (
	"cmp"
	"errors"
	"slices"

	v1 "github.com/ballast/ballast/api/v1"
)

// draft is a plan in the form that can be executed.
type draft struct {
	live *inventory
	// firewalls is the lifecycle of the edits that have a Manual.
	firewalls v1.Lifecycle
	entries   []*entry
	// nodes is in execution order once the draft is complete.
	nodes []*node
	// chains holds each resource's nodes in order.
	chains map[Key][]*node
	wanted map[Key]*Resource
}

// entry is one intent's part of a draft.
type entry struct {
	Intent
	// limit is what was approved for the intent, or nil.
	limit *limit
	// vet, if set, can refuse the entry once its steps are known.
	vet func(*draft, *entry) error
	// denied lists the firewalls that an earlier round had no permission to write.
	denied []Key
	// takenFrom is the manager that the load balancer is adopted from, if it is.
	// narrows is set if that one serves clients whom the declaration keeps out.
	takenFrom Manager
	narrows   bool

	design Design
	nodes  []*node
	impact Impact

	// advice and complaint are the warnings and the error that a lifecycle makes
	// of differences. Steps that do not depend on those still go ahead.
	advice    []string
	complaint error
	// only, if set, limits the entry to creating and changing these resources.
	only map[Key]bool
}

// node is a step with its edit and its place in the graph.
type node struct {
	Step
	Edit    Edit
	entries []*entry
	after   []*node
	// afterOneOf is satisfied by the first of its steps to succeed.
	afterOneOf []*node
	// leads is set on a step that records an adoption.
	leads bool
}

func (n *node) late() bool { return n.Action == Delete || n.Edit.Late || len(n.Edit.Removes) > 0 }

// newDraft plans all entries together. An entry that fails gets an Err, and the
// others are described again without it, since shared resources depend on
// which load balancers change.
func newDraft(live *inventory, firewalls v1.Lifecycle, entries []*entry) *draft {
	for {
		d := &draft{live: live, firewalls: firewalls, entries: entries, chains: map[Key][]*node{}, wanted: map[Key]*Resource{}}
		if d.each((*entry).checkIgnored) && d.describe() && d.diff() && d.each(d.compareOnly) && d.delegateFirewalls() && d.vet() && d.order() {
			return d
		}
	}
}

// each calls check on every entry that has not failed, and reports whether all passed.
func (d *draft) each(check func(*entry) error) bool {
	ok := true
	for _, e := range d.entries {
		if e.Err == nil {
			e.Err = check(e)
			ok = ok && e.Err == nil
		}
	}
	return ok
}

func (d *draft) describe() bool {
	var intents []Intent
	var described []*entry
	for _, e := range d.entries {
		if e.nodes = nil; e.Err == nil && e.only == nil {
			e.advice, e.complaint = nil, nil
		}
		if !e.Owner.IsZero() && !e.Release {
			intents, described = append(intents, e.Intent), append(described, e)
		}
	}
	for i, design := range d.live.Describe(intents) {
		e := described[i]
		if e.only != nil {
			design.Resources = slices.DeleteFunc(design.Resources, func(r Resource) bool { return !e.only[r.Key] })
		}
		if e.Err == nil {
			e.design = design
		}
	}
	return d.each(func(e *entry) error { return e.design.Err })
}

func (d *draft) vet() bool {
	return d.each(func(e *entry) error {
		e.impact = NoImpact
		for _, n := range e.nodes {
			e.impact = max(e.impact, n.Impact, e.design.Impact)
		}
		if err := cmp.Or(d.vetAdoption(e), checkProtection(d.live.holdings[e.Owner], e)); err != nil || e.vet == nil {
			return err
		}
		return e.vet(d, e)
	})
}

// unfinished lists the running operations that could make an entry's steps wrong.
func (d *draft) unfinished(e *entry) []Operation {
	var operations []Operation
	if !e.Owner.IsZero() {
		operations = slices.Clone(d.live.Unfinished(e.Owner))
	}
	for _, op := range d.live.Unfinished(Owner{}) {
		if op.Shared && (e.Owner.IsZero() || d.involves(e, op.Key)) {
			operations = append(operations, op)
		}
	}
	return operations
}

func (d *draft) involves(e *entry, key Key) bool {
	return slices.ContainsFunc(e.design.Resources, func(r Resource) bool { return r.Key == key }) ||
		slices.ContainsFunc(d.live.usedBy(e.Owner), func(r *Resource) bool { return r.Key == key })
}

// failure is the entry's error, unless it is only being left alone.
func (e *entry) failure() error {
	if errors.Is(e.Err, errHandsOff) {
		return nil
	}
	return e.Err
}

// summary describes an entry as a plan shows it.
func (d *draft) summary(e *entry) LoadBalancer {
	holding, exists := d.live.holdings[e.Owner]
	lb := LoadBalancer{
		Owner:    e.Owner,
		Address:  holding.Address,
		Action:   NoAction,
		Released: e.Release && e.Err == nil && exists,
		Warnings: slices.Concat(e.Warnings, e.design.Warnings, e.advice),
		Err:      errors.Join(e.failure(), e.complaint),
		intent:   e.Intent,
		advice:   e.advice,
	}
	// The entry may have been taken out of this draft, and a job starts afresh.
	if lb.intent.Err = e.failure(); e.Err != nil || e.Spec == nil {
		lb.Resources = references(d.live.usedBy(e.Owner))
	} else {
		lb.Address, lb.Resources = e.design.Address.Known, d.finalResources(e)
	}
	if len(e.nodes) == 0 {
		return lb
	}
	lb.Impact, lb.AdoptedFrom = e.impact, string(e.takenFrom)
	switch {
	case e.Deletes():
		lb.Action = Delete
	case exists:
		lb.Action = Update
	default:
		lb.Action = Create
	}
	return lb
}

func (d *draft) finalResources(e *entry) []ResourceRef {
	var refs []ResourceRef
	for _, r := range e.design.Resources {
		if r.Passing {
			continue
		}
		ref := ResourceRef{Kind: r.Kind, Name: r.Name}
		if live := d.live.byKey[r.Key]; live != nil {
			ref.ID = live.ID
		}
		refs = append(refs, ref)
	}
	return refs
}

func references(resources []*Resource) []ResourceRef {
	refs := make([]ResourceRef, len(resources))
	for i, r := range resources {
		refs[i] = ResourceRef{Kind: r.Kind, Name: r.Name, ID: r.ID}
	}
	return refs
}

func checkProtection(holding Holding, e *entry) error {
	switch {
	case e.Protect != nil:
		return e.checkDeclaredProtection()
	case holding.Record.Protect && e.Deletes():
		return errors.New("it is protected from deletion; apply it with protect off first")
	case holding.Record.Protect && e.impact != NoImpact:
		return errors.New("it is protected from a change whose impact is " + e.impact.String() +
			"; apply it with protect off and nothing else changed first")
	}
	return nil
}
