package backends

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/ptr"
	"github.com/ballast/ballast/internal/retry"
)

// longestHealthPoll bounds the time between looks during a long wait.
const longestHealthPoll = 15 * time.Second

// Wait holds back the steps that take traffic from healthy members, until enough other members are healthy. If
// its time runs out, those steps fail. Steps that have the same Wait share its result.
type Wait struct {
	rollouts []*rollout
	// lock is held by the step that is polling, and guards the fields below. It
	// is a channel so that waiting for it can be cancelled.
	lock    chan struct{}
	decided bool
	err     error
}

// rollout is a Handover with the rule that applies to it.
type rollout struct {
	Handover
	// needed is how many of Staying have to be healthy while all of Leaving are.
	needed  int
	timeout time.Duration
	missing []string
	// settling is how long health stays out of date if the check changes too, and is otherwise zero. The failures of
	// leaving members are then ignored, since they may have been serving well under the old check.
	settling time.Duration
	// passed is set for good once any Wait that shares the rollout has seen it pass. A later
	// check could fail, since members that have left have no health to compare with.
	passed atomic.Bool
}

func newWait(rollouts []*rollout) *Wait {
	if len(rollouts) == 0 {
		return nil
	}
	return &Wait{rollouts: rollouts, lock: make(chan struct{}, 1)}
}

// JoinWaits combines the waits of the load balancers that share a pool. Any of them may be nil, and so may the result.
func JoinWaits(waits ...*Wait) *Wait {
	var rollouts []*rollout
	for _, w := range waits {
		if w != nil {
			rollouts = append(rollouts, w.rollouts...)
		}
	}
	return newWait(rollouts)
}

// Split separates the leaving members that may go at once from the members that w delays. w may be nil.
func Split[VM any](w *Wait, leaving []VM, member func(VM) Member) (free, delayed []VM) {
	ids := w.delayedIDs()
	for _, vm := range leaving {
		if ids[member(vm).ID] {
			delayed = append(delayed, vm)
		} else {
			free = append(free, vm)
		}
	}
	return free, delayed
}

// delayedIDs returns the IDs of the members that may leave only after the wait.
func (w *Wait) delayedIDs() map[string]bool {
	ids := map[string]bool{}
	for _, r := range ptr.Value(w).rollouts {
		for _, m := range r.Leaving {
			ids[m.ID] = true
		}
	}
	return ids
}

// String completes "waits for".
func (w *Wait) String() string {
	r := slices.MaxFunc(w.rollouts, func(a, b *rollout) int { return a.needed - b.needed })
	return fmt.Sprintf("%d of %s to be healthy, for at most %s", r.needed, List(r.Staying), r.timeout)
}

// Fit drops the load balancers that serve nothing from the wait, and notes how long each changed check takes to settle. It
// changes w in place, since several steps share it. It returns nil if nothing is left to wait for.
func (w *Wait) Fit(serves func(model.Owner) bool, settling map[model.Owner]time.Duration) *Wait {
	if w == nil {
		return nil
	}
	w.rollouts = lists.Filter(w.rollouts, func(r *rollout) bool { return serves(r.For) })
	if len(w.rollouts) == 0 {
		return nil
	}
	for _, r := range w.rollouts {
		r.settling = min(settling[r.For], r.timeout)
	}
	return w
}

// Await returns nil once the members may leave. On a nil Wait it returns at once.
func (w *Wait) Await(ctx context.Context) error { return w.AwaitSharing(ctx, nil, func() {}) }

// AwaitSharing is Await with health reads that other waits share. It calls waiting before its first pause.
func (w *Wait) AwaitSharing(ctx context.Context, shared *Reader, waiting func()) error {
	if w == nil {
		return nil
	}
	select {
	case w.lock <- struct{}{}:
		defer func() { <-w.lock }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if !w.decided {
		w.err = w.poll(ctx, shared, sync.OnceFunc(waiting))
		w.decided = ctx.Err() == nil
	}
	return w.err
}

func (w *Wait) poll(ctx context.Context, shared *Reader, waiting func()) error {
	started := time.Now()
	for _, r := range distinct(w.rollouts) {
		for !r.passed.Load() {
			obstacle := r.check(ctx, shared, time.Since(started))
			waited := time.Since(started)
			if obstacle == nil || r.passed.Load() {
				r.passed.Store(true)
				break
			}
			if retry.ClassOf(obstacle) == retry.Denied || waited >= r.timeout {
				return obstacle
			}
			waiting()
			if err := retry.Sleep(ctx, min(max(PollInterval, waited/10), longestHealthPoll, r.timeout-waited)); err != nil {
				return err
			}
		}
	}
	return nil
}

// distinct drops each rollout that waits for the same thing as an earlier rollout.
func distinct(rollouts []*rollout) []*rollout {
	seen := map[string]bool{}
	return lists.Filter(rollouts, func(r *rollout) bool {
		question := fmt.Sprint(r.Probe.Key, " ", ptr.Value(r.Former).Key, r.needed, len(r.Staying), r.timeout, r.settling)
		first := !seen[question]
		seen[question] = true
		return first
	})
}

// check returns nil if the members may leave. Otherwise it returns the error to report if the time runs out.
func (r *rollout) check(ctx context.Context, shared *Reader, waited time.Duration) error {
	if waited < r.settling {
		return r.shortfall(nil, nil)
	}
	ctx, cancel := context.WithTimeout(ctx, max(r.timeout-waited, retry.CallBound))
	defer cancel()
	verdicts, err := shared.read(ctx, r.Probe, r.Staying, r.needed)
	if retry.ClassOf(err) == retry.Denied {
		return fmt.Errorf("reading the backends' health: %w", err)
	}
	healthy := len(verdicts.Healthy(r.Staying))
	// Members may also leave if Staying has at least as many healthy members as Leaving. An unshared read
	// has to confirm that, since a shared answer may come from a pool that is not probed yet.
	if healthy >= r.needed || r.settling == 0 && r.atMostHealthy(ctx, shared, healthy) && r.atMostHealthy(ctx, nil, healthy) {
		return nil
	}
	return r.shortfall(verdicts, retry.UnlessAbsent(err))
}

// atMostHealthy reports whether no more than most of the leaving members could be healthy.
func (r *rollout) atMostHealthy(ctx context.Context, shared *Reader, most int) bool {
	verdicts, _ := shared.read(ctx, r.Former, r.Leaving, most+1) // an unread member counts as healthy
	return len(r.Leaving)-len(verdicts.failing(r.Leaving)) <= most
}

func (r *rollout) shortfall(verdicts Verdicts, unread error) error {
	reasons := Diagnose(r.Staying, verdicts, r.Probe.Check, nil)
	if len(r.missing) > 0 {
		reasons = append(reasons, lists.Abridge(r.missing, 10)+": there is no such VM")
	}
	if unread != nil {
		reasons = append(reasons, "health could not be read: "+unread.Error())
	}
	return fmt.Errorf("%w after %s: %s has %d, and needs %d before it lets go of %s (%s); "+
		"mend them and run again, or set backends.minHealthy lower",
		model.ErrUnhealthy, r.timeout, r.For, len(verdicts.Healthy(r.Staying)), r.needed, List(r.Leaving), strings.Join(reasons, "; "))
}
