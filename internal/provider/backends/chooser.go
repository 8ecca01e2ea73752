package backends

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
)

// Chooser turns a spec's backends into one cloud's VMs.
type Chooser[VM any] struct {
	Intent model.Intent
	// Place says where VMs are looked for, as in "network default".
	Place    string
	Warnings *model.Warnings
	Matching func(selector map[string]string) []VM
	// Named returns nil if there is no such VM, and an error if there are several.
	Named  func(reference string) (*VM, error)
	Member func(VM) Member

	missing []string
	// emptied is set if VMs were found, and backends.exclude names them all.
	emptied bool
}

// Find returns the VMs that the spec selects or names, and does not exclude. It warns of named VMs that do not exist.
func (c *Chooser[VM]) Find() ([]VM, error) {
	for i, reference := range c.Intent.Spec.Backends.Exclude {
		switch vm, err := c.Named(reference); {
		case err != nil:
			return nil, &model.FieldError{Field: fmt.Sprintf("spec.backends.exclude[%d]", i), Message: err.Error()}
		case vm == nil:
			c.Warnings.Addf("backends.exclude names %q, and no such VM exists in %s", reference, c.Place)
		}
	}
	chosen, err := c.chosen()
	found := c.withoutExcluded(chosen)
	c.emptied = len(chosen) > 0 && len(found) == 0
	return found, err
}

func (c *Chooser[VM]) withoutExcluded(vms []VM) []VM {
	takenOut := c.identify(c.Intent.Spec.Backends.Exclude)
	if len(takenOut) == 0 {
		return vms
	}
	return lists.Filter(vms, func(vm VM) bool { return !takenOut[c.Member(vm).ID] })
}

func (c *Chooser[VM]) chosen() ([]VM, error) {
	backends := c.Intent.Spec.Backends
	if backends.Selector != nil {
		return c.Matching(backends.Selector), nil
	}
	var found []VM
	for i, reference := range backends.Instances {
		switch vm, err := c.Named(reference); {
		case err != nil:
			return nil, &model.FieldError{Field: fmt.Sprintf("spec.backends.instances[%d]", i), Message: err.Error()}
		case vm == nil:
			c.missing = append(c.missing, reference)
		default:
			found = append(found, *vm)
		}
	}
	if len(c.missing) > 0 {
		c.Warnings.AddAbout(c.missing, "no VM %s exists in %s", lists.Abridge(c.missing, 5), c.Place)
	}
	return found, nil
}

// Selects reports whether a VM's labels have all of a selector's keys and values.
func Selects(selector, labels map[string]string) bool {
	for key, want := range selector {
		if value, labelled := labels[key]; !labelled || value != want {
			return false
		}
	}
	return true
}

// DeclaresNone reports whether the spec asks for no backends at all.
func (c *Chooser[VM]) DeclaresNone() bool {
	instances := c.Intent.Spec.Backends.Instances
	return instances != nil && len(instances) == 0 || c.emptied
}

// OrCurrent returns the VMs that were found, plus the current members whose removal is held back. If no VM was found,
// it keeps all current members, since that is far more often a mistake than a wish for an outage.
func (c *Chooser[VM]) OrCurrent(found []VM, current func() []VM) []VM {
	switch {
	case len(found) > 0 && len(c.Intent.Kept) > 0:
		return append(found, lists.Filter(current(), func(vm VM) bool { return c.Intent.Kept[c.Member(vm).ID] })...)
	case len(found) > 0:
		return found
	case c.emptied:
		c.Warnings.Addf("backends.exclude names all of its VMs, so nothing answers on its ports")
		return nil
	case c.DeclaresNone():
		c.Warnings.Addf("instances is empty, so nothing answers on its ports")
		return nil
	}
	kept := c.withoutExcluded(current())
	cause := "no VM was found for it"
	outcome := "it has no backends"
	if selector := c.Intent.Spec.Backends.Selector; selector != nil {
		cause = describeSelector(selector) + " matches no VM"
	}
	if len(kept) > 0 {
		outcome = "it keeps the backends it has"
	}
	c.Warnings.Addf("%s in %s, so %s", cause, c.Place, outcome)
	return kept
}

// describeSelector quotes the values, so that an empty or mistyped one shows.
func describeSelector(selector map[string]string) string {
	words := []string{"the selector"}
	for _, key := range slices.Sorted(maps.Keys(selector)) {
		words = append(words, fmt.Sprintf("%s=%q", key, selector[key]))
	}
	return strings.Join(words, " ")
}

// Lineup describes the VMs that were chosen in the end.
func (c *Chooser[VM]) Lineup(chosen []VM) *Lineup {
	spec := c.Intent.Spec
	l := &Lineup{
		Members: lists.Map(chosen, c.Member), owner: c.Intent.Owner, spec: spec,
		departing: c.identify(spec.Nodes.Departing), excluded: c.identify(spec.Nodes.Excluded),
		takenOut: c.identify(slices.Concat(spec.Backends.Exclude, spec.Nodes.Tainted)),
	}
	if !l.Implied() {
		l.missing = lists.Set(c.missing)
	}
	return l
}

func (c *Chooser[VM]) identify(references []string) map[string]bool {
	ids := map[string]bool{}
	for _, reference := range references {
		if vm, err := c.Named(reference); err == nil && vm != nil {
			ids[c.Member(*vm).ID] = true
		}
	}
	return ids
}
