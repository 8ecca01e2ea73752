package conformance

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ballast/ballast"
	"github.com/ballast/ballast/internal/sandbox"
)

func (h *harness) setUnreachable(unreachable bool) {
	h.Helper()
	h.must(h.PutZone("us-central1-b", sandbox.Zone{Unreachable: unreachable}))
}

func TestGCEAnUnreachableZoneHoldsUpOnlyItsOwn(t *testing.T) {
	onClouds(t, []cloud{gceReserved(), gceEndpointGroups(), gceInstanceGroups(), gceProxy()}, func(h *harness) {
		h.plant()
		from := h.cloud.fit(lb{name: "web", ports: "80", vms: []string{"vm-1", "vm-5"}})
		h.apply(from...)
		h.setUnreachable(true)
		h.ClearCalls()
		started := time.Now()
		h.wantWarning(h.try(request(from...)), "us-central1-b")
		h.wantNoWrites()
		status := h.status("web")
		if status.Err != nil || status.Healthy() != 1 || !strings.Contains(fmt.Sprint(status.Problems), "us-central1-b") {
			h.Fatalf("the status is %+v", status)
		}
		if waited := time.Since(started); waited > time.Minute {
			h.Fatalf("it took %s", waited)
		}

		// vm-5 is in that zone, and has a tag of its own.
		to := h.cloud.fit(lb{name: "web", ports: "80", sources: []string{office}, vms: []string{"vm-3", "vm-5"}})
		other := lb{name: "other", ports: "80", vms: []string{"vm-6"}}
		w := h.watch(from, append(to, other))
		result := h.unconsented(append(to, other)...)
		h.must(result.Err())
		w.allowFor(result) // a target pool cannot drain
		w.checkChange(ballast.NoImpact)
		h.checkRoutes(to[0], h.addresses()["web"])
		h.must(h.tryDestroy(only("other")).Err())

		without := slices.Clone(to)
		without[0].vms = []string{"vm-3"}
		h.wantError(h.try(request(without...)).Err(), "us-central1-b")
		h.setUnreachable(false)
		h.apply(without...)
		h.checkConverged(without...)
	})
}

func TestGCEAnUnreachableZoneLosesNoMemberAndLeaksNoGroup(t *testing.T) {
	onGroups(t, func(h *harness) {
		h.label("blue", "vm-1", "vm-2")
		web := lb{name: "web", ports: "80", role: "blue", vms: []string{"vm-1", "vm-2"}}
		ip := h.apply(web).LoadBalancers[0].Address
		h.setUnreachable(true)
		h.apply(web)
		h.wantError(h.tryDestroy(only("web")).Err(), "us-central1-b")
		h.checkRoutes(web, ip)
		h.setUnreachable(false)
		h.destroyAll()
	})
}

func TestGCEAZoneThatDoesNotExistHoldsUpNobodyElse(t *testing.T) {
	gceEndpointGroups().run(t, func(h *harness) {
		a, b := lb{name: "a", ports: "80", pool: "named"}, lb{name: "b", ports: "90", pool: "named"}
		h.apply(a, b)
		a.gce.Zones = []string{"us-central1-x"}
		plan := h.plan(request(a, b))
		h.wantError(plan.LoadBalancers[0].Err, "spec.gce.zones", "no zone us-central1-x")
		h.must(plan.LoadBalancers[1].Err)
	})
}
