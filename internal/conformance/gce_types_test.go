package conformance

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/ballast/ballast"
	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/sandbox/traffic"
)

func asType(t v1.GCEType) v1.GCEOptions { return v1.GCEOptions{Type: t} }

// gceScenarios change what a load balancer is built as.
func gceScenarios() []scenario {
	pool, service, proxy := asType(v1.GCETargetPool), asType(v1.GCEBackendService), asType(v1.GCETCPProxy)
	instances := v1.GCEOptions{Type: v1.GCEBackendService, Groups: v1.GCEInstanceGroup}
	endpoints := v1.GCEOptions{Type: v1.GCEBackendService, Groups: v1.GCEEndpointGroup}
	offices, green := []string{office}, []string{"vm-4", "vm-5"}
	return []scenario{
		edits("pool to backend service", lb{ports: "80 443 53/udp", sources: offices, gce: pool},
			lb{ports: "80 443 53/udp", sources: offices, gce: service}).on(kindTargetPools),
		edits("pool to backend service and fleet", lb{ports: "80", gce: pool}, lb{ports: "80 81", gce: service, vms: green}).on(kindTargetPools),
		edits("backend service to pool", lb{ports: "80 443", sources: offices, gce: service},
			lb{ports: "80", gce: pool}).interrupting().on(kindTargetPools),
		edits("pool and proxy", lb{ports: "80", sources: offices, gce: pool}, lb{ports: "80", gce: proxy, vms: green},
			lb{ports: "80", gce: pool}).moving().on(kindProxies),
		edits("internal and proxy", lb{ports: "80", internal: true, gce: instances}, lb{ports: "80", gce: proxy},
			lb{ports: "80", internal: true, gce: endpoints}).moving().on(kindProxies),
		edits("pool and internal", lb{ports: "80", gce: pool}, lb{ports: "80", internal: true, gce: service},
			lb{ports: "80", gce: pool}).moving().on(kindBackendServices),
		edits("kind of group", lb{ports: "80", gce: endpoints}, lb{ports: "80", gce: instances}, lb{ports: "80", gce: endpoints, pool: "named"},
			lb{ports: "80", gce: endpoints}, lb{ports: "80", gce: endpoints, pool: "named", vms: green}).on(kindBackendServices),
		edits("another instance group", lb{ports: "80"}, lb{ports: "80", pool: "named"}).interrupting().on(kindInstanceGroups),
		edits("internal ports", lb{ports: "80", internal: true}, lb{ports: "1 2 3 4 5 6 7 80", internal: true},
			lb{ports: "7 1/udp 3/udp 5/udp 7/udp 9/udp 11/udp", internal: true}).on(kindBackendServices),
	}
}

func (h *harness) gceType() v1.GCEType {
	switch {
	case len(h.gceResources("targetTcpProxies")) > 0:
		return v1.GCETCPProxy
	case len(h.gceResources("backendServices")) > 0:
		return v1.GCEBackendService
	}
	return v1.GCETargetPool
}

func withCheck(l lb, protocol v1.Protocol) ballast.Request {
	r := request(l)
	r.LoadBalancers[0].Spec.HealthCheck = &v1.HealthCheck{Protocol: protocol}
	return r
}

func TestGCEChoiceOfType(t *testing.T) {
	t.Parallel()
	gceDefault().run(t, func(h *harness) {
		web := lb{name: "web", ports: "80"}
		try := func(r ballast.Request, want v1.GCEType, impact ballast.Impact) {
			h.Helper()
			result := h.try(r)
			h.must(result.Err())
			if h.gceType() != want || result.LoadBalancers[0].Impact != impact {
				h.Fatalf("got %s with the impact %s", h.gceType(), result.LoadBalancers[0].Impact)
			}
		}
		try(request(lb{name: "web", ports: "80", gce: asType(v1.GCETargetPool)}), v1.GCETargetPool, ballast.NoImpact)
		try(withCheck(web, v1.HTTP), v1.GCETargetPool, ballast.NoImpact)
		try(withCheck(web, v1.HTTPS), v1.GCEBackendService, ballast.NoImpact)
		for _, protocol := range []v1.Protocol{v1.TCP, v1.HTTP} {
			try(withCheck(web, protocol), v1.GCEBackendService, ballast.NoImpact)
			if got := h.gceResource("healthChecks", "web").Type; got != string(protocol) {
				h.Errorf("the check is %s, want %s", got, protocol)
			}
		}

		mapped := lb{name: "web", ports: "443:6443"}
		h.wantError(h.try(request(mapped)).Err(), "spec.ports[0].targetPort", "TCPProxy")
		try(request(lb{name: "web", ports: "443:6443", gce: asType(v1.GCETCPProxy)}), v1.GCETCPProxy, ballast.NewAddress)
		h.checkConverged(mapped)
		try(request(lb{name: "web", ports: "80", sources: []string{office}}), v1.GCEBackendService, ballast.NewAddress)
		h.destroyAll()
		try(request(lb{name: "web", ports: "53/udp", noCheck: true}), v1.GCEBackendService, ballast.NoImpact)
	})
}

func TestGCEInternalOptions(t *testing.T) {
	t.Parallel()
	gceDefault().run(t, func(h *harness) {
		web := lb{name: "web", ports: "80", internal: true}
		first := h.apply(web).LoadBalancers[0].Address
		global := lb{name: "web", ports: "80", internal: true, gce: v1.GCEOptions{GlobalAccess: new(true)}}
		h.advance([]lb{web}, stage{lbs: []lb{global}})
		if !h.gceResource("forwardingRules", "web").AllowGlobalAccess {
			h.Error("it has no global access")
		}
		moved := lb{name: "web", ports: "80", internal: true, gce: v1.GCEOptions{Subnetwork: "internal"}}
		h.advance([]lb{global}, stage{lbs: []lb{moved}, moves: true, interrupts: true})
		h.checkConverged(web)

		h.wantError(h.try(request(lb{name: "web", ports: "80", internal: true, gce: v1.GCEOptions{Subnetwork: "typo"}})).Err(),
			"typo", "default, internal")
		web.address = first
		if got := h.apply(web).LoadBalancers[0].Address; got != first {
			h.Errorf("it got %s, want the free IP %s", got, first)
		}
		h.checkConverged(web)
		h.destroyAll()
	})
}

func TestGCEAnInternalAddressThatCannotBeShared(t *testing.T) {
	t.Parallel()
	gceDefault().run(t, func(h *harness) {
		h.gce("POST", gceRegional+"addresses", `{"name": "own", "addressType": "INTERNAL", "subnetwork": "`+gceRegional+`subnetworks/default"}`)
		h.plant()
		on := func(ports string) []lb { return []lb{{name: "web", ports: ports, internal: true, address: "own"}} }
		h.advance(nil, stage{lbs: on("80")})
		h.advance(on("80"), stage{lbs: on("80 443"), interrupts: true})
		h.advance(on("80 443"), stage{lbs: on("81")})
		h.wantError(h.try(request(on("81 53/udp")...)).Err(), "SHARED_LOADBALANCER_VIP")
		h.wantError(h.try(request(lb{name: "web", ports: "81", address: "own"})).Err(), "spec.address", "is internal")
		h.destroyAll()
	})
}

func TestGCEProxySettingsAreApplied(t *testing.T) {
	t.Parallel()
	gceProxy().run(t, func(h *harness) {
		web := lb{name: "web", ports: "443:6443"}
		h.apply(web)
		for _, on := range []bool{true, false} {
			web.gce.ProxyProtocol = &on
			h.apply(web)
			if got := h.gceResource("targetTcpProxies", "web").ProxyHeader; (got == "PROXY_V1") != on {
				h.Errorf("the header is %s", got)
			}
		}
		allowed := lists.Map(h.gceResources("firewalls"), func(f gceBody) string { return fmt.Sprint(f.SourceRanges, f.TargetTags) })
		if fmt.Sprint(allowed) != "[[130.211.0.0/22 35.191.0.0/16] [sandbox]]" {
			h.Errorf("the firewalls admit %v", allowed)
		}
		h.gce("POST", gceRegional+"addresses", `{"name": "regional"}`)
		h.wantError(h.try(request(lb{name: "web", ports: "443", address: "regional"})).Err(), "is regional")
	})
}

func TestGCEANewServiceHasEndpointGroups(t *testing.T) {
	t.Parallel()
	gceDefault().run(t, func(h *harness) {
		h.apply(lb{name: "web", ports: "80", policy: cluster})
		if h.gceType() != v1.GCEBackendService || len(h.gceResources("networkEndpointGroups")) != 3 {
			h.Fatalf("it is built of %v", h.names())
		}
	})
}

func TestGCETheMoveToABackendServiceSendsNothingToFailingMembers(t *testing.T) {
	t.Parallel()
	gceReserved().run(t, func(h *harness) {
		h.setHealthy(false, "vm-3")
		ip := h.apply(lb{name: "web", ports: "80"}).LoadBalancers[0].Address
		rule := h.gceResource("forwardingRules", "web")
		h.OnChange(func() {
			if got := reached(h.route(ip, connection{clientIn(office), traffic.TCP, 80})); !slices.Equal(got, []string{"vm-1", "vm-2"}) {
				h.Errorf("traffic goes to %v", got)
			}
		})
		h.must(h.unconsented(lb{name: "web", ports: "80", gce: asType(v1.GCEBackendService)}).Err())
		if h.gceType() != v1.GCEBackendService || h.gceResource("forwardingRules", "web").ID != rule.ID {
			h.Fatalf("it is built of %v", h.names())
		}
	})
}

func TestGCEARefusedMoveFallsBackWithConsent(t *testing.T) {
	onClouds(t, []cloud{gceReserved(), gceEphemeral()}, func(h *harness) {
		pool, service := lb{name: "web", ports: "80"}, lb{name: "web", ports: "80", gce: asType(v1.GCEBackendService)}
		ip := h.apply(pool).LoadBalancers[0].Address
		refusing := ballast.Options{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
			if strings.HasSuffix(r.URL.Path, "/setTarget") {
				r = r.Clone(r.Context())
				r.Body = io.NopCloser(strings.NewReader(`{"target": "of another type"}`))
			}
			return h.Transport().RoundTrip(r)
		})}
		h.client = h.open(refusing)
		h.wantError(h.try(request(service)).Err(), "interrupt", "plan again")
		h.client = h.open(refusing)
		h.wantIs(h.unconsented(service).Err(), ballast.ErrDisruptive)
		h.checkServes(pool, ip)
		h.advance([]lb{pool}, stage{lbs: []lb{service}, interrupts: true})
	})
}
