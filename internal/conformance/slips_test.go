package conformance

import (
	"errors"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast/ballast"
	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/provider"
)

func TestDroppingAnOptionThatClientsRelyOnNeedsConsent(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		cloud    cloud
		internal bool
		set      func(*v1.LoadBalancerSpec)
		cause    string
	}{
		{azureByIP(), false, func(s *v1.LoadBalancerSpec) { s.Azure.DNSLabel = "shop" }, "DNS label shop"},
		{gceProxy(), false, func(s *v1.LoadBalancerSpec) { s.GCE.ProxyProtocol = new(true) }, "PROXY"},
		{gceEndpointGroups(), true, func(s *v1.LoadBalancerSpec) { s.GCE.GlobalAccess = new(true) }, "other regions"},
	} {
		c.cloud.run(t, func(h *harness) {
			web := lb{name: "web", ports: "80", internal: c.internal}
			r := request(web)
			c.set(&r.LoadBalancers[0].Spec)
			h.mustApply(r)
			h.wantCause(h.plan(request(web)), ballast.Interrupt, c.cause)
		})
	}
}

func TestARefusedServiceLeavesTheMembersOfOthersAlone(t *testing.T) {
	onClouds(t, cloudsWith(provider.SeveralPools), func(h *harness) {
		a, b := lb{name: "a", ports: "80", policy: cluster}, lb{name: "b", ports: "81", policy: cluster}
		h.apply(a, b)
		r := request(a)
		r.Services[0].Annotations["ballast.dev/nodeSelector"] = "vm in (vm-1, vm-2)"
		r.Services[0].Annotations["ballast.dev/minHealty"] = "1"
		h.wantError(h.sync(ballast.Batch{Declared: r})["a"].Err, "minHealty")
		h.wantMembers("b", "vm-1", "vm-2", "vm-3")
	})
}

func TestATokenDoesNotCoverAnotherSelector(t *testing.T) {
	onClouds(t, []cloud{gceReserved(), azureByIP()}, func(h *harness) {
		selecting := func(selector, token string) error {
			r := request(lb{name: "web", ports: "80", policy: cluster, vms: sixVMs()})
			for key, value := range map[string]string{"exclude": "vm-6", "nodeSelector": selector, "approve": token} {
				r.Services[0].Annotations["ballast.dev/"+key] = value
			}
			return h.sync(ballast.Batch{Declared: r})["web"].Err
		}
		h.must(selecting("", ""))
		held, isHeld := errors.AsType[*ballast.ApprovalError](selecting("vm=vm-1", ""))
		if !isHeld {
			h.Fatal("the edit is not held")
		}
		h.wantError(selecting("vm=vm-2", held.Token), "held")
		h.must(selecting("vm=vm-1", held.Token))
	})
}

func TestAzureConsentForOneDoesNotCoverItsPoolsOtherUsers(t *testing.T) {
	onClouds(t, []cloud{azureByIP()}, func(h *harness) {
		a, b := lb{name: "a", ports: "80", pool: "all"}, lb{name: "b", ports: "81", pool: "all"}
		h.apply(a, b)
		a.vms = []string{}
		plan := h.plan(request(a))
		result := h.client.Apply(h.Context(), plan, ballast.ApplyOptions{Allow: []ballast.Ref{plan.LoadBalancers[0].Owner}})
		h.wantError(result.Err(), "default/b")
		h.wantMembers("b", "vm-1", "vm-2", "vm-3")
	})
}

func TestTaintedNodesStayUntilOthersAreHealthy(t *testing.T) {
	onClouds(t, []cloud{gceEndpointGroups(), azureByIP(), alibabaServerGroup(), awsNetwork()}, func(h *harness) {
		h.withNodeCheck(v1.NodeCheckNodePort)
		h.setHealthy(false, "vm-4", "vm-5", "vm-6")
		r := request(lb{name: "web", ports: "80", policy: cluster, vms: sixVMs()})
		h.mustApply(r)
		for i := range 3 {
			r.Nodes[i].Spec.Taints = []corev1.Taint{{Key: "ToBeDeletedByClusterAutoscaler"}}
		}
		h.wantError(h.try(r).Err(), "before it lets go")
		h.wantMembers("web", sixVMs()...)
		h.setHealthy(true, "vm-4")
		h.mustApply(r)
		h.settle()
		h.wantMembers("web", "vm-4", "vm-5", "vm-6")
	})
}

func TestWatchingHealthNoticesThatTheVMsAreGone(t *testing.T) {
	onEveryCloud(t, func(h *harness) {
		owner := h.apply(lb{name: "web", ports: "80"}).LoadBalancers[0].Owner
		for _, name := range sixVMs()[:3] {
			h.DeleteVM(name)
		}
		time.Sleep(time.Minute)
		status := slices.Collect(h.client.Health(h.Context(), owner))[0]
		if slices.ContainsFunc(status.Backends, func(b ballast.Backend) bool { return b.Health == ballast.HealthUnknown }) {
			h.Fatalf("the status is %+v", status)
		}
	})
}

func TestReleasingAServiceThatBallastBuiltWarns(t *testing.T) {
	onEveryCloud(t, func(h *harness) {
		web := lb{name: "web", ports: "80", policy: cluster}
		h.apply(web)
		h.wantWarning(h.plan(releasing(web)), "would build a second one")
	})
}
