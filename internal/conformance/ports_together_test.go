package conformance

import (
	"testing"

	"github.com/ballast/ballast"
	"github.com/ballast/ballast/internal/sandbox/world"
)

// Some clouds have members, and a health check, for each port. A load balancer's ports still change members together.

func cloudsWithACheckForEachPort() []cloud { return []cloud{awsNetwork(), alibabaServerGroup()} }

func TestMembersStayOnEveryPortWhileNewOnesFailOnOne(t *testing.T) {
	onClouds(t, cloudsWithACheckForEachPort(), func(h *harness) {
		web := lb{name: "web", ports: "80 90", noCheck: true}
		ip := h.apply(web).LoadBalancers[0].Address
		for _, vm := range []string{"vm-4", "vm-5"} {
			h.editVM(vm, world.VMEdit{Failing: []world.Probe{{Port: 90}}})
		}
		web.vms = []string{"vm-4", "vm-5"}
		h.wantIs(h.try(request(web)).Err(), ballast.ErrUnhealthy)
		h.settle()
		h.wantServedBy(ip, "tcp", 80, "vm-1", "vm-2", "vm-3", "vm-4", "vm-5")
	})
}

func TestAPortThatFailsOnOldAndNewMembersHoldsUpNoOther(t *testing.T) {
	onClouds(t, cloudsWithACheckForEachPort(), func(h *harness) {
		for _, vm := range sixVMs() {
			h.editVM(vm, world.VMEdit{Failing: []world.Probe{{Port: 81}, {Port: 83}}})
		}
		web := lb{name: "web", ports: "80 81 82 83 84 85 86 87 88 89", noCheck: true, drain: "0s"}
		ip := h.apply(web).LoadBalancers[0].Address
		h.settle()
		web.vms = []string{"vm-4", "vm-5"}
		h.apply(web)
		h.wantServedBy(ip, "tcp", 80, "vm-4", "vm-5")
	})
}

func TestAMemberThatOnePortLacksIsNotHealthy(t *testing.T) {
	onClouds(t, cloudsWithACheckForEachPort(), func(h *harness) {
		web := lb{name: "web", ports: "80 90", vms: []string{"vm-1"}}
		h.apply(web)
		web.vms = []string{"vm-1", "vm-2"}
		h.killApplyAfter(1, []lb{web})
		h.settle()
		backends := h.status("web").Backends
		if len(backends) != 2 || backends[0].Health != ballast.Healthy || backends[1].Health == ballast.Healthy {
			h.Fatalf("the backends are %+v", backends)
		}
	})
}
