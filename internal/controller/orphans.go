package controller

import (
	"context"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/ballast/ballast"
	"github.com/ballast/ballast/internal/lists"
)

// orphanCheck finds this manager's load balancers that no object accounts for, as
// when somebody has removed a finalizer.
type orphanCheck struct {
	config  Config
	tracker *tracker
	live    client.Reader
	// reported holds the orphans of the last search.
	reported []ballast.Ref
}

// Start implements manager.Runnable.
func (o *orphanCheck) Start(ctx context.Context) error {
	for ticks := time.Tick(o.config.Resync); ; {
		if err := o.search(ctx); err != nil && ctx.Err() == nil {
			o.config.Log.Error("Dealing with orphans failed", "error", describeError(err))
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
	}
}

func (o *orphanCheck) search(ctx context.Context) error {
	orphans, err := o.find(ctx)
	if err != nil {
		return err
	}
	o.tracker.setOrphans(orphans)
	for _, ref := range orphans {
		if !slices.Contains(o.reported, ref) {
			o.report(ref)
		}
	}
	o.reported = orphans
	if len(orphans) == 0 || !o.deletes() {
		return nil
	}
	wait, err := o.tracker.deleteOrphans(ctx, orphans)
	if err != nil {
		return err
	}
	return wait()
}

func (o *orphanCheck) deletes() bool { return o.config.DeleteOrphans && !o.config.DryRun }

// find lists the load balancers that no object asks for.
func (o *orphanCheck) find(ctx context.Context) (orphans []ballast.Ref, err error) {
	managed, err := o.tracker.cloud.Managed(ctx)
	if err != nil {
		return nil, err
	}
	shown := map[ballast.Ref]string{}
	for _, ref := range lists.Filter(managed, func(ref ballast.Ref) bool { return !o.tracker.has(ref) }) {
		switch d, err := o.read(ctx, ref); {
		case apierrors.IsNotFound(err), err == nil && d.withdrawn() && !controllerutil.ContainsFinalizer(d.object, finalizer):
			orphans = append(orphans, ref)
		case err != nil:
			o.config.Log.Warn("Cannot tell whether a load balancer is an orphan", "loadBalancer", ref.String(), "error", err)
		case !d.withdrawn() && !o.tracker.accepts(d):
			shown[ref] = d.address()
		}
	}
	abandoned, err := o.abandoned(ctx, shown)
	return append(orphans, abandoned...), err
}

// read asks the API server, since the cache may be stale.
func (o *orphanCheck) read(ctx context.Context, ref ballast.Ref) (declaration, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	d := declaration{ref: ref, object: newObject(ref.Kind)}
	return d, o.live.Get(ctx, keyOf(ref), d.object)
}

// abandoned takes the Services that the controller does not serve, and returns those that no longer show their load balancer's
// address. A Service that still shows the address has clients there, as when --default-class was turned off.
func (o *orphanCheck) abandoned(ctx context.Context, shown map[ballast.Ref]string) ([]ballast.Ref, error) {
	if len(shown) == 0 {
		return nil, nil
	}
	statuses, err := o.tracker.cloud.Status(ctx, slices.Collect(maps.Keys(shown))...)
	left := lists.Filter(statuses, func(s ballast.Status) bool { return !slices.Contains(s.Addresses, shown[s.Owner]) })
	return lists.Map(left, func(s ballast.Status) ballast.Ref { return s.Owner }), err
}

// report sends a warning event, under the name of the missing object.
func (o *orphanCheck) report(ref ballast.Ref) {
	d := declaration{ref: ref, object: newObject(ref.Kind)}
	d.object.SetNamespace(ref.Namespace)
	d.object.SetName(ref.Name)
	remedy := "it is kept; --delete-orphans deletes it"
	if o.deletes() {
		remedy = "it is being deleted"
	}
	message := "The cloud has a load balancer for " + ref.String() + ", which no longer asks for one; " + remedy
	o.tracker.events.warning(d, reasonOrphaned, message)
}

func (t *tracker) has(ref ballast.Ref) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.balancers[ref] != nil
}

// deleteOrphans starts deleting the load balancers that still have no object. If an
// object comes back later, its sync supersedes the deletion.
func (t *tracker) deleteOrphans(ctx context.Context, refs []ballast.Ref) (wait func() error, err error) {
	// After a restart, an object that takes an orphan over may not have been reconciled yet.
	successors, err := t.listSuccessors(ctx, "")
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.Copy(successors, t.successors())
	refs = lists.Filter(refs, func(ref ballast.Ref) bool { return t.balancers[ref] == nil })
	return t.cloud.Sync(ctx, ballast.Batch{Orphans: refs, Successors: successors}, ballast.SyncOptions{Progress: t.progress(nil)})
}

// setOrphans records the result of a search, and has the orphans' objects reconciled, if they exist.
func (t *tracker) setOrphans(orphans []ballast.Ref) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.metrics.orphans.Set(float64(len(orphans)))
	t.orphans = orphans
	for _, ref := range orphans {
		if t.notify != nil {
			t.notify(ref)
		}
	}
}

func (t *tracker) isOrphan(ref ballast.Ref) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Contains(t.orphans, ref)
}
