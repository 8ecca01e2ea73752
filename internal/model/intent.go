package model

import v1 "github.com/ballast/ballast/api/v1"

// Intent says what should become of one load balancer.
//
// The intent with a zero Owner stands for shared resources that have lost their
// last user, as a run that was killed can leave them.
type Intent struct {
	Owner Owner
	// Spec is nil if the load balancer is to be deleted or released.
	Spec *Spec
	// Release stops managing the load balancer. An adopted one is left so that the upstream controller can take it back.
	Release bool
	// AsItIs makes a release skip that preparation.
	AsItIs bool
	// Return, if set, is the spec from which a release may rebuild parts for the upstream controller.
	Return *Spec
	// Adopt takes the load balancer over from an upstream controller or another manager.
	Adopt  bool
	Origin Origin
	// MovedFrom names the load balancer that this one takes over, unless it has one already. Its Kind may be empty.
	// Successor is the reverse: a declaration that names this load balancer in MovedFrom.
	MovedFrom, Successor Owner
	// Published is the address in the declaration's status, which shows that it has had a load balancer.
	Published string
	// Withdrawn, if set, is the spec of a load balancer that is deleted. Only what it says of the address counts.
	Withdrawn *Spec
	// ReleaseAddress has a deletion free the addresses that are retained for the load balancer.
	ReleaseAddress bool
	// MayMove is set if a reviewer has agreed to a new address. Where sharers have several, that decides which one stays.
	MayMove bool
	// Joins lists the shared IPs that the approved plan uses or, in a deletion, frees. Later rounds keep to that choice.
	Joins []string
	// Passes lists the shared IPs that the approved plan has rejected in favour of a new address. Later rounds do not choose them.
	Passes []string
	// Keeps lists the IPs that the approved plan leaves to it alone, once their other users have gone.
	Keeps []string
	// Lifecycle says what is done about differences, a deletion included.
	Lifecycle v1.Lifecycle
	// Pruned marks a deletion that was implied, and not asked for by name.
	Pruned bool
	// Protect, if set, counts in place of the stored record's Protect. A controller sees every
	// edit of a declaration, so it needs no separate run to set or clear protection.
	Protect *bool
	// Consent says which impacts are agreed to. It counts only if nobody reviews the plan.
	Consent Consent
	// Follow, if set, has the backends that the members go on following if the rest of
	// the intent is invalid or refused. Its other fields may be invalid.
	Follow *Spec

	// The engine fills in the fields from Record to Claimed.

	// Record is what the provider is to store.
	Record Record
	// Placement says which address to be on.
	Placement Placement
	// MembersOnly says that Spec is Follow, so that nothing but the members may change.
	MembersOnly bool
	// HandsBack says that Spec is Return, and that the serving resources are to have the upstream controller's names.
	HandsBack bool
	// Kept holds the IDs of members that stay although they are not declared.
	Kept map[string]bool
	// Claimed lists, for each shared resource, the load balancers outside the plan that are about to use it.
	Claimed map[Key][]Owner

	// Warnings are passed on to the plan.
	Warnings []string
	// Err, if set, is why the load balancer has to stay exactly as it is.
	Err error
}

// Deletes reports whether the load balancer is to go.
func (i Intent) Deletes() bool { return i.Spec == nil && i.Err == nil && !i.Release }

// Held reports whether the load balancer has to stay as it is.
func (i Intent) Held() bool { return i.Err != nil }

// Origin is what Kubernetes knows of a Service.
type Origin struct {
	// Known is set if there is a UID, or if the Service is known to have none yet.
	Known bool
	UID   string
	// Address is the one in its status.
	Address string
}

// Writes reports whether a lifecycle lets Ballast correct differences.
func Writes(lifecycle v1.Lifecycle) bool {
	return lifecycle == "" || lifecycle == v1.LifecycleSync || lifecycle == v1.LifecycleBestEffort
}
