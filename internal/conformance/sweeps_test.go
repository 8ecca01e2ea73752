package conformance

import (
	"cmp"
	"flag"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ballast/ballast"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/sandbox/calls"
)

var sweepShare = flag.Int("sweep-share", 0, "take one in so many cases of the crash sweep; 1 takes all")

// sampled picks the same cases in every run, since all of them take hours.
func sampled(name string) bool {
	share := cmp.Or(*sweepShare, 200)
	if testing.Short() {
		share *= 20
	}
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(name))
	return int(hash.Sum32()>>8)%share == 0
}

// recovery is what is run after a disturbance. It checks every promise since the watch began.
type recovery struct {
	name string
	run  func(w *watch, next stage)
}

func recoveries() []recovery {
	return []recovery{
		{"repeated", func(w *watch, next stage) {
			if next.moves {
				w.checkMoveIsStillAnnounced(w.from, next.lbs)
			}
			plan := w.plan(pruning(next.lbs))
			w.checkNoFurtherConsent(plan)
			w.must(w.client.Apply(w.Context(), plan, ballast.ApplyOptions{AllowDisruption: true}).Err())
			w.checkChange(next.impact())
			w.checkConverged(next.lbs...)
			w.checkNoAddressWasted(next)
		}},
		{"reverted", func(w *watch, next stage) {
			back := w.wayBack()
			plan := w.plan(pruning(back))
			w.must(w.client.Apply(w.Context(), plan, ballast.ApplyOptions{AllowDisruption: true}).Err())
			w.allowFor(plan)
			w.checkChange(next.impact())
			w.checkConverged(back...)
		}},
		{"destroyed", func(w *watch, _ stage) {
			w.destroyAll()
			w.checkNeverMoreOpen(nil)
		}},
	}
}

// wayBack returns the old declarations, with what it takes to undo a rename.
func (w *watch) wayBack() []lb {
	return lists.Map(w.from, func(old lb) lb {
		if next, stays := successor(w.from, w.to, old); stays && next.name != old.name {
			old.movedFrom = next.name
		} else if stays && (next.policy == "") != (old.policy == "") {
			old.movedFrom = old.name
		}
		return old
	})
}

// checkNoFurtherConsent checks that resuming an edit has no impact that starting it had not.
func (w *watch) checkNoFurtherConsent(resumed *ballast.Plan) {
	w.Helper()
	for _, outcome := range resumed.LoadBalancers {
		first := w.first.LoadBalancers[slices.IndexFunc(w.first.LoadBalancers,
			func(lb ballast.Outcome) bool { return lb.Owner == outcome.Owner })]
		for _, cause := range outcome.Causes {
			if !slices.ContainsFunc(first.Causes, func(c ballast.Cause) bool { return c.Impact == cause.Impact }) {
				w.Fatalf("resuming needs consent to %+v, and the first plan had %+v", cause, first.Causes)
			}
		}
	}
}

// checkMoveIsStillAnnounced checks the plan that resumes a change of address.
func (h *harness) checkMoveIsStillAnnounced(from, lbs []lb) {
	h.Helper()
	// Planning waits for the killed run's writes, the last of which may complete the move.
	plan := h.plan(pruning(lbs))
	known := h.endpoints()
	for _, outcome := range plan.LoadBalancers {
		if _, existed := named(from, outcome.Name); !existed && len(known[outcome.Name]) == 0 {
			continue // it is being created, and has had no address yet
		}
		old, exists := known[outcome.Name]
		// On AWS a zone may be on its way back in, with an address that comes before the others.
		moves := len(lists.Without(old, outcome.Addresses)) > 0 || exists && len(old) == 0 && outcome.Address != ""
		if moves && outcome.Impact != ballast.NewAddress {
			h.Fatalf("the plan moves from %s to %s with the impact %s", old, outcome.Addresses, outcome.Impact)
		}
	}
}

func (w *watch) checkNoAddressWasted(next stage) {
	w.Helper()
	if got := len(w.Addresses()) + len(w.IPv6Addresses()); got != w.undisturbed {
		w.Fatalf("%d addresses were allocated, and %d with no fault", got, w.undisturbed)
	}
	hasOneEach := func(l lb) bool { return l.families == "" && l.shared == "" && l.movedFrom == "" }
	if all := slices.Concat(w.from, next.lbs); w.retaining || len(lists.Filter(all, hasOneEach)) < len(all) {
		return
	}
	want := w.allocated
	for _, l := range next.lbs {
		if _, existed := named(w.from, l.name); l.address == "" && !l.internal && (!existed || next.moves) {
			want += 1 + w.cloud.moreZones
		} else if l.address != "" && !existed {
			want += w.cloud.moreZones // the user's address is that of one zone
		}
	}
	if got := len(w.Addresses()); got != want {
		w.Fatalf("%d addresses were allocated, want %d", got, want)
	}
}

// TestCrashSweep disturbs every call of every stage of every scenario, and follows each
// disturbance with each recovery.
func TestCrashSweep(t *testing.T) {
	t.Parallel()
	var tally sweepTally
	t.Cleanup(func() { t.Logf("%d disturbances, %d recoveries", tally.disturbances.Load(), tally.recoveries.Load()) })
	for _, s := range allScenarios() {
		for _, c := range s.clouds() {
			t.Run(c.name+"/"+s.name, func(t *testing.T) {
				t.Parallel()
				for i := range s.stages {
					(&sweep{cloud: c, earlier: s.stages[:i], next: s.stages[i], seen: map[string]bool{}, tally: &tally}).run(t)
				}
			})
		}
	}
}

type sweepTally struct{ disturbances, recoveries atomic.Int64 }

// sweep is that of one stage on one cloud.
type sweep struct {
	cloud   cloud
	earlier []stage
	next    stage
	// seen holds the settled states that have been recovered from, by the name of the recovery and the writes.
	seen  map[string]bool
	tally *sweepTally
	// plan is the undisturbed one, and addresses counts those that are given out by its end.
	plan      *ballast.Plan
	addresses int
}

func (s *sweep) run(t *testing.T) {
	t.Helper()
	var cost effort
	s.inCloud(t, func(w *watch) {
		s.plan = w.plan(pruning(s.next.lbs))
		cost = w.measure(s.next.lbs)
		s.addresses = len(w.Addresses()) + len(w.IPv6Addresses())
	})
	for _, d := range disturbances() {
		for n := 1; n <= d.points(cost); n++ {
			if name := fmt.Sprintf("stage %d %s %d", len(s.earlier), d.name, n); sampled(t.Name() + name) {
				s.disturb(t, name, d, n)
			}
		}
	}
}

// disturb stops early at a state that another disturbance has left too. The cloud
// is the only state, so the recoveries would be the same.
func (s *sweep) disturb(t *testing.T, name string, d disturbance, n int) {
	t.Helper()
	s.tally.disturbances.Add(1)
	for _, r := range recoveries() {
		known := false
		t.Run(name+" then "+r.name, func(t *testing.T) {
			s.inCloud(t, func(w *watch) {
				w.first, w.undisturbed, w.movers = s.plan, s.addresses, s.next.movers
				w.allowFor(s.plan)
				w.ClearCalls()
				d.strike(w.harness, s.next.lbs, n)
				state := fmt.Sprint(r.name, w.acceptedWrites())
				if known = d.settles && s.seen[state]; known {
					w.checkChange(s.next.impact())
					return
				}
				s.seen[state] = s.seen[state] || d.settles
				s.tally.recoveries.Add(1)
				r.run(w, s.next)
			})
		})
		if known {
			return
		}
	}
}

// inCloud gives a test a cloud that has been through the earlier stages.
func (s *sweep) inCloud(t *testing.T, test func(*watch)) {
	t.Helper()
	s.cloud.run(t, func(h *harness) {
		h.prepare()
		var from []lb
		for _, earlier := range s.earlier {
			h.must(h.try(pruning(earlier.lbs)).Err())
			from = earlier.lbs
		}
		h.settle()
		defer func() {
			if h.Failed() {
				notable := lists.Filter(h.Calls(), func(call calls.Call) bool { return call.Class == calls.Write || call.Status >= 300 })
				lines := lists.Map(notable, func(call calls.Call) string { return fmt.Sprint(call) })
				h.Logf("the writes and the failed calls:\n%s", strings.Join(lines, "\n"))
			}
		}()
		test(h.watch(from, s.next.lbs))
	})
}

func (h *harness) acceptedWrites() []string {
	accepted := lists.Filter(h.Calls(), func(call calls.Call) bool { return call.Class == calls.Write && call.Status < 300 })
	return slices.Sorted(slices.Values(lists.Map(accepted, func(call calls.Call) string { return call.Action + " " + call.Resource })))
}

func TestDestroyKilled(t *testing.T) {
	t.Parallel()
	for _, c := range clouds() {
		lbs := c.fit(lb{name: "a", ports: "20 443 53/udp", sources: []string{office}}, lb{
			name: "b", ports: "22", policy: cluster, sources: []string{office},
		})
		recoveries := map[string]func(*harness){
			"destroy": (*harness).destroyAll,
			"apply":   func(h *harness) { h.apply(lbs...); h.checkConverged(lbs...) },
		}
		for name, recovery := range recoveries {
			c.forEachWrite(t, "then "+name, func(h *harness, n int) bool {
				h.plant()
				h.apply(lbs...)
				w := h.watch(lbs, nil)
				killed := h.killDestroyAfter(n)
				recovery(h)
				w.checkNeverMoreOpen(h.endpoints())
				return killed
			})
		}
	}
}

// forEachWrite runs a test in a new cloud with rising n, for as long as it returns true.
func (c cloud) forEachWrite(t *testing.T, name string, test func(h *harness, n int) bool) {
	t.Helper()
	stride := 1
	if testing.Short() {
		stride = 7
	}
	for n, more := 1, true; more; n += stride {
		more = false
		t.Run(fmt.Sprintf("%s/%s/write %d", c.name, name, n), func(t *testing.T) { c.run(t, func(h *harness) { more = test(h, n) }) })
	}
}
