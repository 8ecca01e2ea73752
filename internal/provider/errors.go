package provider

import (
	"errors"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/retry"
)

// MayNotRead reports whether err is a refusal to read firewalls that their
// lifecycle allows for. They then count as absent.
func MayNotRead(firewalls v1.Lifecycle, err error) bool {
	return retry.ClassOf(err) == retry.Denied && readsAreOptional(firewalls)
}

func readsAreOptional(firewalls v1.Lifecycle) bool {
	return firewalls == v1.LifecycleIgnore || firewalls == v1.LifecycleBestEffort
}

type needsOthersError struct{ error }

// NeedsOthersApplied marks an error in planning that another load balancer's change would resolve.
// A job that meets such an error waits while other jobs of its run are still at work.
func NeedsOthersApplied(err error) error { return needsOthersError{err} }

// IsWaitingForOthers reports whether err has the mark of NeedsOthersApplied.
func IsWaitingForOthers(err error) bool {
	_, marked := errors.AsType[needsOthersError](err)
	return marked
}

// ErrNothingToFollow is the answer to an intent with MembersOnly if the load balancer has nothing that could hold members.
var ErrNothingToFollow = errors.New("it has no pool yet, and is left as it is")

// ErrOutOfFocus is the Err of a Serving whose members were not read, since the observation was for other load balancers.
var ErrOutOfFocus = errors.New("its members were not read")
