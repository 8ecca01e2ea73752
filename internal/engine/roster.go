package engine

import (
	"fmt"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/lists"
)

// Emptied is the warning for a load balancer that is declared to have no backends.
const Emptied = "instances is empty, so nothing answers on its ports"

// Roster turns a spec's backends into one cloud's VMs.
type Roster[VM any] struct {
	Backends v1.Backends
	// Place says where VMs are looked for, as in "network default".
	Place    string
	Warnings *Warnings
	Matching func(selector map[string]string) []VM
	// Named returns nil if there is no such VM, and an error if there are several.
	Named func(reference string) (*VM, error)
}

// Find warns of the named VMs that do not exist.
func (r Roster[VM]) Find() ([]VM, error) {
	if r.Backends.Selector != nil {
		return r.Matching(r.Backends.Selector), nil
	}
	var found []VM
	var missing []string
	for i, reference := range r.Backends.Instances {
		switch vm, err := r.Named(reference); {
		case err != nil:
			return nil, &FieldError{Field: fmt.Sprintf("spec.backends.instances[%d]", i), Message: err.Error()}
		case vm == nil:
			missing = append(missing, reference)
		default:
			found = append(found, *vm)
		}
	}
	if len(missing) > 0 {
		r.Warnings.Addf("no VM %s exists in %s", lists.Abridge(missing, 5), r.Place)
	}
	return found, nil
}

// DeclaresNone reports whether the spec asks for no backends at all.
func (r Roster[VM]) DeclaresNone() bool {
	return r.Backends.Instances != nil && len(r.Backends.Instances) == 0
}

// OrCurrent stands by the current members if no VM was found, which is far more
// often a mistake than a wish for an outage.
func (r Roster[VM]) OrCurrent(found []VM, current func() []VM) []VM {
	if len(found) > 0 {
		return found
	}
	if r.DeclaresNone() {
		r.Warnings.Addf(Emptied)
		return nil
	}
	kept, cause, outcome := current(), "no VM was found for it", "it has no backends"
	if r.Backends.Selector != nil {
		cause = "the selector matches no VM"
	}
	if len(kept) > 0 {
		outcome = "it keeps the backends it has"
	}
	r.Warnings.Addf("%s in %s, so %s", cause, r.Place, outcome)
	return kept
}
