package conformance

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/ballast/ballast"
	"github.com/ballast/ballast/internal/capability"
	"github.com/ballast/ballast/internal/sandbox/calls"
)

// A full sweep takes longer than a test run should. So each of the five takes its own
// fifth of the writes, and between them they take every one.
const (
	repeated = iota
	reverted
	destroyed
	lostReplies
	failedOperations
	sweeps
)

var everyWrite = flag.Bool("every-write", false, "have each sweep take every write")

// sweep calls try for every stage of every scenario, in a cloud that has been
// through the stages before it, with rising n until try returns false.
func sweep(t *testing.T, share int, try func(h *harness, from []lb, next stage, n int) bool) {
	t.Helper()
	t.Parallel()
	for turn, s := range allScenarios() {
		for _, c := range slices.DeleteFunc(s.clouds(), func(c cloud) bool { return c.brief }) {
			t.Run(c.name+"/"+s.name, func(t *testing.T) {
				t.Parallel()
				for i := range s.stages {
					first, stride := (share+turn+i)%sweeps+1, sweeps
					// Lost replies are what duplicates come of where the cloud assigns the IDs.
					if *everyWrite || share == lostReplies && c.kind == capability.AlibabaServerGroup {
						first, stride = 1, 1
					}
					sweepStage(t, c, s.stages[:i+1], first, stride, try)
				}
			})
		}
	}
}

func sweepStage(t *testing.T, c cloud, stages []stage, first, stride int, try func(*harness, []lb, stage, int) bool) {
	t.Helper()
	last := len(stages) - 1
	for n, more := first, true; more; n += stride {
		more = false
		t.Run(fmt.Sprintf("stage %d write %d", last, n), func(t *testing.T) {
			c.run(t, func(h *harness) {
				h.prepare()
				var from []lb
				for _, earlier := range stages[:last] {
					h.must(h.try(pruning(earlier.lbs)).Err())
					from = earlier.lbs
				}
				time.Sleep(settleTime)
				more = try(h, from, stages[last], n)
			})
		})
	}
}

func (h *harness) killApplyAfter(writes int, lbs []lb) bool {
	return h.killAfter(writes, func(ctx context.Context, client *ballast.Client) {
		plan, err := client.Plan(ctx, pruning(lbs))
		h.must(err)
		client.Apply(ctx, plan, ballast.ApplyOptions{AllowDisruption: true})
	})
}

func (h *harness) killDestroyAfter(writes int) bool {
	return h.killAfter(writes, func(ctx context.Context, client *ballast.Client) {
		plan, err := client.PlanDestroy(ctx, ballast.Selection{All: true})
		h.must(err)
		client.Apply(ctx, plan, ballast.ApplyOptions{})
	})
}

// In these sweeps the next run starts at once, while the dead run's operations are still going.

func TestKilledThenRepeated(t *testing.T) {
	sweep(t, repeated, func(h *harness, from []lb, next stage, n int) bool {
		w, allocated := h.watch(from, next.lbs), len(h.Addresses())
		killed := h.killApplyAfter(n, next.lbs)
		if next.moves {
			h.checkMoveIsStillAnnounced(next.lbs)
		}
		result := h.try(pruning(next.lbs))
		h.must(result.Err())
		w.checkChange(next.impact())
		h.checkConverged(next.lbs...)
		for _, l := range next.lbs {
			if _, existed := named(from, l.name); l.address == "" && !l.internal && (!existed || next.moves) {
				allocated++
			}
		}
		if got := len(h.Addresses()); got != allocated {
			h.Fatalf("%d addresses were allocated, want %d", got, allocated)
		}
		return killed
	})
}

// checkMoveIsStillAnnounced checks the plan that resumes a change of address.
func (h *harness) checkMoveIsStillAnnounced(lbs []lb) {
	h.Helper()
	outcome := h.plan(pruning(lbs)).LoadBalancers[0]
	if known := h.addresses()[outcome.Name]; known != outcome.Address && outcome.Impact != ballast.NewAddress {
		h.Fatalf("the plan moves from %s to %q with the impact %s", known, outcome.Address, outcome.Impact)
	}
}

func TestKilledThenReverted(t *testing.T) {
	sweep(t, reverted, func(h *harness, from []lb, next stage, n int) bool {
		w := h.watch(from, next.lbs)
		killed := h.killApplyAfter(n, next.lbs)
		h.must(h.try(pruning(from)).Err())
		w.checkChange(next.impact())
		h.checkConverged(from...)
		return killed
	})
}

func TestKilledThenDestroyed(t *testing.T) {
	sweep(t, destroyed, func(h *harness, from []lb, next stage, n int) bool {
		w := h.watch(from, next.lbs)
		killed := h.killApplyAfter(n, next.lbs)
		h.destroyAll()
		w.checkNeverMoreOpen(nil)
		return killed
	})
}

func TestReplyLost(t *testing.T) {
	sweep(t, lostReplies, func(h *harness, from []lb, next stage, n int) bool {
		w := h.watch(from, next.lbs)
		h.fault(calls.Fault{Class: calls.Write, Effect: calls.LoseReply, Skip: n - 1})
		result := h.try(pruning(next.lbs))
		h.must(result.Err())
		h.ClearFaults()
		for _, step := range result.Steps {
			if step.Result != ballast.Done {
				h.Fatalf("%s %s %s is reported as %s", step.Action, step.Kind, step.Name, step.Result)
			}
		}
		w.checkChange(next.impact())
		h.checkConverged(next.lbs...)
		return n < len(result.Steps)
	})
}

func TestDestroyKilled(t *testing.T) {
	t.Parallel()
	for _, c := range clouds() {
		lbs := c.fit(lb{name: "a", ports: "20 443 53/udp", sources: []string{office}}, lb{name: "b", ports: "22", policy: cluster, sources: []string{office}})
		recoveries := map[string]func(*harness){
			"destroy": (*harness).destroyAll,
			"apply":   func(h *harness) { h.apply(lbs...); h.checkConverged(lbs...) },
		}
		for name, recovery := range recoveries {
			for n, killed := 1, true; killed; n++ {
				killed = false
				t.Run(fmt.Sprintf("%s/write %d then %s", c.name, n, name), func(t *testing.T) {
					c.run(t, func(h *harness) {
						h.plant()
						h.apply(lbs...)
						w := h.watch(lbs, nil)
						killed = h.killDestroyAfter(n)
						recovery(h)
						w.checkNeverMoreOpen(h.addresses())
					})
				})
			}
		}
	}
}

func TestEachOperationFails(t *testing.T) {
	sweep(t, failedOperations, func(h *harness, from []lb, next stage, n int) bool {
		w := h.watch(from, next.lbs)
		h.ClearCalls()
		h.fault(calls.Fault{Class: calls.Write, Effect: calls.FailLate, Skip: n - 1})
		h.must(h.try(pruning(next.lbs)).Err())
		failed := h.count(calls.Write) >= n
		h.ClearFaults()
		w.checkChange(next.impact())
		h.checkConverged(next.lbs...)
		return failed
	})
}
