package conformance

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ballast/ballast"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/sandbox/calls"
)

// wantRetained checks the addresses that have outlived their load balancers.
func (h *harness) wantRetained(want ...string) {
	h.Helper()
	got := lists.Map(h.retained(), func(r ballast.RetainedAddress) string { return r.Address })
	if !slices.Equal(lists.Set(got), lists.Set(want)) {
		h.Fatalf("%v are retained, want %v", got, want)
	}
}

func (h *harness) wantAddress(name, want string) {
	h.Helper()
	if got := h.addresses()[name]; got != want {
		h.Fatalf("%s is at %q, want %q", name, got, want)
	}
}

func (h *harness) destroy(selection ballast.Selection) {
	h.Helper()
	h.must(h.tryDestroy(selection).Err())
	h.settle()
}

func withItsAddress(name string) ballast.Selection {
	selection := only(name)
	selection.ReleaseAddress = true
	return selection
}

func TestARetainedAddressOutlivesEveryKindOfDeletion(t *testing.T) {
	web := lb{name: "web", ports: "80", retain: true}
	deletions := map[string]func(*harness){
		"by name":   func(h *harness) { h.destroy(only("web")) },
		"with all":  func(h *harness) { h.destroy(ballast.Selection{All: true}) },
		"pruned":    func(h *harness) { h.must(h.try(pruning(nil)).Err()) },
		"withdrawn": func(h *harness) { h.must(h.sync(ballast.Batch{Withdrawn: request(lb{name: "web"})})["web"].Err) },
	}
	onClouds(t, cloudsWith(provider.RetainedAddress), func(h *harness) {
		ip := h.apply(web).LoadBalancers[0].Address
		for name, deletion := range deletions {
			h.Log(name)
			deletion(h)
			h.wantRetained(ip)
			h.checkRoutes(lb{name: "web", ports: "80/stopped"}, ip)
			if managed, err := h.client.Managed(h.Context()); err != nil || len(managed) > 0 || len(h.plan(pruning(nil)).Steps) > 0 {
				h.Fatalf("%v are still there, or a prune would go on: %v", managed, err)
			}
			h.apply(web)
			h.wantAddress("web", ip)
			h.wantRetained()
		}
		h.destroy(only("web"))
		h.destroy(withItsAddress("web"))
		h.wantResources(nil)
	})
}

func TestNamingTheCurrentAddressRetainsIt(t *testing.T) {
	onClouds(t, cloudsWith(provider.RetainedAddress), func(h *harness) {
		web := lb{name: "web", ports: "80", policy: cluster}
		web.address = h.apply(web).LoadBalancers[0].Address
		h.retaining = true
		h.advance([]lb{web}, stage{lbs: []lb{web}})
		h.destroy(only("web"))
		h.wantRetained(web.address)

		// Another namespace cannot have it, and another name can.
		h.wantError(h.try(request(lb{name: "shop", namespace: "other", ports: "80", address: web.address})).Err(), web.address, "namespace")
		shop := lb{name: "shop", ports: "80", address: web.address}
		h.apply(shop)
		h.checkConverged(shop)
		h.apply(beside(lb{name: "web", ports: "81"}))
		h.wantAddress("shop", web.address)
		h.destroyAll()
	})
}

// The declaration may never have been applied as it is, as when it is edited and deleted at once.
func TestAWithdrawnSpecThatNamesItsAddressRetainsIt(t *testing.T) {
	for _, c := range cloudsWith(provider.RetainedAddress) {
		c.forEachWrite(t, "killed", func(h *harness, n int) bool {
			web := lb{name: "web", ports: "80"}
			web.address = h.apply(web).LoadBalancers[0].Address
			killed := h.killDestroying(ballast.Selection{Declared: request(web)}, n)
			h.destroy(ballast.Selection{Declared: request(web)})
			h.wantRetained(web.address)
			h.destroy(withItsAddress("web"))
			h.wantResources(nil)
			return killed
		})
	}
}

func TestALiveLoadBalancerMovesToARetainedAddress(t *testing.T) {
	onClouds(t, cloudsWith(provider.RetainedAddress), func(h *harness) {
		shop := beside(lb{name: "shop", ports: "81"})
		ip := h.apply(shop, lb{name: "web", ports: "80", retain: true}).LoadBalancers[1].Address
		h.destroy(only("web"))
		moved := shop
		moved.address = ip
		h.advance([]lb{shop}, stage{lbs: []lb{moved}, moves: true})
		h.wantAddress("shop", ip)
		h.destroyAll()
	})
}

func TestOnlyItsManagerTakesOrFreesARetainedAddress(t *testing.T) {
	onClouds(t, cloudsWith(provider.RetainedAddress), func(h *harness) {
		web := lb{name: "web", ports: "80", retain: true}
		ip := h.apply(web).LoadBalancers[0].Address
		h.destroy(only("web"))
		h.client = h.open(ballast.Options{Manager: "other"})
		h.wantError(h.tryDestroy(withItsAddress("web")).Err(), ip, "cli")
		h.wantError(h.try(request(web)).Err(), ip, "adopt")
		h.destroy(ballast.Selection{All: true, ReleaseAddress: true})
		h.wantRetained(ip)
		web.adopt = true
		h.apply(web)
		h.wantAddress("web", ip)
		h.destroyAll()
	})
}

func TestAnotherManagersNamesakeDoesNotEndARetention(t *testing.T) {
	onClouds(t, cloudsWith(provider.RetainedAddress, provider.SharedAddress, provider.Internal), func(h *harness) {
		web, mail := lb{name: "web", ports: "80", shared: "edge", retain: true}, beside(lb{name: "mail", ports: "25", shared: "edge"})
		ip, first := h.apply(web, mail).LoadBalancers[0].Address, h.client
		other := h.open(ballast.Options{Manager: "other"})
		h.destroy(only("web"))
		h.client, web.retain = other, false
		h.wantError(h.try(request(web)).Err(), ip, "adopt")

		h.client = first
		h.destroy(only("mail"))
		h.client = other
		h.apply(lb{name: "web", ports: "80", internal: true})
		h.wantError(h.tryDestroy(withItsAddress("web")).Err(), ip, "cli")
		h.wantError(h.tryDestroy(withItsAddress(ip)).Err(), ip, "cli")
		h.wantRetained(ip)
	})
}

func TestAnAddressThatItsLoadBalancerHasLeftIsFreedAlone(t *testing.T) {
	left := map[provider.Feature]lb{
		provider.Internal: {name: "web", ports: "80", retain: true, internal: true},
		provider.IPv6:     {name: "web", ports: "80", retain: true},
	}
	t.Parallel()
	for feature, next := range left {
		for _, c := range cloudsWith(provider.RetainedAddress, feature) {
			t.Run(c.name, func(t *testing.T) {
				c.run(t, func(h *harness) {
					h.apply(lb{name: "web", ports: "80", retain: true, families: map[bool]string{false: "46"}[next.internal]})
					ip := h.apply(next).LoadBalancers[0].Address
					h.destroy(withItsAddress(h.retained()[0].Address))
					h.wantRetained()
					h.wantAddress("web", ip)
					h.checkConverged(next)
					h.destroyAll()
				})
			})
		}
	}
}

func TestRetainAddressCountsInTheEditThatDropsAFamily(t *testing.T) {
	onClouds(t, cloudsWith(provider.RetainedAddress, provider.IPv6), func(h *harness) {
		both := h.apply(lb{name: "web", ports: "80", families: "46"}).LoadBalancers[0].Addresses
		web := lb{name: "web", ports: "80", families: "6", retain: true}
		h.apply(web)
		h.checkConverged(web)
		h.wantRetained(both[0])
		web.families = "46"
		if got := h.apply(web).LoadBalancers[0].Addresses; !slices.Equal(got, both) {
			h.Fatalf("it is at %v, and was at %v", got, both)
		}
		h.destroyAll()
	})
}

func TestAMoveSaysThatRetainAddressComesTooLate(t *testing.T) {
	onClouds(t, cloudsWith(provider.RetainedAddress, provider.Internal), func(h *harness) {
		moved := lb{name: "web", ports: "80", retain: true, internal: true}
		for _, share := range []string{"", "edge"} {
			if share == "" || h.cloud.kind.has(provider.SharedAddress) {
				h.apply(lb{name: "web", ports: "80", shared: share})
				h.wantCause(h.plan(request(moved)), ballast.NewAddress, "first apply retainAddress by itself")
			}
		}
		ip := h.apply(lb{name: "web", ports: "80", retain: true}).LoadBalancers[0].Address
		if causes := fmt.Sprint(h.apply(moved).LoadBalancers[0].Causes); strings.Contains(causes, "retainAddress") {
			h.Errorf("the causes are %s", causes)
		}
		h.wantRetained(ip)
	})
}

func TestAnExportDoesNotLeaveAnAddressToASharerThatItDrops(t *testing.T) {
	onClouds(t, cloudsWith(provider.SharedAddress), func(h *harness) {
		h.client = h.open(ballast.Options{Manager: "terraform"})
		h.apply(lb{name: "web", ports: "80", shared: "edge"}, beside(lb{name: "mail", ports: "25", shared: "edge"}))
		_, plan, err := h.client.ExportTerraform(h.Context(), request(lb{name: "web", ports: "80"}), ballast.ExportOptions{})
		h.wantError(errors.Join(err, plan.Err()), "default/mail, which is not in the input", "keep sharedAddress")
	})
}

func TestNobodyElseJoinsAnAddressOfTerraforms(t *testing.T) {
	onClouds(t, cloudsWith(provider.SharedAddress), func(h *harness) {
		first := h.client
		h.client = h.open(ballast.Options{Manager: "terraform"})
		h.apply(lb{name: "web", ports: "80", shared: "edge"})
		h.client = first
		h.wantError(h.try(request(beside(lb{name: "mail", ports: "25", shared: "edge"}))).Err(), "Terraform")
	})
}

func TestBothFamiliesAreRetained(t *testing.T) {
	onClouds(t, cloudsWith(provider.RetainedAddress, provider.IPv6), func(h *harness) {
		web := lb{name: "web", ports: "80", families: "46", retain: true}
		addresses := h.apply(web).LoadBalancers[0].Addresses
		if got := h.tryDestroy(only("web")).LoadBalancers[0]; got.Err != nil || !slices.Equal(got.Retained, addresses) {
			h.Fatalf("the destroy says that it retains %v, with the error %v", got.Retained, got.Err)
		}
		h.settle()
		h.wantRetained(addresses...)
		audit, err := h.client.Audit(h.Context(), ballast.Request{})
		if err != nil || len(audit.Findings) > 0 || len(audit.Notes) != 2 || audit.Notes[0].Kind != ballast.Retained {
			h.Fatalf("the audit is %+v, %v", audit, err)
		}
		if got := h.apply(web).LoadBalancers[0].Addresses; !slices.Equal(got, addresses) {
			h.Fatalf("it is at %v, and was at %v", got, addresses)
		}
		h.destroyAll()
	})
}

// A failed write has the gone load balancer's job plan again while its former sharers are still on the address.
func TestADestroyReleasesWhatWasRetainedForAFormerSharer(t *testing.T) {
	t.Parallel()
	for _, c := range cloudsWith(provider.SharedAddress, provider.Internal) {
		c.forEachWrite(t, "fails", func(h *harness, n int) bool {
			h.plant()
			a, b := lb{name: "a", ports: "80", shared: "edge", retain: true}, beside(lb{name: "b", ports: "81", shared: "edge"})
			h.apply(a, b)
			a.shared, a.internal = "", true
			h.apply(a, b)
			h.must(h.tryDestroy(only("a")).Err())
			h.ClearCalls()
			h.fault(calls.Fault{Class: calls.Write, Effect: calls.FailLate, Skip: n - 1})
			h.destroyAll()
			return h.count(calls.Write) > n
		})
	}
}
