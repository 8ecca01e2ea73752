package engine

import (
	v1 "github.com/ballast/ballast/api/v1"
)

// Spec is a declaration that has been checked and has its defaults filled in.
type Spec struct {
	v1.LoadBalancerSpec

	// SharedCheck says that the health check asks about the VM rather than about
	// this load balancer, and is the same for every spec that sets it.
	SharedCheck bool
}

// Intent says what should become of one load balancer.
//
// The intent with a zero Owner stands for shared resources that have lost their
// last user, as a run that was killed can leave them.
type Intent struct {
	Owner Owner
	// Spec is nil if the load balancer is to be deleted or released.
	Spec *Spec
	// Release gives the load balancer up. Providers never see such an intent.
	Release bool
	// Adopt takes the load balancer over from an upstream controller or another manager.
	Adopt  bool
	Origin Origin
	// Lifecycle says what is done about differences, a deletion included.
	Lifecycle v1.Lifecycle
	// Pruned marks a deletion that was implied, and not asked for by name.
	Pruned bool
	// Protect, if set, stands in for the stored record's. A declaration that is
	// followed all the time needs no run of its own to set or clear protection.
	Protect *bool
	// Record is what a provider stores. The engine fills it in.
	Record Record
	// Warnings are passed on to the plan.
	Warnings []string
	// Err, if set, is why the load balancer has to stay exactly as it is.
	Err error
}

// Deletes reports whether the load balancer is to go.
func (i Intent) Deletes() bool { return i.Spec == nil && i.Err == nil && !i.Release }
