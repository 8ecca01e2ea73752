package conformance

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"
	"github.com/google/go-cmp/cmp"

	"github.com/ballast/ballast"
	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/sandbox/azure"
	"github.com/ballast/ballast/internal/sandbox/calls"
	"github.com/ballast/ballast/internal/sandbox/world"
	"github.com/ballast/ballast/internal/testing/upstream"
)

// These are behaviours of Resource Manager that its documents and recordings show.

func onAzure(t *testing.T, test func(*harness)) {
	t.Helper()
	onClouds(t, []cloud{azureByIP()}, test)
}

// settingsOf returns the properties of the first item in a list.
func settingsOf(properties wire, list string) wire {
	return properties[list].([]any)[0].(wire)["properties"].(wire)
}

func (h *harness) editInterface(vm string, edit func(nic, configuration wire)) {
	h.Helper()
	h.azureEdit(azureNetwork+"networkInterfaces/"+vm+"-nic", func(_, nic wire) { edit(nic, settingsOf(nic, "ipConfigurations")) })
	time.Sleep(settleTime)
}

func referTo(id string) wire { return wire{"id": azureNetwork + id} }

func TestAzureAnEmptyScaleSetStopsNothing(t *testing.T) {
	onAzure(t, func(h *harness) {
		h.DeleteVM(h.addVMs(1, world.VMEdit{ScaleSet: new("idle")})[0])
		h.advance(nil, stage{lbs: []lb{{name: "web", ports: "80"}}})
		h.destroyAll()
	})
}

func TestAzureThePoolOfAnEmptyScaleSetTakesNoIPs(t *testing.T) {
	onScaleSet(t, func(h *harness, web lb, _ string) {
		for _, name := range web.vms {
			h.DeleteVM(name)
		}
		web.vms = []string{"vm-1"}
		h.apply(web)
		h.checkRoutes(web, h.addresses()["web"])
	})
}

func TestAzureALaggingListHidesNoEdit(t *testing.T) {
	onAzure(t, func(h *harness) {
		one, two := lb{name: "web", ports: "80"}, lb{name: "web", ports: "80", sticky: true, azure: v1.AzureOptions{DNSLabel: "shop"}}
		h.apply(one)
		h.lagEveryWrite()
		h.advance([]lb{one}, stage{lbs: []lb{two}})
		h.advance([]lb{two}, stage{lbs: []lb{one}, interrupts: true})
		h.destroyAll()
	})
}

func TestAzureNamesKeepTheirCase(t *testing.T) {
	onClouds(t, []cloud{azureByNIC()}, func(h *harness) {
		nic := azureNetwork + "networkInterfaces/VM-1-Nic"
		for _, id := range []string{nic, strings.TrimSuffix(azureGuard, "sandbox") + "SandBox"} {
			h.azureEdit(id, func(_, _ wire) {})
		}
		h.apply(lb{name: "web", ports: "80"})
		if a, b := h.azureGet(nic).ID, h.azureGet(azureGuard).Name; a != nic || b != "SandBox" {
			h.Fatalf("they are now %s and %s", a, b)
		}
	})
}

func TestAzureTheRoleMayJoinWhatOthersReferTo(t *testing.T) {
	onClouds(t, []cloud{azureByNIC()}, func(h *harness) {
		h.azurePut(azureNetwork+"networkSecurityGroups/second", `{"location": "eastus"}`)
		h.editInterface("vm-1", func(nic, configuration wire) {
			nic["networkSecurityGroup"] = referTo("networkSecurityGroups/second")
			configuration["applicationSecurityGroups"] = []wire{referTo("applicationSecurityGroups/web")}
			configuration["applicationGatewayBackendAddressPools"] = []wire{referTo("applicationGateways/g/backendAddressPools/p")}
			configuration["loadBalancerInboundNatRules"] = []wire{referTo("loadBalancers/theirs/inboundNatRules/ssh")}
		})
		h.azurePut(azureGuard+"/securityRules/theirs", toGroup(securityRule(200, "Allow", "*", "22")))
		web := lb{name: "web", ports: "80"}
		h.azureEdit(h.apply(web).LoadBalancers[0].Resources[0].ID, func(_, ip wire) { ip["publicIPPrefix"] = referTo("publicIPPrefixes/p") })
		web.azure.DNSLabel = "shop"
		h.apply(web)

		h.must(h.Deny(map[string][]string{"azure": {"Microsoft.Network/applicationSecurityGroups/joinNetworkSecurityRule/action"}}))
		web.ports = "80 443"
		h.wantError(h.try(request(web)).Err(), "LinkedAuthorizationFailed", "applicationSecurityGroups/web", "grant the permission")
	})
}

func TestAzureListsTheCallersPermissions(t *testing.T) {
	onAzure(t, func(h *harness) {
		h.must(h.Deny(map[string][]string{"azure": {"Microsoft.Network/loadBalancers/delete"}}))
		held := string(h.call("GET", azureGroups+azure.ResourceGroup+"/providers/Microsoft.Authorization/permissions"+azureVersion, ""))
		if strings.Contains(held, "loadBalancers/delete") || !strings.Contains(held, "loadBalancers/write") {
			h.Fatal(held)
		}
	})
}

func TestAzureNewAddressesSurviveAZone(t *testing.T) {
	onAzure(t, func(h *harness) {
		ip := h.apply(lb{name: "a", ports: "80"}, lb{name: "b", ports: "81", internal: true}).LoadBalancers[0].Resources[0].ID
		frontend := h.azureGet(h.azureBalancer() + "-internal").Properties.FrontendIPConfigurations[0]
		if got := fmt.Sprint(h.azureGet(ip).Zones, frontend.Zones); got != "[1 2 3] [1 2 3]" {
			h.Fatalf("the zones are %s", got)
		}
	})
}

func TestAzureZonesThatCannotBeRead(t *testing.T) {
	onAzure(t, func(h *harness) {
		web, old := lb{name: "web", ports: "80", internal: true}, lb{name: "old", ports: "81", internal: true}
		h.apply(old)
		h.client = h.open(ballast.Options{})
		h.fault(calls.Fault{Class: calls.Read, Effect: calls.Fail, Match: "providers/", Count: always})
		old.ports = "81 82"
		result := h.try(request(old, web))
		h.must(result.LoadBalancers[0].Err)
		h.wantError(result.LoadBalancers[1].Err, "zones")

		h.ClearFaults()
		h.must(h.Deny(map[string][]string{"azure": {"Microsoft.Resources/subscriptions/providers/read"}}))
		h.apply(old, web)
		if zones := h.azureGet(h.azureBalancer()).Properties.FrontendIPConfigurations[1].Zones; len(zones) != 3 {
			h.Fatalf("the zones are %v, and not those of the VMs", zones)
		}
	})
}

func TestAzureProbesThatAzureRefuses(t *testing.T) {
	onAzure(t, func(h *harness) {
		_, err := h.client.Plan(h.Context(), request(lb{name: "web", ports: "25", checkPort: 25}))
		if err == nil {
			err = h.plan(request(lb{name: "web", ports: "25", checkPort: 25})).Err()
		}
		h.wantError(err, "spec.healthCheck.port")
		slow := request(lb{name: "web", ports: "80"})
		slow.LoadBalancers[0].Spec.HealthCheck.Interval.Duration = time.Minute
		h.wantError(h.plan(slow).Err(), "spec.healthCheck", "under 120s")
	})
}

func portRange(n int) string {
	const first = 1000
	var ports strings.Builder
	for port := range n {
		fmt.Fprint(&ports, first+port, " ")
	}
	return ports.String()
}

func TestAzureMembersTimesRules(t *testing.T) {
	onAzure(t, func(h *harness) {
		web := lb{name: "web", ports: portRange(201), vms: h.addVMs(50, world.VMEdit{})}
		h.wantError(h.plan(request(web)).Err(), "10050 pairs of a member and a rule", "allows 10000")
	})
}

func TestAzureRulesOfOtherLoadBalancersCount(t *testing.T) {
	onAzure(t, func(h *harness) {
		h.buildUpstream(upstream.Service{Name: "theirs", UID: uidOf("theirs"), Ports: []int{80}, ByIP: true}, "other")
		id := h.azureBalancer()
		h.azureEdit(id, func(_, properties wire) {
			rules := properties["loadBalancingRules"].([]any)
			for port := 2000; len(rules) < 250; port++ {
				settings := maps.Clone(rules[0].(wire)["properties"].(wire))
				settings["frontendPort"], settings["backendPort"] = port, port
				rules = append(rules, wire{"name": fmt.Sprint("rule-", port), "properties": settings})
			}
			properties["loadBalancingRules"] = rules
		})
		time.Sleep(settleTime)
		h.azureEdit(id, azureAdd("inboundNatRules",
			`{"name": "ssh", "properties": {"backendAddressPool": {"id": "`+id+`/backendAddressPools/other"}}}`))
		h.wantError(h.plan(request(lb{name: "web", ports: portRange(50)})).Err(), "301 ", "interface of vm-1", "allows 300")
	})
}

func TestAzureQuotasAreCheckedBeforeAnythingIsBought(t *testing.T) {
	for quota, subject := range map[string]string{"PUBLIC_IPS": "3 public IPs", "FRONTENDS_PER_LOAD_BALANCER": "3 frontends"} {
		azureByIP().run(t, func(h *harness) {
			h.must(h.SetQuotas(map[string]int{"azure/" + quota: 2}))
			lbs := services(3)
			h.wantError(h.plan(request(lbs...)).LoadBalancers[2].Err, subject, "allows 2")
			h.try(request(lbs...))
			h.checkConverged(lbs[:2]...)
		})
	}
	azureByIP().run(t, func(h *harness) {
		h.must(h.SetQuotas(map[string]int{"azure/LOAD_BALANCERS": 1}))
		h.apply(lb{name: "inside", ports: "81", internal: true})
		h.wantError(h.plan(request(services(2)...)).LoadBalancers[1].Err, "2 load balancers", "allows 1")

		h.must(h.Deny(map[string][]string{"azure": {"Microsoft.Network/locations/usages/read"}}))
		plan := h.plan(request(services(11)...))
		h.must(plan.Err())
		if warnings := fmt.Sprint(plan.LoadBalancers[9].Warnings, plan.LoadBalancers[10].Warnings); strings.Count(warnings, "quota") != 1 {
			h.Fatalf("want one warning of the quota in %s", warnings)
		}
	})
}

func TestAzureWarnsOfARoutingPreference(t *testing.T) {
	onAzure(t, func(h *harness) {
		h.azurePut(azureNetwork+"publicIPAddresses/own",
			strings.Replace(standardIP, `"Static"`, `"Static", "ipTags": [{"ipTagType": "RoutingPreference", "tag": "Internet"}]`, 1))
		h.wantWarning(h.plan(request(lb{name: "web", ports: "80", address: "own"})), "routing preference")
	})
}

func TestAzureLocksAndPolicies(t *testing.T) {
	const restrictions = azureGroups + azure.ResourceGroup + "/providers/Microsoft.Authorization/"
	onAzure(t, func(h *harness) {
		h.apply(lb{name: "web", ports: "80"})
		h.azurePut(restrictions+"policyAssignments/tag", `{"properties": {"parameters": {"tagName": {"value": "team"}}}}`)
		err := h.try(request(lb{name: "web", ports: "80 443"})).Err()
		if h.wantError(err, "RequestDisallowedByPolicy"); strings.Contains(err.Error(), "grant") {
			h.Errorf("a policy is taken for a missing permission: %v", err)
		}
		h.call("DELETE", restrictions+"policyAssignments/tag"+azureVersion, "")

		h.azurePut(restrictions+"locks/frozen", `{"properties": {"level": "ReadOnly"}}`)
		h.ClearCalls()
		h.wantError(h.try(request(lb{name: "web", ports: "80 443"})).Err(), "ScopeLocked")
		if n := h.count(calls.Write); n != 2 {
			h.Errorf("the security group and the load balancer were tried %d times in all", n)
		}
	})
}

// TestAzureBodiesFitTheSDK finds misspelt fields, which Azure and the sandbox would keep or drop in silence.
func TestAzureBodiesFitTheSDK(t *testing.T) {
	onAzure(t, func(h *harness) {
		h.client = h.open(ballast.Options{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
			if r.Method == http.MethodPut {
				sent, _ := io.ReadAll(r.Body)
				r.Body = io.NopCloser(bytes.NewReader(sent))
				h.checkFitsTheSDK(r.URL.Path, sent)
			}
			return h.Transport().RoundTrip(r)
		})})
		web := lb{name: "web", ports: "80 53/udp", sources: []string{office, partner}}
		web.azure.DNSLabel = "shop"
		h.apply(web, lb{name: "inside", ports: "81", internal: true})
		web.pool = "named"
		h.apply(web)
	})
}

func (h *harness) checkFitsTheSDK(path string, sent []byte) {
	segments := strings.Split(path, "/")
	typed := map[string]any{
		"loadBalancers": &armnetwork.LoadBalancer{}, "backendAddressPools": &armnetwork.BackendAddressPool{},
		"publicIPAddresses": &armnetwork.PublicIPAddress{}, "networkSecurityGroups": &armnetwork.SecurityGroup{},
	}[segments[len(segments)-2]]
	var want, got any
	err := json.Unmarshal(sent, typed)
	kept, _ := json.Marshal(typed)
	_ = json.Unmarshal(sent, &want)
	_ = json.Unmarshal(kept, &got)
	// Azure itself returns these, and they are sent back.
	echoed := cmp.FilterPath(func(p cmp.Path) bool {
		return slices.Contains([]string{`["allowBackendPortConflict"]`, `["enableDestinationServiceEndpoint"]`, `["id"]`, `["etag"]`},
			p.Last().String())
	}, cmp.Ignore())
	if diff := cmp.Diff(want, got, echoed); err != nil || diff != "" {
		h.Errorf("%s: %v (-sent +known):\n%s", path, err, diff)
	}
}

func TestAzureReleasedAddressesKeepTheirZones(t *testing.T) {
	onAzure(t, func(h *harness) {
		h.apply(append(h.restoreReleased(), lb{name: "new", ports: "90", internal: true})...)
		frontends := h.azureGet(h.azureBalancer() + "-internal").Properties.FrontendIPConfigurations
		if got := fmt.Sprint(frontends[0].Zones, frontends[1].Zones); got != "[] [1 2 3]" {
			h.Fatalf("the zones are %s", got)
		}
	})
}
