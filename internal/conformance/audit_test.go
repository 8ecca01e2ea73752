package conformance

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ballast/ballast"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/sandbox/alibaba"
	"github.com/ballast/ballast/internal/sandbox/calls"
	"github.com/ballast/ballast/internal/sandbox/world"
	"github.com/ballast/ballast/internal/testing/upstream"
)

func describeFindings(findings []ballast.Finding) []string {
	return lists.Map(findings, func(f ballast.Finding) string {
		return fmt.Sprintf("%s %s: %s %v", f.Kind, f.Owner.Name, f.Message, f.Changes)
	})
}

// audit has no permission to write, and requires a finding for each text, and none if there are none.
func (h *harness) audit(r ballast.Request, texts ...string) *ballast.Audit {
	h.Helper()
	h.ClearCalls()
	audit, err := h.client.Audit(h.Context(), r)
	h.must(err)
	for _, lb := range audit.LoadBalancers {
		h.must(lb.Err)
	}
	if h.count(calls.Write) > 0 {
		h.Fatal("the audit wrote to the cloud")
	}
	found := describeFindings(audit.Findings)
	missing := lists.Filter(texts, func(text string) bool { return !strings.Contains(strings.Join(found, "\n"), text) })
	if len(missing) > 0 || len(texts) == 0 && len(found) > 0 {
		h.Fatalf("want %q among the findings:\n%s", missing, strings.Join(found, "\n"))
	}
	return audit
}

func TestAuditFindsDriftAndLeftovers(t *testing.T) {
	onEveryCloud(t, func(h *harness) {
		h.plant()
		h.audit(request())
		lbs := h.cloud.fit(lb{name: "a", ports: "80"}, lb{name: "b", ports: "443 444"})
		h.audit(request(lbs...), "drift a: it is declared, and does not exist")
		ip := strings.Join(h.apply(lbs...).LoadBalancers[0].Addresses, ", ")
		if notes := describeFindings(h.audit(request(lbs...)).Notes); !slices.Contains(notes, "open a: anyone can reach TCP/80 at "+ip+" []") {
			h.Errorf("the notes are %q", notes)
		}
		h.audit(request(lbs[0]), "leftover b: it is not in the input")

		fewer := slices.Clone(lbs)
		fewer[1].ports, fewer[1].sticky = "443", true
		h.audit(request(fewer...), "open b: anyone can reach TCP/444", "drift b: ")
		if h.cloud.kind.has(provider.SourceRanges) {
			lbs[0].sources = []string{office}
			h.audit(request(lbs...), "open a: anyone can reach TCP/80 at "+ip+", which is not declared")
			h.apply(lbs...)
			h.audit(request(lbs...))
		}
	})
}

func TestAuditDoesNotCompareWhatWasReleased(t *testing.T) {
	onEveryCloud(t, func(h *harness) {
		h.apply(lb{name: "web", ports: "80"})
		h.must(h.tryRelease(h.Context(), h.client, "web").Err())
		audit := h.audit(request(lb{name: "web", ports: "80 81"}))
		if notes := describeFindings(audit.Notes); !strings.Contains(strings.Join(notes, "\n"), "web: it was released") {
			h.Errorf("the notes are %q", notes)
		}
	})
}

func TestAuditNamesAVMThatShouldLeave(t *testing.T) {
	onEveryCloud(t, func(h *harness) {
		h.apply(lb{name: "web", ports: "80", vms: []string{"vm-1", "vm-2", "vm-3"}})
		audit := h.audit(request(lb{name: "web", ports: "80", vms: []string{"vm-1", "vm-2"}}), "vm-3")
		if found := strings.Join(describeFindings(audit.Findings), "\n"); strings.Contains(found, "leftover") {
			h.Errorf("what still serves is called a leftover:\n%s", found)
		}
	})
}

func TestAuditNamesTheFieldsThatWereChangedByHand(t *testing.T) {
	plants := map[string]func(h *harness) (finding string){
		"gce": func(h *harness) string {
			h.gce("PATCH", gceGlobal+"firewalls/"+h.gceResource("firewalls", "allow").Name, `{"sourceRanges": ["0.0.0.0/0"]}`)
			return "{sourceRanges 0.0.0.0/0 " + office + "}"
		},
		"azure": func(h *harness) string {
			h.azureEdit(h.azureBalancer(), func(_, lb map[string]any) {
				lb["loadBalancingRules"].([]any)[0].(map[string]any)["properties"].(map[string]any)["idleTimeoutInMinutes"] = 9
			})
			h.settle()
			return "{idleTimeout 9m 4m}"
		},
		"aws": func(h *harness) string {
			h.awsAdmit(h.awsOne("securityGroups", "web").ID, args{"IpProtocol": "-1", "IpRanges.1.CidrIp": "0.0.0.0/0"})
			return "{inbound everything from 0.0.0.0/0 }"
		},
		"alibaba": func(h *harness) string {
			h.alibaba("SetLoadBalancerTCPListenerAttribute", args{
				"LoadBalancerId": h.alibabaOne("loadBalancers", "web").ID, "ListenerPort": "80", "AclStatus": "off",
			})
			return "{access everyone whitelist"
		},
	}
	onClouds(t, []cloud{gceReserved(), azureByIP(), alibabaServerGroup(), awsNetwork()}, func(h *harness) {
		web := lb{name: "web", ports: "80", sources: []string{office}}
		h.apply(web)
		h.audit(request(web), plants[h.cloud.name](h))
	})
}

func TestAuditFindsWhatUpstreamLeaked(t *testing.T) {
	some := layoutsNamed("gce external", "gce internal", "azure", "azure internal", "alibaba", "aws", "aws controller")
	onLayouts(t, some, func(h *harness, y layout, ip string) {
		if notes := describeFindings(h.audit(request(y.web)).Notes); !strings.Contains(strings.Join(notes, "\n"), "serves it") {
			h.Errorf("the notes are %q", notes)
		}
		h.audit(request(), "at "+ip, "may be in use")
		leaked := y.web
		leaked.name = "gone"
		leakedIP := y.build(h, leaked)
		foreignIP := h.buildUpstream(upstream.Service{
			Name: "theirs", UID: uidOf("theirs"), Ports: []int{80},
		}, "fedcba9876543210", "vm-4")
		audit := h.audit(request(y.web),
			leakedIP+", and no Service in the input accounts for it; it has this cluster's ID",
			foreignIP+", and no Service in the input accounts for it; it has the cluster ID fedcba9876543210, and may be in use")
		if len(audit.Findings) != 2 {
			h.Errorf("the findings are %q", describeFindings(audit.Findings))
		}
		h.apply(y.web)
		if audit := h.audit(request(y.web), leakedIP); len(audit.Findings) != 2 {
			h.Errorf("after the adoption, the findings are %q", describeFindings(audit.Findings))
		}
	})
}

func TestAuditFindsRangesThatUpstreamIgnores(t *testing.T) {
	onLayouts(t, layoutsNamed("gce external", "azure", "alibaba", "aws", "aws controller"), func(h *harness, y layout, ip string) {
		y.web.sources = []string{office}
		h.audit(request(y.web), "open web: anyone can reach TCP/80", " at "+ip, ", which is not declared")
	})
}

func (h *harness) wantProblems(want string) {
	h.Helper()
	h.settle()
	statuses, err := h.client.Status(h.Context())
	h.must(err)
	if got := strings.Join(statuses[0].Problems, "\n"); !strings.Contains(got, want) || want == "" && got != "" {
		h.Fatalf("the problems are %q, want %q", got, want)
	}
}

func TestStatusExplainsAnUnhealthyLoadBalancer(t *testing.T) {
	onEveryCloud(t, func(h *harness) {
		h.apply(lb{name: "web", ports: "80", vms: []string{}})
		h.wantProblems("it has no backends")
		h.apply(lb{name: "web", ports: "80"})
		h.wantProblems("")
		h.editVM("vm-2", world.VMEdit{Healthy: new(false)})
		h.wantProblems("vm-2: the health check fails (HTTP on port 8181, path /")
		switch {
		case h.cloud.spec.GCE != nil:
			h.gce("POST", h.gceFirewalls(), `{"name": "wall", "priority": 10, "sourceRanges": ["0.0.0.0/0"], "denied": [{"IPProtocol": `+
				`"tcp", "ports": ["8181"]}]}`)
			h.wantProblems("vm-1, vm-2, vm-3: firewall wall blocks the health probes")
		case h.cloud.spec.Azure != nil:
			h.azurePut(azureGuard+"/securityRules/wall", securityRule(100, "Deny", "*", "8181"))
			h.wantProblems("vm-1, vm-2, vm-3: security rule wall blocks the health probes")
		}
	})
}

func TestRareDriftIsFoundAndRepaired(t *testing.T) {
	onClouds(t, []cloud{gceProxy(), alibabaDefault()}, func(h *harness) {
		web, field := lb{name: "web", ports: "80 81"}, "weight"
		h.apply(web)
		if h.cloud.spec.GCE != nil {
			field = "target"
			h.gce("POST", gceGlobal+"forwardingRules/"+h.gceResource("forwardingRules", "px-80").Name+"/setTarget",
				`{"target": "`+h.gceResource("targetTcpProxies", "px-81").SelfLink+`"}`)
		} else {
			h.alibaba("SetBackendServers", args{
				"LoadBalancerId": h.alibabaOne("loadBalancers", "web").ID, "BackendServers": `[{"ServerId": "` +
					alibaba.InstanceID(h.vm("vm-1")) + `", "Weight": "5"}]`,
			})
		}
		h.audit(request(web), "{"+field)
		h.apply(web)
		h.checkConverged(web)
	})
}
