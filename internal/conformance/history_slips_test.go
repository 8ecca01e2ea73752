package conformance

import (
	"context"
	"slices"
	"sync"
	"time"

	"pgregory.net/rapid"

	"github.com/ballast/ballast"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/provider"
)

// slip is a mistake that nobody consents to. It returns the input that results.
type slip struct {
	name string
	// prepare, if set, edits each declaration beforehand.
	prepare func(*lb)
	make    func(h *history, l *lb)
}

func slips() []slip {
	return []slip{
		{"source ranges emptied", func(l *lb) { l.sources = []string{office} }, func(_ *history, l *lb) { l.sources = nil }},
		{"sharedAddress changed", nil, func(h *history, l *lb) {
			if l.name == "c" && h.sharesWithOthers(*l) {
				l.shared = "egde"
			}
		}},
		{"ipFamilies emptied", nil, func(_ *history, l *lb) { l.families = "" }},
		{"members emptied", nil, func(_ *history, l *lb) { l.vms = []string{} }},
		{"exposure flipped", nil, func(h *history, l *lb) { l.internal = !l.internal && h.cloud.kind.has(provider.Internal) }},
		{"label changed", func(l *lb) { l.vms, l.role = sixVMs(), "web" }, func(h *history, l *lb) {
			l.vms = sixVMs()[:1]
			h.label("wbe", sixVMs()[1:]...)
		}},
		{"failing fleet", func(l *lb) { l.vms, l.role = sixVMs()[:3], "" }, func(h *history, l *lb) {
			l.vms = []string{"vm-4", "vm-5"}
			h.setHealthy(false, l.vms...)
		}},
	}
}

// slip makes a mistake under faults, through one of the entry points, perhaps beside another
// manager's run. After every write, each load balancer has to serve just as it did.
func (h *history) slip() {
	s := slips()[rapid.IntRange(0, len(slips())-1).Draw(h.draw, "slip")]
	h.logf("the slip is: %s", s.name)
	h.declared = lists.Map(h.declared, func(l lb) lb {
		if s.prepare != nil {
			s.prepare(&l)
		}
		return h.cloud.fit(l)[0]
	})
	if !h.converge() {
		return
	}
	guard := h.guard(h.declared...)
	mistaken := lists.Map(h.declared, func(l lb) lb {
		s.make(h, &l)
		return l
	})
	ctx, kill := context.WithTimeout(h.Context(), rapid.SampledFrom([]time.Duration{time.Hour, time.Hour, 20 * time.Second}).Draw(h.draw,
		"lifetime"))
	defer kill()
	transport, calm := h.faulty(rapid.Uint64().Draw(h.draw, "faults"))
	var writers sync.WaitGroup
	for _, manager := range rapid.SampledFrom([][]string{{"cli"}, {"cli", "other"}, {"cli", "cli"}}).Draw(h.draw, "writers") {
		client, unreviewed := h.open(ballast.Options{Transport: transport, Manager: manager}), rapid.Bool().Draw(h.draw, "sync")
		writers.Go(func() { runWithoutConsent(ctx, client, request(mistaken...), unreviewed) })
	}
	writers.Wait()
	calm()
	h.settle()
	guard.check()
	h.label("web", sixVMs()...)
}

func runWithoutConsent(ctx context.Context, client *ballast.Client, r ballast.Request, unreviewed bool) {
	if unreviewed {
		if wait, err := client.Sync(ctx, ballast.Batch{Declared: r}, ballast.SyncOptions{}); err == nil {
			_ = wait() // it is judged by what it has done
		}
	} else if plan, err := client.Plan(ctx, r); err == nil {
		client.Apply(ctx, plan, ballast.ApplyOptions{})
	}
}

func (h *history) sharesWithOthers(l lb) bool {
	return l.shared != "" && slices.ContainsFunc(h.declared, func(other lb) bool { return other.name != l.name && other.shared == l.shared })
}
