package conformance

import (
	"testing"

	"github.com/ballast/ballast"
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
			if h.checkTruthful(plan, result); h.writesTo("loadBalancers") != 1 {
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
