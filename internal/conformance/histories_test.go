package conformance

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/ballast/ballast"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/sandbox/calls"
	"github.com/ballast/ballast/internal/sandbox/world"
)

var histories = flag.Int("histories", 0, "play so many random histories, from a random seed")

// faultRate is the share of calls that go wrong during a history.
const faultRate = 0.3

// configureRapid spreads the histories over the clouds. The quick set has a fixed seed.
func configureRapid() {
	settings := map[string]string{"rapid.nofailfile": "true", "rapid.checks": "8", "rapid.seed": "1"}
	if *histories > 0 {
		settings["rapid.checks"] = strconv.Itoa((*histories + len(clouds()) - 1) / len(clouds()))
		settings["rapid.seed"] = "0"
	}
	flag.Visit(func(given *flag.Flag) { delete(settings, given.Name) })
	for name, value := range settings {
		_ = flag.Set(name, value) // rapid has defined them
	}
}

// shrinkable has rapid hear of a failure, so that it can look for a shorter history.
type shrinkable struct {
	testing.TB
	rapid *rapid.T
}

func (s shrinkable) Fatal(args ...any)                 { s.rapid.Fatal(args...) }
func (s shrinkable) Fatalf(format string, args ...any) { s.rapid.Fatalf(format, args...) }
func (s shrinkable) Context() context.Context          { return s.rapid.Context() }

func TestRandomHistories(t *testing.T) { forRandomHistories(t, (*history).play) }

// TestRandomEdits has no faults, so every input has to be reached by one apply. It draws features more often.
func TestRandomEdits(t *testing.T) {
	forRandomHistories(t, func(h *history) {
		h.plant()
		h.featureOdds = 2
		for range 3 {
			h.declared = h.drawInput()
			h.converge()
		}
		h.destroyAll()
	})
}

func forRandomHistories(t *testing.T, play func(*history)) {
	t.Parallel()
	for _, c := range clouds() {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			// Timing varies, so rapid's second playing of a history may not fail again.
			var first sync.Once
			rapid.Check(t, func(rt *rapid.T) {
				rapid.SyncTest(rt, func(rt *rapid.T) {
					c.start(shrinkable{t, rt}, func(h *harness) {
						this := &history{harness: h, draw: rt, featureOdds: 4}
						defer func() {
							if rt.Failed() {
								first.Do(func() { t.Logf("the first failure:\n%s\nIt left: %v", &this.log, h.names()) })
							}
						}()
						play(this)
					})
				})
			})
		})
	}
}

// history is a cloud that many things happen to.
type history struct {
	*harness
	draw *rapid.T
	// A declaration gets each feature once in featureOdds times.
	featureOdds int
	// declared is the latest input.
	declared []lb
	// meddled is set once a person has deleted something, which may have held an address.
	meddled bool
	// strangers lists the foreign resources that have been added.
	strangers []string
	log       strings.Builder
}

func (h *history) logf(format string, args ...any) {
	h.draw.Logf(format, args...)
	fmt.Fprintf(&h.log, format+"\n", args...)
}

func (h *history) play() {
	h.plant()
	events := map[string]func(){"apply": h.applyAnEdit, "churn": h.churn, "meddle": h.meddle, "stranger": h.addStranger, "slip": h.slip}
	h.applyAnEdit()
	for _, event := range rapid.SliceOfN(rapid.SampledFrom([]string{"apply", "apply", "churn", "meddle", "stranger", "slip", "slip"}),
		1, 5).Draw(h.draw, "events") {
		events[event]()
		time.Sleep(rapid.SampledFrom([]time.Duration{0, 5 * time.Second, settleTime}).Draw(h.draw, "pause"))
	}
	h.converge()
	h.destroyAll()
}

// converge mends the VMs, and requires that one apply with no faults gives what is declared.
// It reports false for the one refusal that is accepted.
func (h *history) converge() bool {
	for _, name := range sixVMs() {
		h.editVM(name, world.VMEdit{Healthy: new(true), Stopped: new(false), Labels: map[string]string{"role": "web"}})
	}
	result := h.try(pruning(h.declared))
	h.note(result)
	err := result.Err()
	h.checkStrangersSurvive()
	// An internal IP on GCE whose address was deleted under its rule can never take a further
	// rule. Keeping the IP comes before converging, so that is refused.
	if h.meddled && strings.Contains(fmt.Sprint(err), "takes only one forwarding rule") {
		return false
	}
	h.must(err)
	h.checkConverged(h.declared...)
	return true
}

func (h *history) drawInput() []lb {
	vms := rapid.SampledFrom([][]string{{"vm-1", "vm-2", "vm-3"}, {"vm-4", "vm-5"}, {"vm-1", "vm-6"}, {"vm-2", "vm-4"}}).Draw(h.draw, "vms")
	var lbs []lb
	for i, name := range []string{"a", "b", "c"} {
		l := lb{name: name, vms: vms, sticky: rapid.Bool().Draw(h.draw, "sticky")}
		// Each has ports of its own, which Azure needs without floating IP.
		l.ports = strings.ReplaceAll(rapid.SampledFrom([]string{"", "N0", "N0 N1", "N1 N5", "N0 N3/udp", "N0/stopped N5"}).Draw(h.draw, name),
			"N", strconv.Itoa(80+i))
		l.sources = rapid.SampledFrom([][]string{nil, {office}, {office, partner}}).Draw(h.draw, "sources")
		switch {
		case !h.cloud.kind.has(provider.SeveralPools):
			l.pool = "all"
		case name == "a":
			l.pool = rapid.SampledFrom([]string{"", "named"}).Draw(h.draw, "pool")
		default:
			l.policy = rapid.SampledFrom([]corev1.ServiceExternalTrafficPolicy{cluster, local}).Draw(h.draw, "policy")
		}
		l.internal = h.cloud.kind.has(provider.Internal) && rapid.IntRange(0, 5).Draw(h.draw, "internal") == 5
		if l.ports != "" {
			lbs = append(lbs, h.drawFeatures(h.cloud.fit(l)[0]))
		}
	}
	return lbs
}

// drawFeatures adds what the cloud can do of sharing, retaining, renaming, IPv6, ranges, draining and tags.
func (h *history) drawFeatures(l lb) lb {
	sometimes := func(what string, edit func(*lb)) {
		edited := l
		edit(&edited)
		if rapid.IntRange(1, h.featureOdds).Draw(h.draw, what) == h.featureOdds && h.cloud.serves(edited) {
			l = edited
		}
	}
	sometimes("shared", func(l *lb) { l.shared = map[bool]string{false: "edge", true: "inside"}[l.internal] })
	sometimes("drain", func(l *lb) { l.drain = map[bool]string{false: "0s", true: "90s"}[l.sticky] })
	sometimes("tags", func(l *lb) { l.tags = tagSet{"team": l.name, fmt.Sprint("sources", len(l.sources)): "yes"} })
	if l.policy == "" && l.pool == "" {
		sometimes("excluded", func(l *lb) { l.exclude = l.vms[:1] })
	}
	sometimes("retained", func(l *lb) { l.retain = true })
	// An internal IPv6 address on GCE takes one rule, and so one load balancer and one protocol.
	if h.cloud.spec.GCE == nil || !l.internal || l.shared == "" && !strings.Contains(l.ports, "udp") {
		sometimes("dual stack", func(l *lb) { l.families = "46" })
	}
	if l.name == "a" {
		sometimes("range", func(l *lb) { l.ports += " 807-809" })
	}
	if l.name == "a" && h.cloud.kind.has(provider.Renaming) {
		l.movedFrom = "a2"
		sometimes("renamed", func(l *lb) { l.name, l.movedFrom = "a2", "a" })
	}
	return l
}

// applyAnEdit runs under faults, sometimes beside a second run of the same input, and is sometimes killed.
// No address may change unannounced.
func (h *history) applyAnEdit() {
	h.declared = h.drawInput()
	h.noteRetention(request(h.declared...))
	ctx, kill := context.WithTimeout(h.Context(), rapid.SampledFrom([]time.Duration{time.Hour, 10 * time.Second, time.Minute}).Draw(h.draw,
		"lifetime"))
	defer kill()
	transport, calm := h.faulty(rapid.Uint64().Draw(h.draw, "faults"))
	defer calm()
	client := h.open(ballast.Options{Transport: transport})
	if rapid.IntRange(0, 3).Draw(h.draw, "second writer") == 3 {
		var second sync.WaitGroup
		defer second.Wait()
		other := h.open(ballast.Options{Transport: transport})
		second.Go(func() { applyAs(ctx, other, h.declared) })
	}
	plan, err := client.Plan(ctx, pruning(h.declared))
	if err != nil {
		return
	}
	result := client.Apply(ctx, plan, ballast.ApplyOptions{AllowDisruption: true})
	h.note(result)
	for i, planned := range plan.LoadBalancers {
		got := result.LoadBalancers[i]
		moved := planned.Address != "" && !slices.Contains(got.Addresses, planned.Address)
		if got.Err == nil && moved && planned.Impact != ballast.NewAddress && !h.meddled {
			h.Fatalf("%s moved from %s to %s", planned.Name, planned.Address, got.Address)
		}
	}
}

// note logs what a run did. Rapid shows that for a history that fails.
func (h *history) note(result *ballast.Plan) {
	for _, lb := range result.LoadBalancers {
		h.logf("%s: %s at %v, impact %s, error %v", lb.Name, lb.Action, lb.Addresses, lb.Impact, lb.Err)
	}
	for _, step := range result.Steps {
		h.logf("  %s: %s %s %s %v for %v", step.Result, step.Action, step.Kind, step.Name, step.Changes, step.Owners)
	}
}

// faulty arms no fault after calm, which a killed run's last calls would leave for others to meet.
func (h *history) faulty(seed uint64) (transport http.RoundTripper, calm func()) {
	var mu sync.Mutex
	rate := faultRate
	calm = func() {
		mu.Lock()
		defer mu.Unlock()
		rate = 0
		h.ClearFaults()
	}
	random := rand.New(rand.NewPCG(seed, 0))
	return roundTripper(func(r *http.Request) (*http.Response, error) {
		faults := []calls.Fault{{Effect: calls.Fail}, {Effect: calls.Throttle}, {Effect: calls.LoseReply}, {Effect: calls.Hang}}
		if isWrite(r) {
			for _, effect := range []calls.Effect{calls.FailLate, calls.HangAfter, calls.Lag} {
				faults = append(faults, calls.Fault{Class: calls.Write, Effect: effect})
			}
		}
		mu.Lock()
		if fault := faults[random.IntN(len(faults))]; random.Float64() < rate {
			_ = h.AddFault(fault) // it is valid
		}
		mu.Unlock()
		return h.Transport().RoundTrip(r)
	}), calm
}

// churn deletes a VM, replaces it, stops it, or makes it fail its checks.
func (h *history) churn() {
	name := "vm-" + strconv.Itoa(rapid.IntRange(1, 5).Draw(h.draw, "vm"))
	switch rapid.SampledFrom([]string{"delete", "replace", "stop", "fail"}).Draw(h.draw, "churn") {
	case "delete":
		h.DeleteVM(name)
	case "replace":
		h.DeleteVM(name)
		h.editVM(name, world.VMEdit{})
	case "stop":
		h.editVM(name, world.VMEdit{Stopped: new(true)})
	default:
		h.editVM(name, world.VMEdit{Healthy: new(false)})
	}
}

// meddle deletes one of Ballast's resources, if the cloud lets it.
func (h *history) meddle() {
	ours := lists.Filter(h.Resources(), func(r world.Resource) bool {
		return strings.Contains(r.Name, "ballast-") && r.Name != "ballast-theirs"
	})
	if pick := rapid.IntRange(0, 63).Draw(h.draw, "victim"); len(ours) > 0 {
		victim := ours[pick%len(ours)]
		err := h.DeleteResource(victim.Cloud, victim.Kind, victim.Name)
		h.logf("deleting %s %s: %v", victim.Kind, victim.Name, err)
		h.meddled = h.meddled || err == nil
	}
}

// addStranger writes beside Ballast: on Azure, into the security group that it shares.
func (h *history) addStranger() {
	name := fmt.Sprint("stranger-", len(h.strangers))
	h.settle()
	switch h.cloud.provider() {
	case "gce":
		h.gce("POST", h.gceFirewalls(), `{"name": "`+name+`", "sourceRanges": ["198.51.100.0/24"], "allowed": [{"IPProtocol": "icmp"}]}`)
	case "azure":
		h.azurePut(azureGuard+"/securityRules/"+name, securityRule(h.freePriority(), "Allow", "198.51.100.0/24", "9"))
	case "aws":
		h.awsSecurityGroup(name)
	default:
		h.alibabaBalancer(name)
	}
	h.strangers = append(h.strangers, name)
	h.foreign = append(h.foreign, lists.Filter(h.Resources(), func(r world.Resource) bool { return r.Name == name })...)
}

// freePriority returns the one that Ballast would take next.
func (h *harness) freePriority() int {
	taken := lists.Map(h.azureGet(azureGuard).Properties.SecurityRules, func(r azureBody) int { return r.Properties.Priority })
	priority := 500
	for slices.Contains(taken, priority) {
		priority++
	}
	return priority
}

func (h *history) checkStrangersSurvive() {
	for _, name := range h.strangers {
		if !slices.ContainsFunc(h.Resources(), func(r world.Resource) bool { return r.Name == name }) {
			h.Fatalf("%s is gone", name)
		}
	}
}
