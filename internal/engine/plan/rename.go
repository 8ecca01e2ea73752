package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
)

// move is the result of looking for the load balancer that an intent names in MovedFrom.
type move struct {
	from    model.Owner
	err     error
	warning string
}

// renamed returns a view in which the intents have the load balancers that they take over, and the moves by the new names.
func (inv *Inventory) renamed(intents []model.Intent) (*Inventory, map[model.Owner]move) {
	moves, takers := map[model.Owner]move{}, map[model.Owner]model.Owner{}
	for _, intent := range intents {
		_, exists := inv.Balancers[intent.Owner]
		if exists || intent.MovedFrom.IsZero() || intent.Spec == nil || intent.Err != nil || inv.hasMoved(intent) {
			continue
		}
		m := inv.findMove(intent, intents)
		if rival, taken := takers[m.from]; taken && !m.from.IsZero() {
			m = move{err: fmt.Errorf("both %s and %s name %s in ballast.dev/movedFrom; only one can take it over", rival, intent.Owner, m.from)}
			moves[rival] = m
		}
		takers[m.from], moves[intent.Owner] = intent.Owner, m
	}
	names := map[model.Owner]model.Owner{}
	for owner, m := range moves {
		if !m.from.IsZero() {
			names[owner] = m.from
		}
	}
	if len(names) == 0 {
		return inv, moves
	}
	return NewInventory(inv.Snapshot.(provider.Renamer).Rename(names), inv.firewalls), moves
}

// WithRenames returns a view in which the intents already own the load balancers that they rename.
func (inv *Inventory) WithRenames(intents []model.Intent) *Inventory {
	renamed, moves := inv.renamed(intents)
	view := *renamed
	view.moves, view.Observed = moves, inv.Observed
	return &view
}

func (inv *Inventory) findMove(intent model.Intent, all []model.Intent) move {
	found := lists.Filter(intent.MovedFrom.Candidates(), func(old model.Owner) bool { return len(inv.SidesOf(old)) > 0 })
	_, canRename := inv.Snapshot.(provider.Renamer)
	switch {
	case len(found) == 0 && len(inv.book.retained[nameOf(intent.MovedFrom)]) > 0:
		return move{}
	case len(found) == 0:
		return move{warning: fmt.Sprintf("ballast.dev/movedFrom names %s/%s, which has no load balancer, so this one is new",
			intent.MovedFrom.Namespace, intent.MovedFrom.Name)}
	case len(found) > 1:
		return move{err: fmt.Errorf("ballast.dev/movedFrom could mean %s or %s; write Service/%[3]s or LoadBalancer/%[3]s",
			found[0], found[1], found[0].Name)}
	case !canRename:
		return move{err: errors.New("ballast.dev/movedFrom is not supported on this cloud")}
	case slices.ContainsFunc(all, func(old model.Intent) bool { return old.Owner == found[0] && old.Successor.IsZero() && !old.Deletes() }):
		return move{err: StillDeclaredError(found[0])}
	}
	return move{from: found[0]}
}

// StillDeclaredError refuses to rename a load balancer whose old name is in the same input.
func StillDeclaredError(old model.Owner) error {
	return fmt.Errorf("ballast.dev/movedFrom names %s, which is still in the input; "+
		"take that out to rename it, or remove the annotation to have both", old)
}

// hasMoved reports whether an intent's load balancer has been renamed to its Successor. A
// declaration that has never had a load balancer only uses the name again.
func (inv *Inventory) hasMoved(intent model.Intent) bool {
	_, exists := inv.Balancers[intent.Owner]
	return !exists && inv.Balancers[intent.Successor].Record.Alias.Serial > 0 && (intent.Published != "" || intent.Spec == nil)
}

// applyMove prepares both ends of a rename: the new name stores its alias, and the old name is left alone.
func (item *Item) applyMove(live *Inventory) {
	m := live.moves[item.Owner]
	item.Err = cmp.Or(item.Err, m.err)
	if m.warning != "" {
		item.Warnings = append(slices.Clip(item.Warnings), m.warning)
	}
	if !m.from.IsZero() {
		item.RenamedFrom = m.from
		item.Record.Alias = model.Alias{Kind: item.Owner.Kind, Name: item.Owner.Name, Serial: item.Record.Alias.Serial + 1}
	}
	if item.Successor.IsZero() {
		return
	}
	_, exists := live.Balancers[item.Owner]
	_, succeeded := live.Balancers[item.Successor]
	switch moving := live.moves[item.Successor].from == item.Owner; {
	case moving, live.hasMoved(item.Intent):
		item.movedTo, item.moving, item.Err = item.Successor, moving, ErrSkipped
	case exists && !succeeded && item.Deletes():
		item.Err = fmt.Errorf("%s names it in ballast.dev/movedFrom, so it stays until that has taken it over", item.Successor)
	}
}

// renames reports whether the item's steps give the load balancer a new name.
func (item *Item) renames() bool { return !item.RenamedFrom.IsZero() && !item.MembersOnly }
