package conformance

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ballast/ballast"
	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/sandbox/calls"
	"github.com/ballast/ballast/internal/sandbox/world"
)

func TestGCEVMsTaggedWithTheirOwnNames(t *testing.T) {
	onClouds(t, []cloud{gceReserved(), gceEndpointGroups(), gceProxy()}, func(h *harness) {
		vms := h.numberedVMs(100, 80)
		web := h.cloud.fit(lb{name: "web", ports: "80", vms: vms, policy: cluster})
		for _, shared := range [][]string{{"workers"}, nil} {
			for _, name := range vms {
				h.editVM(name, world.VMEdit{Tags: append([]string{name}, shared...)})
			}
			h.apply(web...)
			h.checkConverged(web...)
		}
	})
}

func TestGCEAMemberThatSomebodyElseRemovesFirst(t *testing.T) {
	t.Parallel()
	gceReserved().run(t, func(h *harness) {
		h.apply(lb{name: "web", ports: "80"})
		var once sync.Once
		h.client = h.open(ballast.Options{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
			if strings.HasSuffix(r.URL.Path, "/removeInstance") {
				once.Do(func() {
					h.call("POST", r.URL.Path, `{"instances": [{"instance": "zones/us-central1-c/instances/vm-3"}]}`)
					time.Sleep(10 * time.Second)
				})
			}
			return h.Transport().RoundTrip(r)
		})})
		shrunk := lb{name: "web", ports: "80", vms: []string{"vm-1"}}
		h.apply(shrunk)
		h.checkConverged(shrunk)
	})
}

func TestGCEAVMThatStopsWhileItsHealthIsRead(t *testing.T) {
	t.Parallel()
	gceReserved().run(t, func(h *harness) {
		h.apply(lb{name: "web", ports: "80"})
		h.client = h.open(ballast.Options{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
			if isHealthRead(r.URL.Path) {
				h.editVM("vm-2", world.VMEdit{Stopped: new(true)})
			}
			return h.Transport().RoundTrip(r)
		})})
		started := time.Now()
		if status := h.status("web"); status.Err != nil || status.Healthy() != 2 || time.Since(started) > 5*time.Second {
			h.Fatalf("after %s, the status is %+v", time.Since(started), status)
		}
	})
}

// TestGCERequestsFollowTheAPIDescription checks what the cloud tolerates from other clients, so that the sandbox does too.
func TestGCERequestsFollowTheAPIDescription(t *testing.T) {
	t.Parallel()
	gceDefault().run(t, func(h *harness) {
		h.client = h.open(ballast.Options{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
			var body struct {
				Name     string
				Backends []struct{ Group string }
			}
			if r.GetBody != nil {
				text, _ := r.GetBody()
				_ = json.NewDecoder(text).Decode(&body)
			}
			switch {
			case r.Method == http.MethodPatch && strings.Contains(r.URL.Path, "/firewalls/") && body.Name == "":
				h.Error("a firewall's patch has no name")
			case len(body.Backends) > 0 && !strings.HasPrefix(body.Backends[0].Group, "https://www.googleapis.com/"):
				h.Errorf("a backend's group is %s", body.Backends[0].Group)
			case strings.HasSuffix(r.URL.Path, "/aggregated/instances") && !r.URL.Query().Has("fields"):
				h.Error("every VM is read in full")
			}
			return h.Transport().RoundTrip(r)
		})})
		h.apply(lb{name: "web", ports: "80"})
		h.apply(lb{name: "web", ports: "80 443"})
	})
}

func TestGCEEveryProbeRangeIsDiagnosed(t *testing.T) {
	t.Parallel()
	gceReserved().run(t, func(h *harness) {
		h.apply(lb{name: "web", ports: "80"})
		h.ownerDenies("theirs", "209.85.152.0/22", 1)
		if status := h.status("web"); !strings.Contains(fmt.Sprint(status.Problems), "firewall theirs blocks the health probes") {
			h.Fatalf("the status is %+v", status)
		}
	})
}

func TestGCEAPlanRefusesWhatNoQuotaHasRoomFor(t *testing.T) {
	t.Parallel()
	for metric, limit := range map[string]int{
		"STATIC_ADDRESSES": 1, "EXTERNAL_NETWORK_LB_FORWARDING_RULES": 1, "REGIONAL_EXTERNAL_NETWORK_LB_BACKEND_SERVICES": 1,
		"NETWORK_ENDPOINT_GROUPS": 5, "HEALTH_CHECKS": 1, "FIREWALLS": 4 + 3,
	} {
		gceDefault().run(t, func(h *harness) {
			h.must(h.SetQuotas(map[string]int{"gce/" + metric: limit}))
			a, b := lb{name: "a", ports: "80"}, lb{name: "b", ports: "80"}
			h.wantError(h.plan(request(a, b)).LoadBalancers[1].Err, metric)
			h.must(h.try(request(a, b)).LoadBalancers[0].Err)
			h.checkConverged(a)
		})
	}
}

func TestGCEAnUnreadQuotaIsAssumed(t *testing.T) {
	t.Parallel()
	gceReserved().run(t, func(h *harness) {
		h.must(h.Deny(map[string][]string{"gce": {"compute.projects.get", "compute.regions.get"}}))
		plan := h.plan(request(numbered(51, lb{name: "web", ports: "80"})...))
		h.must(plan.Err())
		warned := lists.Filter(plan.LoadBalancers, func(o ballast.Outcome) bool {
			return strings.Contains(fmt.Sprint(o.Warnings), "TARGET_POOLS")
		})
		if len(warned) != 1 {
			h.Fatalf("%d load balancers have the warning", len(warned))
		}
	})
}

func TestGCEAnApplySeesPastLaggingLists(t *testing.T) {
	onClouds(t, []cloud{gceEphemeral(), gceEndpointGroups(), gceProxy()}, func(h *harness) {
		h.plant()
		h.lagEveryWrite()
		first := h.cloud.fit(lb{name: "web", ports: "80", sources: []string{office}})
		second := h.cloud.fit(lb{name: "web", ports: "443", sticky: true, vms: []string{"vm-4"}})
		h.advance(nil, stage{lbs: first})
		h.advance(first, stage{lbs: second})
		h.client = h.open(ballast.Options{})
		h.must(h.tryDestroy(only("web")).Err())
		h.wantResources(h.foreign)
	})
}

// An ephemeral IP is known only from its rule, which has another name after a move.
func TestGCEAnUnlistedRuleIsFoundAfterAMove(t *testing.T) {
	t.Parallel()
	gceEphemeral().forEachWrite(t, "lags", func(h *harness, n int) bool {
		h.apply(lb{name: "web", ports: "80"})
		moved := lb{name: "web", ports: "80", gce: v1.GCEOptions{NetworkTier: v1.GCEStandard}}
		h.ClearCalls()
		h.lagBehind([]lb{moved}, n)
		if got := len(h.Addresses()); got != 2 {
			h.Fatalf("%d addresses were allocated for one move", got)
		}
		return h.count(calls.Write) > n
	})
}
