package conformance

import (
	"slices"
	"testing"
	"time"

	"github.com/ballast/ballast"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/sandbox/calls"
)

func onAzurePools(t *testing.T, test func(*harness)) {
	t.Helper()
	onClouds(t, []cloud{azureByIP(), azureByNIC()}, test)
}

func (h *harness) azurePool() string {
	h.Helper()
	return h.azureGet(h.azureBalancer()).Properties.BackendAddressPools[0].ID
}

func TestAzureStatusShowsADrain(t *testing.T) {
	onAzurePools(t, func(h *harness) {
		_, w, kill := h.startDrain(lb{name: "web", ports: "80"})
		defer w.disconnect()
		defer kill()
		draining := lists.Filter(h.status("web").Backends, func(b ballast.Backend) bool { return b.Health == "draining" })
		if len(draining) != 1 || draining[0].Name != "vm-3" {
			h.Fatalf("the backends are %+v", h.status("web").Backends)
		}
	})
}

func TestAzureTakesBackADownThatWasSetByHand(t *testing.T) {
	onAzurePools(t, func(h *harness) {
		web := lb{name: "web", ports: "80"}
		h.apply(web)
		h.azureEdit(h.azurePool(), func(_, pool map[string]any) {
			pool["loadBalancerBackendAddresses"].([]any)[0].(map[string]any)["properties"].(map[string]any)["adminState"] = "Down"
		})
		time.Sleep(settleTime)
		result := h.unconsented(web)
		h.must(result.Err())
		h.wantWarning(result, "name it in backends.exclude")
		h.checkConverged(web)
	})
}

func TestAzureWarnsThatANATRuleRulesOutADrain(t *testing.T) {
	onAzurePools(t, func(h *harness) {
		web := lb{name: "web", ports: "80", drain: "1h"}
		h.apply(web)
		front := h.azureGet(h.azureBalancer()).Properties.FrontendIPConfigurations[0].ID
		nat := wire{"name": "ssh", "properties": wire{
			"protocol": "Tcp", "frontendPortRangeStart": 2200, "frontendPortRangeEnd": 2299, "backendPort": 22,
			"frontendIPConfiguration": wire{"id": front}, "backendAddressPool": wire{"id": h.azurePool()},
		}}
		h.azureEdit(h.azureBalancer(), func(_, balancer map[string]any) { balancer["inboundNatRules"] = []any{nat} })
		time.Sleep(settleTime)
		web.exclude = []string{"vm-3"}
		h.wantWarning(h.unconsented(web), "vm-3 are not drained, since the inbound NAT rule ssh")
		h.wantMembers("web", "vm-1", "vm-2")
	})
}

func TestAzureDoesNotWaitForUDP(t *testing.T) {
	onAzurePools(t, func(h *harness) {
		dns := lb{name: "dns", ports: "53/udp", drain: "1h"}
		h.apply(dns)
		dns.exclude = []string{"vm-3"}
		started := time.Now()
		h.must(h.unconsented(dns).Err())
		if took := time.Since(started); took > 3*time.Minute {
			h.Fatalf("it took %s", took)
		}
		h.wantMembers("dns", "vm-1", "vm-2")
	})
}

func TestAzureDrainsInTheNewPoolWhenOthersKeepTheOld(t *testing.T) {
	onAzurePools(t, func(h *harness) {
		a, b := lb{name: "a", ports: "80", pool: "blue", families: "46"}, lb{name: "b", ports: "81", pool: "blue"}
		h.apply(a, b)
		moved := lb{name: "a", ports: "80", families: "46", vms: []string{"vm-3", "vm-4"}}
		w := h.watch([]lb{a, b}, []lb{moved, b})
		h.must(h.unconsented(moved, b).Err())
		w.wantDrained(moved, "vm-1", "vm-2")
		if slices.ContainsFunc(w.connected(), func(open *openConnection) bool { return open.vm == "vm-3" && !open.cut.IsZero() }) {
			h.Fatalf("a connection to vm-3, which stays, was cut")
		}
		h.checkConverged(moved, b)
	})
}

// Without floating IP the security rules name the members, and narrow only after the pool's last step.
func TestAzureDrainDoesNotHoldUpANewUsersSecurityRules(t *testing.T) {
	onClouds(t, []cloud{azureByIP()}, func(h *harness) {
		after, w, kill := h.startDrain(lb{name: "a", ports: "80", pool: "blue"})
		defer w.disconnect()
		defer kill()
		other := lb{name: "b", ports: "81", pool: "blue", vms: after[0].vms, sources: []string{"198.51.100.0/24"}}
		started := time.Now()
		h.must(h.sync(ballast.Batch{Declared: request(other)})["b"].Err)
		if took := time.Since(started) - settleTime; took > 3*time.Minute {
			h.Fatalf("it took %s", took)
		}
		h.checkRoutes(other, h.addresses()["b"])
	})
}

func TestAzureKeepsDrainingMembersUntilTheirRulesSwitch(t *testing.T) {
	onClouds(t, []cloud{azureByIP()}, func(h *harness) {
		green := []string{"vm-4", "vm-5"}
		a, b := lb{name: "a", ports: "80"}, lb{name: "b", ports: "81", pool: "green", vms: green}
		moved := lb{name: "a", ports: "80", pool: "green", vms: green}
		h.apply(a, b)
		h.setHealthy(false, green...)
		time.Sleep(settleTime)
		w := h.watch([]lb{a}, []lb{moved})
		defer w.disconnect()
		wait, err := h.client.Sync(h.Context(), ballast.Batch{Declared: request(moved)}, ballast.SyncOptions{})
		h.must(err)
		time.Sleep(90 * time.Second)
		h.must(h.unconsented(b).Err())
		h.setHealthy(true, green...)
		h.must(wait())
		w.checkDrained(a, moved)
		h.checkConverged(moved, b)
	})
}

// After a failed write, an interface shows a pool that it may not be in. Only a member that is in it can be set Down.
func TestAzureAMemberWhoseJoinFailedLeaves(t *testing.T) {
	t.Parallel()
	azureByNIC().run(t, func(h *harness) {
		web := lb{name: "web", ports: "80"}
		h.apply(web)
		h.fault(calls.Fault{Class: calls.Write, Match: "networkInterfaces", Effect: calls.FailLate, Count: 1000})
		h.wantError(h.try(request(lb{name: "web", ports: "80", vms: sixVMs()[:4]})).Err(), "vm-4")
		h.ClearFaults()
		h.apply(web)
		h.checkConverged(web)
	})
}

// A fault sets the jobs of a shared pool apart, so that one plans again while another's write is in flight.
func TestAzureAJobThatPlansAloneCutsNoDrainShort(t *testing.T) {
	t.Parallel()
	narrowing := backendScenarios()[1].stages
	for _, effect := range []calls.Effect{calls.LoseReply, calls.FailLate} {
		for write := 1; write <= 5; write++ {
			(&sweep{cloud: azureByNIC(), earlier: narrowing[:1], next: narrowing[1]}).inCloud(t, func(w *watch) {
				w.rideOut(effect, narrowing[1].lbs, write)
				w.checkChange(ballast.NoImpact)
				w.checkConverged(narrowing[1].lbs...)
			})
		}
	}
}
