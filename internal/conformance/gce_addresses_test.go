package conformance

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ballast/ballast"
	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/sandbox/calls"
)

// gceAddressScenarios are about GCE's rules and firewalls on addresses that are internal or shared.
func gceAddressScenarios() []scenario {
	offices, partners := []string{office}, []string{partner}
	inside := func(ports string, sources []string) lb {
		return lb{ports: ports, internal: true, sources: sources, vms: []string{"vm-1"}}
	}
	sharing := inside("80 100-101", partners)
	sharing.shared = "inside"
	a := lb{name: "a", ports: "80", shared: "edge", sources: offices}
	apart, together := beside(lb{name: "b", ports: "80 81", sources: partners}), beside(lb{name: "b", ports: "81", sources: partners})
	together.shared, together.vms = "edge", []string{"vm-6"}
	return []scenario{
		edits("internal rules are packed", inside("80", nil), inside("80 100-139", offices), inside("80 100-140", offices),
			inside("80 100-200", partners), sharing).on(kindBackendServices),
		inputs("a sharer trades a taken port", []lb{a, apart}, []lb{a, together}, []lb{a, apart}).movingOnly("b", 1, 2).onGCE(),
		inputs("a sharer's ports and sources change", []lb{a, together},
			[]lb{{name: "a", ports: "82 83/stopped", shared: "edge", sources: partners}, together},
			[]lb{{name: "a", ports: "83", shared: "edge", sources: offices}, together}).onGCE(),
		edits("ranges go while a port stops", lb{ports: "22 23", sources: offices}, lb{ports: "22 23/stopped"}).onGCE(),
	}
}

// A second run may still see the rule on the old address, after the firewalls that guarded it have gone.
func TestGCEALaggingDeletionClosesNoSharersPort(t *testing.T) {
	t.Parallel()
	gceEndpointGroups().run(t, func(h *harness) {
		a := lb{name: "a", ports: "80", shared: "edge", sources: []string{office}}
		apart := beside(lb{name: "b", ports: "80 81", sources: []string{partner}})
		together := beside(lb{name: "b", ports: "81", sources: []string{partner}, shared: "edge"})
		h.apply(a, apart)
		w := h.watch([]lb{a, apart}, []lb{a, together})
		w.movers = []string{"b"}
		h.fault(calls.Fault{Class: calls.Write, Effect: calls.Lag, Match: "-tcp-80"})
		applyAs(h.Context(), h.client, w.to)
		applyAs(h.Context(), h.open(ballast.Options{}), w.to)
		h.ClearFaults()
		time.Sleep(settleTime)
		w.checkChange(ballast.NewAddress)
		h.checkConverged(w.to...)
	})
}

func TestGCEATargetPoolGetsABackendServiceForIPv6(t *testing.T) {
	t.Parallel()
	gceDefault().run(t, func(h *harness) {
		h.plant()
		pool, dual := lb{name: "web", ports: "80", gce: asType(v1.GCETargetPool)}, lb{name: "web", ports: "80", families: "46"}
		h.apply(pool)
		h.advance([]lb{pool}, stage{lbs: []lb{dual}})
		h.gceResource("targetPools", "web")
		h.gceResource("backendServices", "web-ipv6")
		if status := h.status("web"); status.Healthy() != 3 {
			h.Fatalf("the status is %+v", status)
		}
		h.destroyAll()
	})
}

func TestGCEWhatIPv6CannotDoIsRefused(t *testing.T) {
	t.Parallel()
	gceDefault().run(t, func(h *harness) {
		h.cloud.reserve(h, "own")
		h.ClearCalls()
		for field, l := range map[string]lb{
			"spec.ports":           {ports: "53 53/udp", internal: true},
			"spec.sharedAddress":   {ports: "80", internal: true, shared: "inside"},
			"spec.gce.subnetwork":  {ports: "80", internal: true, gce: v1.GCEOptions{Subnetwork: "default"}},
			"spec.gce.networkTier": {ports: "80", gce: v1.GCEOptions{NetworkTier: v1.GCEStandard}},
			"spec.address":         {ports: "80", address: "own"},
		} {
			l.name, l.families = "web", "6"
			h.wantError(h.try(request(l)).Err(), field, "IPv6")
		}
		const quota = "STATIC_EXTERNAL_IPV6_ADDRESS_RANGES"
		h.must(h.SetQuotas(map[string]int{"gce/" + quota: 0}))
		h.wantError(h.try(request(lb{name: "web", ports: "80", families: "46"})).Err(), quota)
		h.wantNoWrites()
	})
}

func TestGCETheUsersIPv6Address(t *testing.T) {
	t.Parallel()
	gceDefault().run(t, func(h *harness) {
		h.gce("POST", gceRegional+"addresses",
			`{"name": "own6", "ipVersion": "IPV6", "ipv6EndpointType": "NETLB", "subnetwork": "`+gceRegional+`subnetworks/default"}`)
		h.plant()
		ip := h.gceResource("addresses", "own6").Address
		a, b := lb{name: "a", ports: "80", families: "6", address: "own6", sources: []string{office6}}, lb{name: "b", ports: "81"}
		b.families, b.address = "6", ip
		h.advance(nil, stage{lbs: []lb{a}})
		h.apply(b)
		h.wantAddress("b", ip)
		h.checkRoutes(b, ip)
		h.destroyAll()
	})
}

func TestGCEABlockOfOneFamilyLeavesTheOther(t *testing.T) {
	t.Parallel()
	gceDefault().run(t, func(h *harness) {
		h.ownerDenies("lockdown", "0.0.0.0/0", 100)
		h.ownerDenies("block", partner6, 1000)
		h.ownerDenies("closing", "::/0", 1000)
		web := lb{name: "web", ports: "80", families: "6"}
		result := h.apply(web).LoadBalancers[0]
		web.sources = []string{office6, stranger6, neighbour6}
		h.checkServes(web, result.Address)
		if len(result.Warnings) > 0 {
			h.Errorf("it has the warnings %q", result.Warnings)
		}
	})
}

// Every address, rule and firewall is deleted in turn. The next apply has no movedFrom any more.
func TestGCEAddressesAndNamesSurviveADeletionByHand(t *testing.T) {
	t.Parallel()
	gceDefault().run(t, func(h *harness) {
		a, b := lb{name: "old", ports: "80", shared: "edge", families: "46"}, beside(lb{name: "b", ports: "81", shared: "edge", families: "46"})
		h.apply(a, b)
		a.name, a.movedFrom = "a", "old"
		h.apply(a)
		a.movedFrom = ""
		want := h.endpoints()["a"]
		for _, r := range h.Resources() {
			if slices.Contains([]string{"addresses", "forwardingRules", "firewalls"}, r.Kind) {
				h.must(h.DeleteResource("gce", r.Kind, r.Name))
				h.must(h.unconsented(a, b).Err())
				h.checkConverged(a, b)
				if got := h.endpoints(); len(got) != 2 || !slices.Equal(got["a"], want) {
					h.Fatalf("without %s %s, they are at %v", r.Kind, r.Name, got)
				}
			}
		}
	})
}

func TestGCEAKilledDestroyOfARenamedGuestLeavesNothing(t *testing.T) {
	t.Parallel()
	gceDefault().forEachWrite(t, "killed", func(h *harness, n int) bool {
		h.prepare()
		h.apply(lb{name: "web", ports: "80", address: "own"})
		h.apply(lb{name: "shop", ports: "80", address: "own", movedFrom: "web"})
		killed := h.killDestroying(only("shop"), n)
		h.destroy(only("shop"))
		h.wantResources(h.foreign)
		return killed
	})
}

func TestGCEADenyOfTheWholeAddressKeepsANewcomerWaiting(t *testing.T) {
	t.Parallel()
	gceDefault().run(t, func(h *harness) {
		h.plant()
		a := lb{name: "a", ports: "80", retain: true, sources: []string{office}}
		b := beside(lb{name: "b", ports: "81", address: h.apply(a).LoadBalancers[0].Address})
		h.wantError(h.try(request(b)).Err(), "default/a", "still denies TCP/81")

		w := h.watch([]lb{a}, []lb{a, b})
		h.apply(a, b)
		h.checkRoutes(b, b.address)
		w.checkNoOutage(a, a, false)
		h.OnChange(nil)
		h.destroy(only("b"))
		h.checkConverged(a)
	})
}

// The release gave a restricted load balancer one deny of everything.
func TestGCEAReleasedLoadBalancerStartsToShare(t *testing.T) {
	t.Parallel()
	gceEndpointGroups().run(t, func(h *harness) {
		from := h.restoreReleased()
		to := append(slices.Clone(from), beside(lb{name: "newcomer", ports: "90", shared: "edge", sources: []string{partner}}))
		to[0].shared = "edge"
		h.takeOver(from, to)
		h.wantAddress("newcomer", h.addresses()[to[0].name])
	})
}

// A list that lacks the title shows a retained address as the last part of its load balancer.
func TestGCEALaggingTitleDoesNotReleaseAnAddress(t *testing.T) {
	t.Parallel()
	gceDefault().run(t, func(h *harness) {
		ip := h.apply(lb{name: "web", ports: "80"}).LoadBalancers[0].Address
		h.fault(calls.Fault{Class: calls.Write, Effect: calls.Lag, Match: "addresses.setLabels"})
		h.apply(lb{name: "web", ports: "80", retain: true})
		h.destroy(only("web"))
		h.client = h.open(ballast.Options{})
		h.try(pruning(nil))
		h.ClearFaults()
		h.wantRetained(ip)
	})
}

func TestGCEServicesOnOneAddressAreAdopted(t *testing.T) {
	t.Parallel()
	y := layoutsNamed("gce external on the user's address")[0]
	other := y.web
	other.name, other.ports = "other", "90"
	both := []lb{y.web, other}
	for name, runs := range map[string][][]lb{"together": {both}, "one at a time": {{other}, {y.web}}} {
		t.Run("gce "+name, func(t *testing.T) {
			y.run(t, func(h *harness, ip string) {
				y.build(h, other)
				w := h.watch(both, both)
				w.before = map[string][]string{"web": {ip}, "other": {ip}}
				for _, lbs := range runs {
					h.must(h.unconsented(lbs...).Err())
				}
				w.checkChange(ballast.NoImpact)
				h.checkConverged(both...)

				w = h.watch(both, both[1:])
				h.destroy(only("web"))
				w.checkChange(ballast.NoImpact)
				h.checkConverged(other)
				h.destroyAll()
			})
		})
	}
}

func TestGCEAnAdoptedAddressIsRetained(t *testing.T) {
	onLayouts(t, layoutsNamed("gce external", "gce external, ephemeral", "gce internal"), func(h *harness, y layout, ip string) {
		y.web.retain = true
		h.adopt(y.web, ip)
		h.checkConverged(y.web)
		h.destroy(only("web"))
		h.wantRetained(ip)
		y.web.retain = false
		h.apply(y.web)
		h.wantAddress("web", ip)
		h.checkConverged(y.web)
		h.destroyAll()
	})
}

// TestGCEStoredAddresses pins the stored forms of titles, extras, new names and IPv6 sides.
func TestGCEStoredAddresses(t *testing.T) {
	t.Parallel()
	gceDefault().run(t, func(h *harness) {
		one := func(l lb) lb {
			l.vms = []string{"vm-1"}
			return l
		}
		h.apply(one(lb{name: "web", ports: "80"}), one(lb{name: "gone", ports: "80", retain: true}))
		h.apply(one(lb{name: strings.Repeat("a-long.", 8) + "name", ports: "80", movedFrom: "web"}))
		h.destroy(only("gone"))
		h.apply(one(lb{name: "web", ports: "80", shared: "edge", families: "46", pool: "named", sources: []string{office}}))
		h.checkStored("addresses-gce")
	})
}

// The one that stays is quicker. It reads the cloud back, or plans again, while the other's rule is still on the IP.
func TestGCESharersPartOnAnEphemeralIP(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, ports    string
		deleted, fails bool
	}{
		{"its rules are replaced", "801 805", true, false},
		{"its rule stays", "800", true, false},
		{"a write fails", "801 805", true, true},
		{"a write fails while the address exists", "800", false, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			gceEphemeral().run(t, func(h *harness) {
				a, b := lb{name: "a", ports: c.ports, shared: "edge"}, lb{name: "b", ports: "810", policy: cluster, shared: "edge"}
				h.apply(a, b)
				if c.deleted {
					h.deleteMatching("^addresses/")
				}
				if c.fails {
					h.fault(calls.Fault{Class: calls.Write, Effect: calls.FailLate, Match: "ballast-a-"})
				}
				a.shared, a.ports, b.shared, b.policy, b.vms = "", "800", "", local, []string{"vm-4", "vm-5"}
				h.apply(a, b)
				h.checkConverged(a, b)
			})
		})
	}
}

// Such an IP cannot be reserved for several rules again. The rules that it has go on serving, and none may be replaced.
func TestGCERulesStayOnAnInternalIPWhoseAddressWasDeleted(t *testing.T) {
	gceEndpointGroups().run(t, func(h *harness) {
		a, b := lb{name: "a", ports: "80 53/udp", shared: "in", internal: true}, lb{name: "b", ports: "81", shared: "in", internal: true}
		h.apply(a, b)
		h.deleteMatching("^addresses/")
		a.vms = []string{"vm-1", "vm-2"}
		h.apply(a, b)
		h.checkConverged(a, b)

		more := b
		more.ports = "81 82"
		h.wantError(h.try(request(more)).Err(), "takes only one forwarding rule")
		h.checkConverged(a, b)
		h.destroyAll()
	})
}

// Only b's firewalls show that it was on the IP, and its record went with its rule.
func TestGCEAFormerSharerWithNoRuleLeavesTheIP(t *testing.T) {
	gceReserved().run(t, func(h *harness) {
		a, b := lb{name: "a", ports: "80", shared: "edge"}, lb{name: "b", ports: "81", shared: "edge", sources: []string{office}}
		h.apply(a, b)
		h.deleteMatching("^addresses/|^forwardingRules/ballast-b-")
		a.shared, b.shared, b.vms = "", "", []string{"vm-4", "vm-5"}
		h.apply(a, b)
		h.checkConverged(a, b)
	})
}
