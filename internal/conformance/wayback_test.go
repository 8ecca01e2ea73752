package conformance

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/ballast/ballast"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/sandbox/calls"
)

// test/upstream goes the whole way back, with the real providers. These check each write on the way, and kill it at each.

func releasing(l lb) ballast.Request {
	r := request(l)
	r.Services[0].Annotations["ballast.dev/release"] = "true"
	return r
}

// wantUpstreamsNames requires that nothing which carries traffic has a name of Ballast's.
func (h *harness) wantUpstreamsNames() {
	h.Helper()
	for _, r := range h.Resources() {
		carries := r.Kind == "forwardingRules" || r.Kind == "targetPools" || r.Kind == "backendServices"
		if carries && strings.HasPrefix(r.Name, "ballast") || strings.Contains(string(r.Body), "/loadBalancingRules/ballast") {
			h.Fatalf("upstream would not know %s %s", r.Kind, r.Name)
		}
	}
}

func returnableLayouts() []layout {
	return layoutsNamed("gce external", "gce external, ephemeral", "gce external on the user's address", "gce internal",
		"azure", "azure without floating IP")
}

func editsBeforeARelease() map[string]func(*lb) {
	return map[string]func(*lb){
		"other ports":    func(l *lb) { l.ports = "90 91" },
		"a further port": func(l *lb) { l.ports += " 443" },
		"the policy":     func(l *lb) { l.policy = local },
		"the affinity":   func(l *lb) { l.sticky = true },
	}
}

func TestAnEditThatIsUndoneLeavesUpstreamsNames(t *testing.T) {
	onLayouts(t, layoutsNamed("gce external", "gce external on the user's address", "azure"), func(h *harness, y layout, ip string) {
		h.adopt(y.web, ip)
		for _, edit := range editsBeforeARelease() {
			edited := y.web
			edit(&edited)
			h.advance([]lb{y.web}, stage{lbs: []lb{edited}})
			h.advance([]lb{edited}, stage{lbs: []lb{y.web}})
			h.wantUpstreamsNames()
		}
		h.must(h.tryRelease(h.Context(), h.client, "web").Err())
	})
}

func TestAReleaseThatRenamesIsKilled(t *testing.T) {
	t.Parallel()
	for _, y := range returnableLayouts() {
		for name, edit := range editsBeforeARelease() {
			y.cloud.forEachWrite(t, y.name+"/"+name, func(h *harness, n int) bool {
				ip, edited := y.prepare(h), y.web
				edit(&edited)
				h.apply(y.web)
				h.apply(edited)
				w, plan := h.watch([]lb{edited}, []lb{edited}), h.plan(releasing(edited))
				w.allowFor(plan)
				killed := h.killAfter(n, func(ctx context.Context, client *ballast.Client) {
					if plan, err := client.Plan(ctx, releasing(edited)); err == nil {
						client.Apply(ctx, plan, ballast.ApplyOptions{AllowDisruption: true})
					}
				})
				h.must(h.try(releasing(edited)).Err())
				time.Sleep(settleTime)
				w.checkChange(plan.LoadBalancers[0].Impact)
				h.checkRoutes(edited, ip)
				h.wantUpstreamsNames()
				if again := h.tryRelease(h.Context(), h.client, "web"); again.Err() != nil || again.LoadBalancers[0].Remains {
					h.Fatalf("it is not released: %v", again.Err())
				}
				return killed
			})
		}
	}
}

func TestAReleaseByNameNamesTheMissingStep(t *testing.T) {
	onLayouts(t, layoutsNamed("gce external", "gce internal"), func(h *harness, y layout, _ string) {
		h.apply(y.web)
		y.web.ports = "90"
		h.apply(y.web)
		h.ClearCalls()
		h.wantError(h.tryRelease(h.Context(), h.client, "web").Err(), "on another address", "ballast.dev/release")
		if n := h.count(calls.Write); n > 0 {
			h.Fatalf("there were %d writes", n)
		}
	})
}

func TestAReleaseAfterARenameWarnsThatUpstreamWillNotFindIt(t *testing.T) {
	onLayouts(t, layoutsNamed("gce external", "azure"), func(h *harness, y layout, ip string) {
		h.adopt(y.web, ip)
		shop := y.web
		shop.name, shop.movedFrom = "shop", "web"
		h.apply(shop)
		result := h.try(releasing(shop))
		h.must(result.Err())
		h.wantWarning(result, "would build a second one")
		h.checkRoutes(shop, ip)
	})
}

func TestBallastsRestrictionsOutlastARelease(t *testing.T) {
	guarded := layoutsNamed("gce external, local, with ranges", "azure by IP, local, with ranges")
	onLayouts(t, guarded, func(h *harness, y layout, ip string) {
		h.adopt(y.web, ip)
		for range 2 {
			result := h.tryRelease(h.Context(), h.client, "web")
			h.must(result.Err())
			h.wantWarning(result, "Ballast's firewalls stay in force")
		}
		h.checkRoutes(y.web, ip)
		h.audit(request(y.web))
	})
}

func TestADeletedServiceIsTornDownWithoutBeingAdopted(t *testing.T) {
	t.Parallel()
	for _, y := range lists.Filter(layouts(), func(y layout) bool { return y.web.policy != "" && y.web.address == "" }) {
		t.Run(y.name, func(t *testing.T) {
			y.run(t, func(h *harness, _ string) {
				wait, err := h.client.Sync(h.Context(), ballast.Batch{Withdrawn: request(y.web)}, ballast.SyncOptions{})
				h.must(err)
				h.must(wait())
				time.Sleep(settleTime)
				h.wantResources(h.foreign)
			})
		})
	}
}
