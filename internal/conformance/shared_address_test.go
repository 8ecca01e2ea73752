package conformance

import (
	"errors"
	"testing"

	"github.com/ballast/ballast"
	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/sandbox/calls"
)

func onSharingClouds(t *testing.T, test func(*harness)) {
	t.Helper()
	onClouds(t, cloudsWith(provider.SharedAddress), test)
}

// sharers returns two load balancers for one address.
func sharers() (a, b lb) {
	return lb{name: "a", ports: "80", shared: "edge"}, beside(lb{name: "b", ports: "81", shared: "edge"})
}

// contenders builds the sharers, each on an address of its own.
func (h *harness) contenders() (a, b lb, before map[string]string) {
	a, b = sharers()
	h.apply(lb{name: a.name, ports: a.ports}, beside(lb{name: b.name, ports: b.ports}))
	return a, b, h.addresses()
}

func TestATakenPortIsRefusedForTheNewcomerAlone(t *testing.T) {
	onSharingClouds(t, func(h *harness) {
		// The newcomer's name comes first.
		newcomer, holder := sharers()
		h.apply(holder)
		newcomer.ports, holder.ports = "80 81", "81 82"
		result := h.try(request(newcomer, holder))
		h.wantError(result.LoadBalancers[0].Err, "TCP/81", "default/b")
		h.must(result.LoadBalancers[1].Err)
		h.wantError(h.try(request(newcomer)).Err(), "TCP/81", "default/b")
		h.checkConverged(holder)
		h.destroyAll()
	})
}

func TestNoSharerMovesUntilAllButOneMay(t *testing.T) {
	onSharingClouds(t, func(h *harness) {
		a, b, before := h.contenders()
		for _, outcome := range h.unconsented(a, b).LoadBalancers {
			h.wantIs(outcome.Err, ballast.ErrDisruptive)
			h.wantAddress(outcome.Name, before[outcome.Name])
		}
		r := request(a, b)
		r.Allow = []ballast.Ref{{Kind: v1.KindLoadBalancer, Namespace: "default", Name: "a"}}
		h.must(h.client.Apply(h.Context(), h.plan(r), ballast.ApplyOptions{Allow: r.Allow}).Err())
		h.wantAddress("a", before["b"])
		h.checkConverged(a, b)
	})
}

func TestTheSharerThatIsApprovedMoves(t *testing.T) {
	onSharingClouds(t, func(h *harness) {
		a, b, before := h.contenders()
		r := request(a, b)
		reports := h.sync(ballast.Batch{Declared: r})
		h.wantIs(reports["b"].Err, ballast.ErrDisruptive, before["b"])
		held, isHeld := errors.AsType[*ballast.ApprovalError](reports["a"].Err)
		if !isHeld {
			h.Fatalf("a has the error %v", reports["a"].Err)
		}
		r.LoadBalancers[0].Annotations = map[string]string{"ballast.dev/approve": held.Token}
		for _, report := range h.sync(ballast.Batch{Declared: r}) {
			h.must(report.Err)
			h.wantAddress(report.Name, before["b"])
		}
		h.checkConverged(a, b)
	})
}

func TestSharersComeAndGoInRunsOfTheirOwn(t *testing.T) {
	onSharingClouds(t, func(h *harness) {
		a, b := sharers()
		ip := h.apply(a).LoadBalancers[0].Address
		w := h.watch([]lb{a}, []lb{a, b})
		h.apply(b)
		w.checkChange(ballast.NoImpact)
		h.wantAddress("b", ip)
		if others := h.status("a").SharedWith; len(others) != 1 || others[0].Name != "b" {
			h.Fatalf("a shares with %v", others)
		}

		// Neither a mistyped name nor another exposure takes a sharer off the address.
		mistyped, internal := b, b
		mistyped.shared, internal.internal = "egde", true
		h.wantIs(h.unconsented(mistyped).Err(), ballast.ErrDisruptive, "new-address")
		h.wantError(h.try(request(internal)).Err(), "xposure")

		w = h.watch([]lb{a, b}, []lb{b})
		h.destroy(only("a"))
		w.checkChange(ballast.NoImpact)
		h.checkConverged(b)
		h.destroy(only("b"))
		h.wantResources(nil)
	})
}

func TestANameIsSharedWithinOneNamespace(t *testing.T) {
	onSharingClouds(t, func(h *harness) {
		a, b := sharers()
		b.namespace = "other"
		h.apply(a, b)
		h.checkConverged(a, b)
		h.wantError(h.try(request(lb{name: "c", ports: "82", vms: []string{"vm-5"}, address: h.addresses()["a"]})).Err(), "sharedAddress")
		h.destroyAll()
	})
}

func TestTheUsersAddressIsSharedAcrossNamespacesByName(t *testing.T) {
	onSharingClouds(t, func(h *harness) {
		ip := h.cloud.reserve(h, "own")
		h.plant()
		a, b := sharers()
		a.address, a.shared = "own", ""
		b.address, b.namespace = ip, "other"
		result := h.try(request(a, b))
		h.must(result.LoadBalancers[0].Err)
		h.wantError(result.LoadBalancers[1].Err, "across namespaces")

		a.shared = b.shared
		h.apply(a, b)
		// The name alone is enough within a namespace.
		h.apply(lb{name: "c", ports: "82", shared: a.shared, vms: []string{"vm-5"}})
		for _, name := range []string{"a", "b", "c"} {
			h.wantAddress(name, ip)
		}
		h.destroyAll()
	})
}

// Kubernetes' users give two Services the IP that the first one got.
func TestThoseThatNameOneAllocatedAddressShareIt(t *testing.T) {
	onSharingClouds(t, func(h *harness) {
		a, b := lb{name: "a", ports: "80", policy: cluster}, lb{name: "b", ports: "81", policy: cluster}
		a.address = h.apply(a).LoadBalancers[0].Address
		b.address, h.retaining = a.address, true
		h.advance([]lb{a}, stage{lbs: []lb{a, b}})
		h.destroy(withItsAddress("a"))
		h.checkConverged(b)
		h.destroy(only("b"))
		h.wantRetained(a.address)
		h.destroyAll()
	})
}

func TestASharedAddressIsRetainedForTheSharerThatAsked(t *testing.T) {
	onSharingClouds(t, func(h *harness) {
		a, b := sharers()
		a.retain = true
		ip := h.apply(a, b).LoadBalancers[0].Address
		h.destroy(only("a"))
		h.destroy(only("b"))
		h.wantRetained(ip)
		h.apply(b)
		h.wantAddress("b", ip)
		h.destroy(withItsAddress("a"))
		h.checkConverged(b)
		h.destroy(only("b"))
		h.wantResources(nil)
	})
}

// The leaver fails, so the other's last round finds it still on the share's former address.
func TestAShareKeepsTheAddressThatItsPlanChose(t *testing.T) {
	onClouds(t, cloudsWith(provider.SharedAddress, provider.Internal), func(h *harness) {
		a, b := sharers()
		ip := h.apply(lb{name: a.name, ports: a.ports}, b).LoadBalancers[0].Address
		b.shared, b.internal = "", true
		h.fault(calls.Fault{Class: calls.Write, Effect: calls.Deny, Match: "ballast-b-", Count: 1 << 30})
		h.must(h.try(request(a, b)).LoadBalancers[0].Err)
		h.wantAddress("a", ip)
	})
}

// A sharer whose move away was killed is on two addresses, one of which another load balancer now has to itself.
func TestAHalfMovedSharerNeverSharesUnasked(t *testing.T) {
	t.Parallel()
	for _, c := range []cloud{gceEphemeral(), azureFloating(), alibabaServerGroup()} {
		for _, share := range []string{"", "edge"} {
			c.forEachWrite(t, "then "+share, func(h *harness, n int) bool {
				a, b := lb{name: "a", ports: "80", shared: "edge"}, lb{name: "b", ports: "81", shared: "edge"}
				h.apply(a, b)
				a.shared, b.shared, b.retain = "", "", true
				killed := h.killApplyAfter(n, []lb{a, b})
				h.retaining, b.shared = true, share
				h.apply(a, b)
				h.checkConverged(a, b)
				if at := h.addresses(); at["a"] == at["b"] {
					h.Fatalf("both are at %s", at["a"])
				}
				return killed
			})
		}
	}
}

// The share's last user keeps its address, and fails to take the share's name off it. The newcomer fails too, and plans again.
func TestANewcomerNeverJoinsTheAddressThatItsPlanPassedOver(t *testing.T) {
	// Either of them may make the first write.
	for _, effects := range [][]calls.Effect{{calls.Deny, calls.FailLate}, {calls.FailLate, calls.Deny}} {
		t.Run(string(effects[0]), func(t *testing.T) {
			onSharingClouds(t, func(h *harness) {
				a, b := lb{name: "a", ports: "80", pool: "all", shared: "edge"}, lb{name: "b", ports: "81", pool: "all", shared: "edge"}
				ip := h.apply(a).LoadBalancers[0].Address
				a.shared = ""
				for _, effect := range effects {
					h.fault(calls.Fault{Class: calls.Write, Effect: effect})
				}
				h.unconsented(a, b)
				if now := h.addresses(); now["a"] != ip || now["b"] == ip {
					h.Fatalf("a was at %s, and the addresses are now %v", ip, now)
				}
			})
		})
	}
}

func TestAReleaseSaysThatASharerKeepsTheAddress(t *testing.T) {
	onClouds(t, cloudsWith(provider.SharedAddress, provider.RetainedAddress), func(h *harness) {
		a, b := sharers()
		a.retain = true
		ip := h.apply(a, b).LoadBalancers[0].Address
		selection := only("a")
		selection.ReleaseAddress = true
		h.wantWarning(h.tryDestroy(selection), "is not freed while")
		h.wantAddress("b", ip)
	})
}

// Both stop sharing, and a is the one to keep the address. A plan that cannot read b must not take b for staying on it.
func TestAFailedReadCostsNoSharerItsAddress(t *testing.T) {
	gceEndpointGroups().run(t, func(h *harness) {
		a, b := sharers()
		ip := h.apply(a, b).LoadBalancers[0].Address
		a.shared, b.shared = "", ""
		h.fault(calls.Fault{Class: calls.Read, Effect: calls.Deny, Match: "networkEndpointGroups/ballast-b-", Count: 1 << 30})
		h.wantError(h.try(request(a, b)).LoadBalancers[0].Err, "it may keep "+ip)
		h.ClearFaults()
		h.apply(a, b)
		h.wantAddress("a", ip)
	})
}
