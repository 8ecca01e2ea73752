package conformance

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ballast/ballast"
	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/sandbox/calls"
)

func TestAzureStaleAllowOpensNobodyElse(t *testing.T) {
	azureByIP().run(t, func(h *harness) {
		a, c := lb{name: "a", ports: "80", pool: "p"}, lb{name: "c", ports: "443", pool: "p"}
		h.apply(a, c)
		a.vms, c.vms = []string{"vm-1", "vm-2"}, []string{"vm-1", "vm-2"}
		h.apply(c)
		b := lb{name: "b", ports: "80", vms: []string{"vm-3"}, sources: []string{office}}
		h.wantError(h.try(request(b)).Err(), "spec.sourceRanges", "default/a first")
		h.apply(a, c)
		h.apply(b)
		h.checkConverged(a, b, c)
	})
}

func TestAzureNeighboursChangeRangesTogether(t *testing.T) {
	azureByIP().run(t, func(h *harness) {
		open := []lb{{name: "a", ports: "80"}, {name: "b", ports: "80"}}
		closed := []lb{{name: "a", ports: "80", sources: []string{office}}, {name: "b", ports: "80", sources: []string{office}}}
		h.apply(open...)
		h.advance(open, stage{lbs: closed})

		// b's old port must not open with a's.
		parted := []lb{{name: "a", ports: "80"}, {name: "b", ports: "81"}}
		w := h.watch(closed, parted)
		h.wantError(h.try(request(parted...)).Err(), "default/b also sends")
		h.apply(parted...)
		w.checkChange(ballast.NoImpact)
	})
}

func TestAzureOneContributorsIPIsRefused(t *testing.T) {
	for code, status := range map[string]int{"LinkedAuthorizationFailed": http.StatusForbidden,
		"ReferencedResourceNotProvisioned": http.StatusBadRequest} {
		azureByIP().run(t, func(h *harness) {
			h.cloud.reserve(h, "locked")
			h.client = h.open(ballast.Options{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
				if r.Method == http.MethodPut {
					body, _ := io.ReadAll(r.Body)
					r.Body = io.NopCloser(bytes.NewReader(body))
					if bytes.Contains(body, []byte("publicIPAddresses/locked")) {
						refusal := `{"error": {"code": "` + code + `", "message": "Cannot use ` + azureNetwork + `publicIPAddresses/locked."}}`
						return &http.Response{StatusCode: status, Body: io.NopCloser(strings.NewReader(refusal)), Request: r}, nil
					}
				}
				return h.Transport().RoundTrip(r)
			})})
			h.cloud.reserve(h, "free")
			good := lb{name: "good", ports: "80", policy: cluster, address: "free"}
			result := h.try(request(lb{name: "bad", ports: "80", policy: cluster, address: "locked"}, good))
			h.wantError(result.LoadBalancers[0].Err, code)
			h.must(result.LoadBalancers[1].Err)
			time.Sleep(settleTime)
			h.checkServes(good, result.LoadBalancers[1].Address)
		})
	}
}

func TestAzureSwitchFromASharedPoolToColdMembersHasNoGap(t *testing.T) {
	azureFloating().run(t, func(h *harness) {
		before := []lb{{name: "a", ports: "80", pool: "both"}, {name: "b", ports: "81", pool: "both"}}
		h.apply(before...)
		h.advance(before, stage{lbs: []lb{{name: "a", ports: "80", pool: "other", vms: []string{"vm-4"}}, before[1]}})
	})
}

func TestAzureLostPrivateAddressIsAnnounced(t *testing.T) {
	azureByIP().run(t, func(h *harness) {
		web := lb{name: "web", ports: "80", internal: true}
		h.apply(web)
		h.call("DELETE", h.azureBalancer()+azureVersion, "")
		time.Sleep(settleTime)
		if impact := h.plan(request(web)).LoadBalancers[0].Impact; impact != ballast.NewAddress {
			h.Fatalf("the impact is %s", impact)
		}
	})
}

func TestAzurePinnedAddressIsNotGivenAway(t *testing.T) {
	azureByIP().run(t, func(h *harness) {
		firstFree := h.apply(lb{name: "scout", ports: "80", internal: true}).LoadBalancers[0].Address
		h.destroyAll()
		lbs := []lb{
			{name: "a", ports: "80", internal: true}, {name: "b", ports: "81", internal: true, address: firstFree},
			{name: "c", ports: "82", internal: true},
		}
		h.apply(lbs...)
		h.checkConverged(lbs...)
	})
}

func TestAzureBusyInterfaceDelaysOnlyItsPool(t *testing.T) {
	azureByIP().run(t, func(h *harness) {
		h.apply(lb{name: "hosts", ports: "80", azure: v1.AzureOptions{Membership: v1.AzureByNIC}})
		h.fault(calls.Fault{Class: calls.Write, Effect: calls.Stall, Match: "vm-6"})
		h.azureEdit(azureNetwork+"networkInterfaces/vm-6-nic", func(body, _ map[string]any) { body["tags"] = map[string]string{"a": "b"} })
		h.apply(lb{name: "hosts", ports: "443", azure: v1.AzureOptions{Membership: v1.AzureByNIC}}, lb{name: "other", ports: "81"})
	})
}

func TestAzureMembersLeaveAPoolAfterAUserThatIsSlowToLeaveIt(t *testing.T) {
	onClouds(t, []cloud{azureByIP()}, func(h *harness) {
		mover, stayer := lb{name: "mover", ports: "80", policy: cluster}, lb{name: "stayer", ports: "81", policy: cluster}
		h.apply(mover, stayer)
		h.client = h.open(ballast.Options{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
			if isWrite(r) && strings.Contains(r.URL.Path, "-internal") {
				time.Sleep(25 * time.Second)
			}
			return h.Transport().RoundTrip(r)
		})})
		mover.internal = true
		mover.vms = []string{"vm-2", "vm-4"}
		stayer.vms = []string{"vm-2", "vm-4"}
		h.apply(mover, stayer)
		h.checkConverged(mover, stayer)
	})
}

// Two runs choose different addresses for one load balancer. Both write the same record, which names its frontend.
func TestAzureTwoRunsLeaveNoFrontendWithoutARecord(t *testing.T) {
	azureFloating().run(t, func(h *harness) {
		alone := lb{name: "web", ports: "80/stopped", policy: cluster}
		sharing := alone
		sharing.shared = "edge"
		var first sync.Once
		overtaken := h.open(ballast.Options{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
			if isWrite(r) {
				first.Do(func() { applyAs(h.Context(), h.client, []lb{sharing}) })
			}
			return h.Transport().RoundTrip(r)
		})})
		applyAs(h.Context(), overtaken, []lb{alone})
		h.apply(alone)
		h.checkConverged(alone)
		if frontends := h.azureGet(h.azureBalancer()).Properties.FrontendIPConfigurations; len(frontends) != 1 {
			h.Fatalf("it has the frontends %+v", frontends)
		}
	})
}

// dropFromAzureBalancer deletes by hand the items of a list whose names contain a text.
func (h *harness) dropFromAzureBalancer(text string, inLists ...string) {
	h.azureEdit(h.azureBalancer(), func(_, properties map[string]any) {
		for _, list := range inLists {
			properties[list] = slices.DeleteFunc(properties[list].([]any), func(item any) bool {
				return strings.Contains(item.(map[string]any)["name"].(string), text)
			})
		}
	})
	h.settle()
}

// A load balancer with no open port has no rules, so once its record is gone nothing says whose its frontend is.
func TestAzureAFrontendWithoutARecordKeepsItsAddress(t *testing.T) {
	for name, web := range map[string]lb{
		"shared":        {name: "web", ports: "80/stopped", shared: "edge"},
		"internal":      {name: "web", ports: "80/stopped", internal: true},
		"closed family": {name: "web", ports: "80", shared: "edge", families: "46", sources: []string{office}},
	} {
		t.Run(name, func(t *testing.T) {
			azureFloating().run(t, func(h *harness) {
				addresses := h.apply(web).LoadBalancers[0].Addresses
				h.dropFromAzureBalancer("-record", "probes")
				other := lb{name: "other", ports: "81"}
				h.apply(other)
				if now := h.apply(web).LoadBalancers[0].Addresses; !slices.Equal(now, addresses) {
					h.Fatalf("it has moved from %v to %v", addresses, now)
				}
				h.checkConverged(web, other)
				h.destroyAll()
			})
		})
	}
}

func TestAzureARecordWithoutItsFrontendIsUsedAgainOrDeleted(t *testing.T) {
	for _, applied := range []bool{false, true} {
		t.Run(fmt.Sprint("applied again ", applied), func(t *testing.T) {
			azureByIP().run(t, func(h *harness) {
				web, other := lb{name: "web", ports: "80", internal: true}, lb{name: "other", ports: "81", internal: true}
				h.apply(web, other)
				h.dropFromAzureBalancer("ballast-web", "loadBalancingRules", "frontendIPConfigurations")
				_, _, err := h.client.ExportTerraform(h.Context(), request(web, other), ballast.ExportOptions{})
				h.must(err)
				if applied {
					h.apply(web)
					h.checkConverged(web, other)
				}
				h.must(h.tryDestroy(only("web")).Err())
				if statuses, err := h.client.Status(h.Context()); err != nil || len(statuses) != 1 {
					h.Fatalf("got %+v, %v", statuses, err)
				}
				h.destroyAll()
			})
		})
	}
}
