package conformance

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/ballast/ballast"
	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/sandbox/calls"
)

// A write of a load balancer that is in use takes 20 s, and Azure makes them one at a time.

func TestAzureAServiceComesAndGoesInOneWriteEach(t *testing.T) {
	onClouds(t, []cloud{azureByIP(), azureByNIC()}, func(h *harness) {
		a, b := lb{name: "a", ports: "80", policy: cluster}, lb{name: "b", ports: "80 443", policy: cluster, sources: []string{office}}
		h.apply(a)
		for _, lbs := range [][]lb{{a, b}, {a}} {
			h.ClearCalls()
			plan := h.plan(pruning(lbs))
			result := h.client.Apply(h.Context(), plan, ballast.ApplyOptions{AllowDisruption: true})
			h.checkTruthful(plan, result)
			if h.writesTo("loadBalancers") != 1 {
				h.Fatalf("the load balancer was written %d times for %d Services", h.writesTo("loadBalancers"), len(lbs))
			}
			h.checkConverged(lbs...)
		}
	})
}

func TestAzureARefusedRiderDoesNotKeepAPortOpen(t *testing.T) {
	t.Parallel()
	azureByIP().run(t, func(h *harness) {
		ip := h.apply(lb{name: "web", ports: "80"}).LoadBalancers[0].Address
		h.azurePut(h.azureBalancer()+"/backendAddressPools/theirs", `{}`)
		h.wantError(h.tryDestroy(only("web")).Err(), "theirs")
		h.checkRoutes(lb{name: "web", ports: "80/stopped"}, ip)
	})
}

// After a failed write, the load balancer reads as if it had worked.
func TestAzureAFailedRemovalIsSeenThrough(t *testing.T) {
	t.Parallel()
	variants := []lb{
		{ports: "80"}, {ports: "80", internal: true}, {ports: "80", address: "own"}, {ports: "80/stopped"}, {ports: "80/stopped", pool: "shared"},
	}
	for i, web := range variants {
		for _, firewalls := range []v1.Lifecycle{v1.LifecycleSync, v1.LifecycleIgnore} {
			azureByIP().forEachWrite(t, fmt.Sprint(i, firewalls), func(h *harness, n int) bool {
				h.cloud.reserve(h, "own")
				web.name = "web"
				h.apply(web, lb{name: "other", ports: "81", internal: web.internal, pool: web.pool})
				ip := h.addresses()["web"]
				h.useFirewallLifecycle(firewalls)
				h.ClearCalls()
				h.fault(calls.Fault{Class: calls.Write, Effect: calls.FailLate, Match: "loadBalancers", Skip: n - 1})
				h.must(h.tryDestroy(only("web")).Err())
				h.checkRoutes(lb{name: "web", ports: "80/stopped"}, ip)
				return h.writesTo("loadBalancers") >= n
			})
		}
	}
}

func TestAzureAStuckLoadBalancerKeepsNoMembersFromTheOther(t *testing.T) {
	t.Parallel()
	azureByIP().run(t, func(h *harness) {
		h.apply(lb{name: "private", ports: "81", internal: true})
		h.fault(calls.Fault{Class: calls.Write, Effect: calls.Stall, Match: "loadBalancers"})
		h.azureEdit(h.azureBalancer(), func(body, _ map[string]any) { body["tags"] = map[string]string{"edited": "by hand"} })
		web := lb{name: "web", ports: "80"}
		ip := h.try(request(web)).LoadBalancers[0].Address
		time.Sleep(settleTime)
		h.checkRoutes(web, ip)
	})
}

func TestAzureStepsInAWriteThatIsCutShortAreNotCalledSkipped(t *testing.T) {
	t.Parallel()
	azureByIP().run(t, func(h *harness) {
		h.apply(lb{name: "first", ports: "81", policy: cluster})
		ctx, cancel := context.WithTimeout(h.Context(), 15*time.Second)
		defer cancel()
		result := h.client.Apply(ctx, h.plan(request(lb{name: "web", ports: "80", policy: cluster})), ballast.ApplyOptions{})
		h.wantError(result.Steps[len(result.Steps)-1].Err, "may still carry it out")
	})
}

// Azure refuses a write of an interface while any load balancer that it belongs to is being written.
func TestAzureInterfacesOutwaitARunOfWritesToTheOtherLoadBalancer(t *testing.T) {
	t.Parallel()
	azureByNIC().run(t, func(h *harness) {
		private, web := lb{name: "private", ports: "81", internal: true}, lb{name: "web", ports: "80"}
		h.apply(private)
		other, plan := h.azureBalancer(), h.plan(request(web))
		results := make(chan *ballast.Plan)
		go func() { results <- h.client.Apply(h.Context(), plan, ballast.ApplyOptions{}) }()
		for i := range 24 {
			time.Sleep(10 * time.Second)
			h.azureEdit(other, func(body, _ map[string]any) { body["tags"] = map[string]string{"edit": fmt.Sprint(i)} })
		}
		h.must((<-results).Err())
		h.checkConverged(private, web)
	})
}
