// Package provider is the contract between the engine and a cloud.
//
// A Provider takes a Snapshot of its cloud. The snapshot lists the live resources, and describes
// the resources that each declaration wants. The engine compares the two, and makes the writes.
//
// A provider sees each family of a load balancer as a load balancer by itself: a side. An owner says which
// side it is, and the spec in its intent has only that family's address and source ranges.
package provider

import (
	"cmp"
	"context"
	"time"

	v1 "github.com/ballast/ballast/api/v1"

	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/netrange"
)

// Provider is one cloud, opened for one cluster.
type Provider interface {
	// Scope says where in the cloud it works, as in "project p, region us-central1".
	Scope() string
	// Observe reads everything that planning needs, and never writes. It fails
	// rather than return a partial view.
	Observe(ctx context.Context, focus Focus) (Snapshot, error)
}

// Focus says which load balancers an observation is for. The snapshot still has to list
// all of the cluster's, but only these are passed to Describe as load balancers to change.
type Focus struct {
	// All is set if any of them may be planned or reported on.
	All bool
	// Owners were asked for by name, also with All. A list that lags must not hide their resources.
	// An IPv6 side is listed, after its load balancer, only if a declaration has it.
	Owners []model.Owner
	// Pools lists the pools that the Owners' specs name. The Owners may not be using them yet.
	Pools []model.Owner
}

// Matcher returns a function that reports whether the observation is for a load balancer, or a side of it.
func (f Focus) Matcher() func(model.Owner) bool {
	named := make(map[model.Owner]bool, len(f.Owners))
	for _, owner := range f.Owners {
		named[owner] = true
	}
	return func(owner model.Owner) bool { return f.All || named[owner.Base()] }
}

// Snapshot is one observation of a cloud. It is safe for concurrent use.
// It may also be an Addresser, a Renamer, an Adopter, a Returner, an Inspector, a Pathfinder and a Refiner.
type Snapshot interface {
	// Resources lists the cluster's resources, and the foreign ones that could
	// refer to them or stand in their way.
	Resources() []Resource
	// LoadBalancers lists every load balancer of which any part exists.
	LoadBalancers() []LiveLoadBalancer
	// RunningOperations lists the unfinished writes to an owner's resources, even if those
	// resources are not visible yet. For the zero Owner it lists the writes to shared
	// resources, and to load balancers that are not in LoadBalancers yet.
	RunningOperations(owner model.Owner) []Operation
	// Describe returns one Desired for each intent, in order. It is a pure function.
	// A load balancer stays as it is if it has no intent, or an intent with an Err.
	// For an intent with MembersOnly, Describe lists only the resources that depend
	// on the members, and gives them their live settings otherwise.
	Describe(intents []model.Intent) []Desired
	// Serving describes a load balancer as its clients meet it. It is zero if there is none.
	Serving(owner model.Owner) Serving
	// Network lists the ranges from which internal load balancers get their addresses. It is empty if they could not be read.
	Network() []string
}

// Addresser is a Snapshot on which addresses can be shared and retained.
type Addresser interface {
	// Addresses lists those that Ballast allocated for the cluster, and the user's own that a load balancer is on.
	Addresses() []Address
}

// Renamer is a Snapshot on which load balancers can be renamed.
type Renamer interface {
	// Rename returns a view in which some load balancers, with both their sides, have new names. moves maps each
	// new name to the current one. The view's records are still those in the cloud. See naming.Namer.Moved.
	Rename(moves map[model.Owner]model.Owner) Snapshot
}

// Adopter is a Snapshot that can take over what upstream controllers have built.
type Adopter interface {
	// Upstream lists the load balancers that upstream controllers built, and that no record has adopted.
	Upstream() []Upstream
	// Adopt returns a view in which those load balancers belong to the given owners, with
	// the upstream controller as their manager. It may read more from the cloud. If such
	// a read fails, Describe gives the error for that owner.
	Adopt(ctx context.Context, upstream map[model.Owner]Upstream) Snapshot
}

// Refiner is a Snapshot that leaves some reads until they matter, such as those of quotas, so that a plan with no changes is cheap.
type Refiner interface {
	// Refine returns a view with what planning the intents needs, or the snapshot itself. Their Record is not filled in yet.
	Refine(ctx context.Context, intents []model.Intent) Snapshot
}

// Inspector is a Snapshot that can work out what the network's firewalls let
// through. Status and audit show that, and planning does not use it.
type Inspector interface {
	Inspect(owner model.Owner) Inspection
}

// LiveLoadBalancer is a load balancer as the cloud alone shows it.
type LiveLoadBalancer struct {
	Owner  model.Owner
	Record model.Record
	model.Endpoint
	// Ports lists what is open.
	Ports []netrange.Ports
	// Adopted is set while it has parts that an upstream controller built.
	Adopted bool
}

// Operation is a write that the cloud has accepted and not yet finished.
type Operation struct {
	ID     string
	Key    model.Key
	Shared bool
	// Restricts is set if it writes a firewall, which may read as finished before it is in force.
	Restricts bool
	// Drains is set if it only waits for members' connections to finish. Planning does not wait for it,
	// so Describe has to allow for it: an edit that takes those members out waits for it in place of writing.
	Drains bool
	// Started is zero if the cloud does not say.
	Started time.Time
	// Wait returns nil once the operation has ended, well or badly.
	Wait func(ctx context.Context) error
}

// FocusOn returns the focus for planning some intents.
func FocusOn(intents ...model.Intent) (focus Focus) {
	for _, intent := range intents {
		focus.Owners = append(append(focus.Owners, intent.Owner), intent.MovedFrom.Candidates()...)
		s := cmp.Or(intent.Spec, intent.Return, intent.Follow)
		if s != nil && s.Backends.Pool != "" {
			focus.Pools = append(focus.Pools, s.SharedPool(intent.Owner.Namespace))
		}
		if s = cmp.Or(s, intent.Withdrawn); s != nil && s.Has(v1.IPv6) {
			focus.Owners = append(focus.Owners, intent.Owner.In(v1.IPv6))
		}
	}
	return focus
}
