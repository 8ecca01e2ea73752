package conformance

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast/ballast"
	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/provider"
)

func TestARenameKeepsEveryResource(t *testing.T) {
	onClouds(t, cloudsWith(provider.Renaming), func(h *harness) {
		long := strings.Repeat("a-long.", 8) + "name"
		ip := h.apply(lb{name: "web", ports: "80"}).LoadBalancers[0].Address
		names := h.names()
		renamed := lb{name: long, ports: "80", movedFrom: "web"}
		h.wantError(h.plan(request(renamed, lb{name: "web", ports: "80"})).Err(), "still in the input")
		h.wantError(h.plan(request(renamed, lb{name: "rival", ports: "80", movedFrom: "web"})).Err(), "only one")
		if result := h.unconsented(renamed); result.Err() != nil || result.LoadBalancers[0].MovedFrom.Name != "web" {
			h.Fatalf("the result is %+v", result.LoadBalancers)
		}
		if !slices.Equal(h.names(), names) || len(h.addresses()) != 1 {
			h.Fatalf("the cloud has %v, and had %v", h.names(), names)
		}

		// The annotation has done its work, so it can go, or stay while the old name is used again.
		h.checkConverged(lb{name: long, ports: "80"})
		again := beside(lb{name: "web", ports: "81"})
		h.apply(renamed, again)
		h.checkConverged(renamed, again)
		h.destroy(only("web"))
		h.wantAddress(long, ip)
		h.checkConverged(renamed)
		h.destroyAll()
	})
}

func TestARenameIsJudgedAgainstTheOldLoadBalancer(t *testing.T) {
	onClouds(t, cloudsWith(provider.Renaming, provider.SourceRanges), func(h *harness) {
		web := lb{name: "web", ports: "80", sources: []string{office}}
		h.apply(web)
		guard := h.guard(web)
		open := lb{name: "shop", ports: "80", movedFrom: "web"}
		h.wantIs(h.unconsented(open).Err(), ballast.ErrDisruptive, "exposes")

		invalid := open
		invalid.ports = ""
		h.wantError(h.try(pruning([]lb{invalid})).Err(), "port")

		web.protect = true
		h.apply(web)
		h.wantIs(h.try(request(open)).Err(), ballast.ErrProtected)
		h.wantIs(h.sync(ballast.Batch{Declared: request(open)})["shop"].Err, ballast.ErrProtected)

		h.client = h.open(ballast.Options{Manager: "other"})
		h.wantError(h.try(request(lb{name: "shop", ports: "80", sources: web.sources, movedFrom: "web"})).Err(), `managed by "cli"`)
		guard.check()
		h.wantAddress("shop", "")
	})
}

func TestSyncHandsALoadBalancerToItsSuccessor(t *testing.T) {
	onClouds(t, cloudsWith(provider.Renaming), func(h *harness) {
		web, shop := lb{name: "web", ports: "80"}, lb{name: "shop", ports: "80", movedFrom: "web"}
		ip := h.apply(web).LoadBalancers[0].Address
		guard := h.guard(web)
		ref := func(name string) ballast.Ref {
			return ballast.Ref{Kind: v1.KindLoadBalancer, Namespace: "default", Name: name}
		}
		successors := map[ballast.Ref]ballast.Ref{ref("web"): ref("shop")}
		h.wantError(h.sync(ballast.Batch{Withdrawn: request(web), Successors: successors})["web"].Err, "stays until")
		h.must(h.sync(ballast.Batch{Declared: request(shop), Withdrawn: request(web)})["shop"].Err)

		old := request(web)
		old.LoadBalancers[0].Status.Address = ip
		if report := h.sync(ballast.Batch{Declared: old, Successors: successors})["web"]; report.MovedTo != ref("shop") || report.Remains {
			h.Fatalf("the old name has the report %+v", report)
		}
		guard.check()
		h.wantAddress("shop", ip)
		h.checkConverged(shop)
	})
}

// The record has the new name, so it has to outlast the parts whose marks have the old one.
func TestAKilledDestroyLeavesNothingUnderTheOldName(t *testing.T) {
	for _, c := range cloudsWith(provider.Renaming) {
		c.forEachWrite(t, "killed", func(h *harness, n int) bool {
			h.apply(h.cloud.fit(lb{name: "web", ports: "80", sources: []string{office}})...)
			h.apply(h.cloud.fit(lb{name: "shop", ports: "80", sources: []string{office}, movedFrom: "web"})...)
			killed := h.killDestroying(only("shop"), n)
			h.destroy(only("shop"))
			h.wantResources(nil)
			return killed
		})
	}
}

func TestAnAdoptedLoadBalancerIsRenamed(t *testing.T) {
	renames := lists.Filter(layouts(), func(y layout) bool { return y.cloud.kind.has(provider.Renaming) })
	onLayouts(t, renames, func(h *harness, y layout, ip string) {
		h.adopt(y.web, ip)
		shop := y.web
		shop.name, shop.movedFrom, shop.adopt = "shop", y.web.name, false
		h.advance([]lb{y.web}, stage{lbs: []lb{shop}})
		h.wantAddress("shop", ip)
	})
}

func TestAnAuditSeesARenameThatIsNotAppliedAsDrift(t *testing.T) {
	onClouds(t, cloudsWith(provider.Renaming, provider.SharedAddress), func(h *harness) {
		h.apply(lb{name: "web", ports: "80", shared: "edge"})
		audit, err := h.client.Audit(h.Context(), request(lb{name: "shop", movedFrom: "web", ports: "80", shared: "edge"}))
		h.must(err)
		h.must(audit.LoadBalancers[0].Err)
		if drift := lists.Filter(audit.Findings, func(f ballast.Finding) bool { return f.Kind == ballast.Drift }); len(drift) == 0 ||
			len(drift) < len(audit.Findings) {
			h.Fatalf("the findings are %+v", audit.Findings)
		}
	})
}

func TestAPruneSparesWhatAMisspeltRenameNames(t *testing.T) {
	for _, key := range []string{"ballast.dev/moved-from", "ballast.dev/movedfrom", "balast.dev/movedFrom"} {
		t.Run(key, func(t *testing.T) {
			gceReserved().run(t, func(h *harness) {
				web := lb{name: "web", ports: "80"}
				h.apply(web)
				for _, policy := range []corev1.ServiceExternalTrafficPolicy{"", cluster} {
					typo := pruning([]lb{{name: "shop", ports: "80", policy: policy}})
					if policy == "" {
						typo.LoadBalancers[0].Annotations = map[string]string{key: "web"}
					} else {
						typo.Services[0].Annotations = map[string]string{key: "web"}
					}
					h.wantError(h.try(typo).Err(), "ballast.dev/movedFrom")
					h.checkConverged(web)
				}
			})
		})
	}
}
