package conformance

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ballast/ballast"
	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/sandbox/calls"
	"github.com/ballast/ballast/internal/sandbox/traffic"
	"github.com/ballast/ballast/internal/sandbox/world"
)

// wantServedBy checks which VMs a port sends to, whether or not they answer.
func (h *harness) wantServedBy(address, protocol string, port uint16, vms ...string) {
	h.Helper()
	time.Sleep(settleTime)
	var got []string
	for _, target := range h.route(address, connection{clientIn(office), protocol, port}).Targets {
		got = append(got, target.VM)
	}
	if slices.Sort(got); !slices.Equal(got, vms) {
		h.Fatalf("%s/%d sends to %v, want %v", protocol, port, got, vms)
	}
}

func TestAlibabaACheckLeavesItsFixedPort(t *testing.T) {
	onBothAlibabas(t, func(h *harness) {
		from, to := lb{name: "web", ports: "80 53/udp", policy: local}, lb{name: "web", ports: "80 53/udp", policy: cluster}
		address := h.apply(from).LoadBalancers[0].Address
		h.advance([]lb{from}, stage{lbs: []lb{to}})
		h.editVM("vm-1", world.VMEdit{Failing: []world.Probe{{Port: 31000}}})
		h.editVM("vm-2", world.VMEdit{Failing: []world.Probe{{Port: 30080}}})
		h.wantServedBy(address, traffic.TCP, 80, "vm-1", "vm-3")
		h.wantServedBy(address, traffic.UDP, 53, "vm-1", "vm-2", "vm-3")
	})
}

func TestAlibabaAServicesUDPPortGetsBallastsOwnCheck(t *testing.T) {
	onAlibaba(t, func(h *harness) {
		r := request(lb{name: "dns", ports: "53/udp", policy: cluster})
		r.Services[0].Annotations = map[string]string{"ballast.dev/healthCheck.port": "9000"}
		result := h.try(r)
		h.must(result.Err())
		h.editVM("vm-2", world.VMEdit{Failing: []world.Probe{{Port: 9000}}})
		h.settle()
		h.wantServedBy(result.LoadBalancers[0].Address, traffic.UDP, 53, "vm-1", "vm-3")
	})
}

func TestAlibabaCheckPathsFitTheReference(t *testing.T) {
	onAlibaba(t, func(h *harness) {
		for name, path := range map[string]string{"root": "/", "query": "/ready?full", "underscore": "/_health"} {
			web := lb{name: name, ports: "80", checkPath: path}
			address := h.apply(web).LoadBalancers[0].Address
			h.checkServes(web, address)
			asked, _, _ := strings.Cut(path, "?")
			h.editVM("vm-1", world.VMEdit{Failing: []world.Probe{{Port: 8181, Path: asked}}})
			h.wantServedBy(address, traffic.TCP, 80, "vm-2", "vm-3")
			h.editVM("vm-1", world.VMEdit{Failing: []world.Probe{}})
			if steps := h.plan(request(web)).Steps; len(steps) > 0 {
				h.Fatalf("%s leaves the steps %+v", path, steps)
			}
		}
		h.wantError(h.plan(request(lb{name: "web", ports: "80", checkPath: "/ready?full=1"})).Err(), "spec.healthCheck.path")
	})
}

func TestAlibabaAnotherHashReplacesTheListener(t *testing.T) {
	onAlibaba(t, func(h *harness) {
		from, to := lb{name: "dns", ports: "53/udp", alibaba: v1.AlibabaOptions{Scheduler: "tch"}}, lb{name: "dns", ports: "53/udp", sticky: true}
		h.apply(from)
		h.advance([]lb{from}, stage{lbs: []lb{to}, interrupts: true})
	})
}

func TestAlibabaAServerThatKnowsOnlyGETIsHealthy(t *testing.T) {
	onAlibaba(t, func(h *harness) {
		h.editVM("vm-1", world.VMEdit{Labels: map[string]string{"http-methods": "get"}})
		web := lb{name: "web", ports: "80"}
		h.apply(web)
		h.checkConverged(web)
	})
}

func TestAlibabaUDPUnderLocalFindsThePods(t *testing.T) {
	onAlibaba(t, func(h *harness) {
		address := h.apply(lb{name: "dns", ports: "53/udp", policy: local}).LoadBalancers[0].Address
		h.editVM("vm-2", world.VMEdit{Failing: []world.Probe{{Port: 31000, Path: "/healthz"}}})
		h.wantServedBy(address, traffic.UDP, 53, "vm-1", "vm-3")
	})
}

// hideHTTPChecks opens a client for which a UDP listener reads as if it had kept its own kind of check.
func (h *harness) hideHTTPChecks() {
	h.client = h.open(ballast.Options{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
		response, err := h.Transport().RoundTrip(r)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		shown := *response
		shown.Body = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte(`"HealthCheckType":"http"`), []byte(`"HealthCheckType":"udp"`))))
		return &shown, err
	})})
}

func TestAlibabaUDPUnderLocalIsRefusedIfTheCheckDoesNotHold(t *testing.T) {
	onAlibaba(t, func(h *harness) {
		h.hideHTTPChecks()
		dns := lb{name: "dns", ports: "53/udp", policy: local}
		h.wantError(h.try(request(dns)).Err(), "cannot have the policy Local")
		if l := h.alibabaOne("listeners", "dns"); l.Status != "stopped" {
			h.Fatalf("the listener is %s", l.Status)
		}
		h.wantError(h.plan(request(dns)).Err(), "cannot have the policy Local")
	})
}

func TestAlibabaAStoppedVMGetsNoUDP(t *testing.T) {
	onBothAlibabas(t, func(h *harness) {
		dns := lb{name: "dns", ports: "53/udp", noCheck: true}
		address := h.apply(dns).LoadBalancers[0].Address
		h.editVM("vm-2", world.VMEdit{Stopped: new(true)})
		h.apply(dns)
		h.wantServedBy(address, traffic.UDP, 53, "vm-1", "vm-3")
		h.editVM("vm-2", world.VMEdit{Stopped: new(false)})
		h.apply(dns)
		h.checkConverged(dns)
	})
}

func TestAlibabaAnIdleLoadBalancerIsLeftInactive(t *testing.T) {
	onAlibaba(t, func(h *harness) {
		var from []lb
		for _, ports := range []string{"80/stopped", "80", "80/stopped", "81"} {
			next := []lb{{name: "web", ports: ports}}
			h.advance(from, stage{lbs: next})
			from = next
		}
	})
}

func TestAlibabaAClustersLoadBalancerIsNotShared(t *testing.T) {
	onAlibaba(t, func(h *harness) {
		for _, key := range []string{"ack.aliyun.com", "kubernetes.do.not.delete"} {
			id := h.alibabaBalancer("api-server").ID
			h.alibaba("TagResources", args{"ResourceType": "instance", "ResourceId.1": id, "Tag.1.Key": key, "Tag.1.Value": "c1"})
			h.ClearCalls()
			h.wantError(h.try(request(lb{name: "web", ports: "80", address: id})).Err(), "belongs to a Kubernetes cluster")
			h.wantNoWrites()
		}
	})
}

func TestAlibabaALaggingReadBuysOneLoadBalancer(t *testing.T) {
	onAlibaba(t, func(h *harness) {
		h.apply(lb{name: "web", ports: "80"})
		h.alibabaOne("loadBalancers", "web")
		missed := slices.ContainsFunc(h.Calls(), func(call calls.Call) bool {
			return call.Action == "DescribeLoadBalancerAttribute" && call.Status == http.StatusNotFound
		})
		if !missed || len(h.Addresses()) != 1 {
			h.Fatalf("a read has lagged: %t; the addresses bought are %v", missed, h.Addresses())
		}
	})
}

func TestAlibabaADestroyFindsWhatIsStillBeingBought(t *testing.T) {
	onAlibaba(t, func(h *harness) {
		h.killApplyAfter(1, []lb{{name: "web", ports: "80"}})
		h.alibabaOne("loadBalancers", "web")
		h.destroyAll()
	})
}

func TestAlibabaTheOwnersBlacklistKeepsBlocking(t *testing.T) {
	onAlibaba(t, func(h *harness) {
		web := lb{name: "web", ports: "80"}
		address := h.apply(web).LoadBalancers[0].Address
		list := h.alibaba("CreateAccessControlList", args{"AclName": "theirs"}).ACLID
		h.alibaba("AddAccessControlListEntry", args{"AclId": list, "AclEntrys": `[{"entry": "` + office + `"}]`})
		h.alibaba("SetLoadBalancerTCPListenerAttribute", args{
			"LoadBalancerId": h.alibabaOne("loadBalancers", "web").ID, "ListenerPort": "80", "AclStatus": "on", "AclType": "black", "AclId": list,
		})
		web.alibaba.Scheduler = "rr"
		h.apply(web)
		h.wantError(h.try(request(lb{name: "web", ports: "80", sources: []string{office, partner}})).Err(), "blacklist "+list)
		web.alibaba.Scheduler = "tch"
		h.wantError(h.try(request(web)).Err(), "would lose the blacklist "+list)
		h.wantServedBy(address, traffic.TCP, 80)
		if len(h.route(address, connection{clientIn(partner), traffic.TCP, 80}).Targets) == 0 {
			h.Fatal("the other clients are blocked too")
		}
	})
}
