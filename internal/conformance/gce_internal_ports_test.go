package conformance

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/ballast/ballast"
	"github.com/ballast/ballast/internal/sandbox/traffic"
	"github.com/ballast/ballast/internal/sandbox/world"
)

// growPorts adds n ports, each in an apply of its own and with no gap.
func (h *harness) growPorts(others []lb, web lb, n int) lb {
	h.Helper()
	for i := range n {
		next := web
		next.ports += fmt.Sprint(" ", 1000+2*i)
		h.advance(append(slices.Clone(others), web), stage{lbs: append(slices.Clone(others), next)})
		web = next
	}
	return web
}

func TestGCEAnInternalLoadBalancerGainsOnePortAfterAnother(t *testing.T) {
	t.Parallel()
	gceDefault().run(t, func(h *harness) {
		h.plant()
		web := lb{name: "web", ports: "80 53/udp", internal: true, sources: []string{office}, vms: []string{"vm-1"}}
		h.apply(web)
		web = h.growPorts(nil, web, 32)

		// It has taken no port that it has not declared, so another can still join.
		joined := web
		joined.shared = "inside"
		other := beside(lb{name: "other", ports: "1001", internal: true, shared: "inside"})
		h.advance([]lb{web}, stage{lbs: []lb{joined, other}})

		other.ports += " 2000-2019"
		h.wantError(h.try(request(joined, other)).Err(), "spec.ports", "10 forwarding rules")
		h.destroyAll()
	})
}

func TestGCEAReleasedInternalLoadBalancerGainsPorts(t *testing.T) {
	t.Parallel()
	gceEndpointGroups().run(t, func(h *harness) {
		lbs := h.restoreReleased()
		web, _ := named(lbs, "internal")
		h.must(h.try(pruning([]lb{web})).Err())
		h.growPorts(nil, web, 14)
	})
}

func TestGCEAnUnhealthyMemberGetsNoTrafficThroughTheBridge(t *testing.T) {
	t.Parallel()
	gceDefault().run(t, func(h *harness) {
		h.editVM("vm-3", world.VMEdit{Healthy: new(false)})
		ip := h.apply(lb{name: "web", ports: "80-89", internal: true}).LoadBalancers[0].Address
		h.OnChange(func() {
			if got := reached(h.route(ip, connection{clientIn(office), traffic.TCP, 80})); !slices.Equal(got, []string{"vm-1", "vm-2"}) {
				h.Errorf("traffic goes to %v", got)
			}
		})
		h.must(h.unconsented(lb{name: "web", ports: "80-89", internal: true, shared: "inside"}).Err())
		if rules := h.gceResources("forwardingRules"); len(rules) != 2 {
			h.Errorf("its rule of all ports has become %d rules", len(rules))
		}
	})
}

// A bridge would take the ports of the others, so a sharer's rules cannot be packed without a gap.
func TestGCEPackingASharersInternalRulesNeedsConsent(t *testing.T) {
	t.Parallel()
	gceDefault().run(t, func(h *harness) {
		h.plant()
		web, other := lb{name: "web", ports: "80", internal: true, shared: "inside"}, beside(lb{name: "other", ports: "100-129"})
		other.internal, other.shared = true, web.shared
		h.apply(web, other)
		web = h.growPorts([]lb{other}, web, 3)

		next := web
		next.ports += " 81"
		w, plan := h.watch([]lb{web, other}, []lb{next, other}), h.plan(request(next))
		h.wantIs(h.unconsented(next, other).Err(), ballast.ErrDisruptive)
		h.wantCause(plan, ballast.Interrupt, "TCP/1000")
		w.allowFor(plan)
		h.apply(next, other)
		w.checkChange(ballast.Interrupt)
		h.checkConverged(next, other)
	})
}

// The bridge is left in place, and the way back opens ports on it that the deny of sources no longer covers.
func TestGCEABridgeOpensNoPortBeforeItsSourceRangesCoverIt(t *testing.T) {
	t.Parallel()
	wide := lb{name: "web", ports: "80 100-200", internal: true, sources: []string{partner}, vms: []string{"vm-1"}}
	narrow := wide
	narrow.ports, narrow.shared = "80 100-101", "inside"
	gceEndpointGroups().run(t, func(h *harness) {
		h.prepare()
		h.apply(wide)
		w := h.watch([]lb{wide}, []lb{narrow})
		w.allowFor(h.plan(request(narrow)))
		// The first run dies once the old rule is gone. The second narrows the deny, and dies before the bridge goes.
		for _, fatal := range []func(*http.Request) bool{
			func(r *http.Request) bool {
				inserts := r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/forwardingRules")
				return inserts && !slices.ContainsFunc(h.names(), func(name string) bool { return strings.HasSuffix(name, "-tcp-all") })
			},
			func(r *http.Request) bool {
				return r.Method == http.MethodDelete && strings.HasSuffix(r.URL.Path, "-transit")
			},
		} {
			h.killWhen(fatal, func(ctx context.Context, client *ballast.Client) { applyAs(ctx, client, []lb{narrow}) })
			h.settle()
		}
		h.apply(wide)
		w.checkChange(ballast.NoImpact)
		h.checkConverged(wide)
	})
}
