package conformance

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast/ballast"
	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/sandbox/calls"
	"github.com/ballast/ballast/internal/sandbox/traffic"
	"github.com/ballast/ballast/internal/sandbox/world"
)

func TestAzureKeepsWhatIsForeign(t *testing.T) {
	azureByIP().run(t, func(h *harness) {
		h.plant()
		h.apply(lb{name: "web", ports: "80"})
		id := h.azureBalancer()
		h.azureEdit(id, func(body, properties map[string]any) {
			body["tags"].(map[string]any)["team"] = "x"
			body["futureField"] = []int{1}
			properties["futureProperty"] = "kept"
			properties["loadBalancingRules"].([]any)[0].(map[string]any)["properties"].(map[string]any)["futureRuleField"] = "kept"
			front, pool := `{"id": "`+id+`/frontendIPConfigurations/theirs"}`, `{"id": "`+id+`/backendAddressPools/theirs"}`
			for list, fields := range map[string]string{
				"frontendIPConfigurations": `"publicIPAddress": {"id": "` + azureNetwork + `publicIPAddresses/theirs"}`,
				"backendAddressPools":      `"futurePoolField": 1`,
				"outboundRules":            `"protocol": "All", "frontendIPConfigurations": [` + front + `], "backendAddressPool": ` + pool,
				"loadBalancingRules": `"protocol": "Tcp", "frontendPort": 1, "backendPort": 1, "disableOutboundSnat": true, ` +
					`"frontendIPConfiguration": ` + front + `, "backendAddressPool": ` + pool,
			} {
				azureAdd(list, `{"name": "theirs", "properties": {`+fields+`}}`)(body, properties)
			}
		})
		time.Sleep(settleTime)
		h.azurePut(id+"/backendAddressPools/theirs", `{"properties": {"futurePoolField": 1, "loadBalancerBackendAddresses": [
			{"name": "m", "properties": {"ipAddress": "127.1.0.6", "virtualNetwork": {"id": "`+azureNetwork+`virtualNetworks/sandbox"}}}]}}`)
		has := func(texts ...string) {
			h.Helper()
			body := string(h.call("GET", id+azureVersion, ""))
			for _, text := range append(texts, `"team":"x"`, "futureField", "futureProperty", "futurePoolField",
				"127.1.0.6", "outboundRules/theirs", "loadBalancingRules/theirs") {
				if !strings.Contains(body, text) {
					h.Fatalf("the load balancer has lost %s", text)
				}
			}
		}
		h.apply(lb{name: "web", ports: "80 443", sticky: true, vms: []string{"vm-1"}})
		has("futureRuleField")
		h.must(h.tryDestroy(only("web")).Err())
		has()
		if strings.Contains(string(h.call("GET", id+azureVersion, "")), "ballast-web") {
			h.Fatal("something of ours is left in it")
		}
	})
}

func TestAzureForeignPartsBlockDeletion(t *testing.T) {
	for list, fields := range map[string]string{
		"backendAddressPools": ``,
		"outboundRules":       `"protocol": "All", "frontendIPConfigurations": [{"id": "FRONTEND"}]`,
	} {
		azureByIP().run(t, func(h *harness) {
			h.apply(lb{name: "web", ports: "80"})
			id := h.azureBalancer()
			fields = strings.Replace(fields, "FRONTEND", h.azureGet(id).Properties.FrontendIPConfigurations[0].ID, 1)
			h.azureEdit(id, azureAdd(list, `{"name": "theirs", "properties": {`+fields+`}}`))
			h.wantError(h.tryDestroy(only("web")).Err(), list+"/theirs")
			h.azureGet(id + "/" + list + "/theirs")
		})
	}
}

func TestAzureARefusedContributorFailsAlone(t *testing.T) {
	azureByIP().run(t, func(h *harness) {
		lbs := numbered(9, lb{name: "web", ports: "80", internal: true, azure: v1.AzureOptions{FloatingIP: new(true)}})
		lbs[0].address = "127.20.224.1" // in the subnet, but Azure keeps it for itself
		result := h.try(request(lbs...))
		h.wantError(result.LoadBalancers[0].Err, "PrivateIPAddressNotInSubnet")
		h.checkConverged(lbs[1:]...)
	})
}

func TestAzureAFailingFirstUserDoesNotBlockThePool(t *testing.T) {
	azureByIP().run(t, func(h *harness) {
		lbs := numbered(3, lb{name: "web", ports: "80", policy: cluster})
		h.fault(calls.Fault{Class: calls.Write, Effect: calls.Deny, Match: "web-0"})
		h.wantError(h.try(request(lbs...)).Err(), "web-0")
		h.checkConverged(lbs[1:]...)
	})
}

func TestAzureInternal(t *testing.T) {
	for _, c := range []cloud{azureByIP(), azureFloating(), azureByNIC()} {
		c.run(t, func(h *harness) {
			h.plant()
			public, web := lb{name: "public", ports: "443"}, lb{name: "web", ports: "80", internal: true, sources: []string{office}}
			h.apply(public, web)
			h.checkConverged(public, web)
			if got := h.addresses()["web"]; got != "127.20.224.4" {
				h.Fatalf("the address is %s, want the subnet's first", got)
			}
			frontend := h.azureGet(h.azureBalancer() + "-internal").Properties.FrontendIPConfigurations[0]
			if frontend.Properties.PrivateIPAllocationMethod != "Static" {
				h.Fatal("the address is not pinned")
			}
			web.address, web.ports = "127.20.224.4", "80 81"
			h.wantImpact(ballast.NoImpact, web)

			for _, edit := range []func(){
				func() { web.address = "127.20.224.99" },
				func() { web.address, web.azure.Subnet = "", "Internal" },
				func() { web.internal = false },
				func() { web.internal = true },
			} {
				before := h.addresses()["web"]
				edit()
				h.wantImpact(ballast.NewAddress, web)
				if after := h.apply(web).LoadBalancers[0].Address; after == before || web.address != "" && after != web.address {
					h.Fatalf("%+v: the address went from %s to %s", web, before, after)
				}
				h.checkConverged(public, web)
			}
			web.address = "203.0.113.1"
			h.wantError(h.try(request(web)).Err(), "is not in the subnet")
			h.destroyAll()
		})
	}
}

func TestAzureDeletedLoadBalancerComesBackOnItsAddresses(t *testing.T) {
	azureFloating().run(t, func(h *harness) {
		lbs := []lb{{name: "a", ports: "80"}, {name: "b", ports: "80", internal: true, address: "127.20.224.9"}}
		h.apply(lbs...)
		before := h.addresses()
		for _, r := range h.Resources() {
			if r.Kind == "loadBalancers" {
				h.must(h.DeleteResource(r.Cloud, r.Kind, r.Name))
			}
		}
		lbs[1].address = ""
		h.must(h.client.Apply(h.Context(), h.plan(request(lbs...)), ballast.ApplyOptions{}).Err())
		h.checkConverged(lbs...)
		if !maps.Equal(before, h.addresses()) {
			h.Fatalf("the addresses went from %v to %v", before, h.addresses())
		}
	})
}

func TestAzureLabelIdleTimeoutAndTargetPort(t *testing.T) {
	azureByIP().run(t, func(h *harness) {
		r := request(lb{name: "web", ports: "443", azure: v1.AzureOptions{DNSLabel: "shop", IdleTimeout: metav1.Duration{Duration: time.Hour}}})
		r.LoadBalancers[0].Spec.Ports[0].TargetPort = 6443
		web := h.try(r).LoadBalancers[0]
		h.must(web.Err)
		time.Sleep(settleTime)
		ip, rule := h.azureGet(web.Resources[0].ID), h.azureGet(h.azureBalancer()).Properties.LoadBalancingRules[0]
		if ip.Properties.DNSSettings.DomainNameLabel != "shop" || ip.Properties.IdleTimeoutInMinutes != 30 ||
			rule.Properties.IdleTimeoutInMinutes != 60 {
			h.Fatalf("the IP is %+v and the rule is %+v", ip, rule)
		}
		if target := h.route(web.Address, connection{clientIn(office), traffic.TCP, 443}).Targets[0]; target.Port != 6443 || target.Blocked {
			h.Fatalf("traffic goes to %+v", target)
		}

		h.azureEdit(ip.ID, func(body, _ map[string]any) { body["tags"].(map[string]any)["team"] = "x" })
		h.wantError(h.try(request(lb{name: "other", ports: "80", azure: v1.AzureOptions{DNSLabel: "shop"}})).Err(), "DnsRecordInUse")
		h.advance([]lb{{name: "web", ports: "443"}}, stage{lbs: []lb{{name: "web", ports: "443"}}, interrupts: true})
		if ip = h.azureGet(ip.ID); ip.Properties.DNSSettings.DomainNameLabel != "" || ip.Tags["team"] != "x" {
			h.Fatalf("the IP is %+v", ip)
		}
	})
}

func TestAzureBackendPortsWithoutFloatingIP(t *testing.T) {
	offices := []string{office}
	for _, c := range []struct {
		first, second lb
		refusal       string
	}{
		{lb{sources: offices}, lb{}, "other source ranges"},
		{lb{}, lb{sources: offices, internal: true, vms: []string{"vm-3", "vm-4"}}, "other source ranges"},
		{lb{pool: "both"}, lb{pool: "both"}, "same pool"},
		{lb{sources: offices}, lb{sources: offices}, ""},
		{lb{sources: offices}, lb{vms: []string{"vm-4"}}, ""},
		{lb{sources: offices}, lb{azure: v1.AzureOptions{FloatingIP: new(true)}}, ""},
	} {
		c.first.name = "a"
		c.first.ports = "80"
		c.second.name = "b"
		c.second.ports = "80"
		azureByIP().run(t, func(h *harness) {
			together := h.plan(request(c.first, c.second)).Err()
			h.apply(c.first)
			later := h.try(request(c.second)).Err()
			if c.refusal == "" {
				h.must(together)
				h.checkConverged(c.first, c.second)
				return
			}
			h.wantError(together, "default/a", c.refusal, "floatingIP")
			h.wantError(later, "default/a", c.refusal)
			h.checkConverged(c.first)
		})
	}
}

func TestAzurePoolChangeMindsItsOtherUsers(t *testing.T) {
	azureByIP().run(t, func(h *harness) {
		more := []string{"vm-1", "vm-2", "vm-3", "vm-4"}
		h.apply(lb{name: "a", ports: "80", pool: "both"}, lb{name: "b", ports: "443", pool: "both"})
		h.wantError(h.try(request(lb{name: "a", ports: "80", pool: "both", vms: more})).Err(), "default/b", "apply both together")

		h.apply(lb{name: "c", ports: "80", policy: cluster}, lb{name: "d", ports: "80", policy: cluster})
		h.wantWarning(h.apply(lb{name: "c", ports: "80", policy: cluster, vms: more}), "also reaches Service default/d")
		h.client = h.open(ballast.Options{Manager: "other"})
		h.wantError(h.try(request(lb{name: "e", ports: "80", policy: cluster})).Err(), `managed by "cli"`)
	})
}

func TestAzurePrioritiesAreStable(t *testing.T) {
	azureByIP().run(t, func(h *harness) {
		seen := map[string]int{}
		h.OnChange(func() {
			for _, r := range h.Resources() {
				var rule azureBody
				h.must(json.Unmarshal(r.Body, &rule))
				if r.Kind == "securityRules" && !strings.HasSuffix(r.Name, "-old") {
					if was, ok := seen[r.Name]; ok && was != rule.Properties.Priority {
						h.Errorf("%s moved from %d to %d", r.Name, was, rule.Properties.Priority)
					}
					seen[r.Name] = rule.Properties.Priority
				}
			}
		})
		m, z := lb{name: "m", ports: "80", policy: cluster, sources: []string{office}}, lb{name: "z", ports: "80", policy: cluster}
		h.apply(m, z)
		m.ports, z.ports = "81 53/udp", "80 443"
		h.apply(lb{name: "a", ports: "80", policy: cluster}, m, z)
		h.must(h.tryDestroy(only("a")).Err())
		h.apply(m, z)
		h.OnChange(nil)
		if len(seen) != 6 {
			h.Fatalf("the rules were %v", seen)
		}
	})
}

func TestAzureRulesPerInterface(t *testing.T) {
	azureByIP().run(t, func(h *harness) {
		var ports strings.Builder
		for port := range 100 {
			fmt.Fprint(&ports, 1000+port, " ")
		}
		lbs := numbered(4, lb{name: "web", ports: ports.String(), policy: cluster})
		result := h.try(request(lbs...))
		h.must(result.LoadBalancers[2].Err)
		h.wantError(result.LoadBalancers[3].Err, "400 load-balancing rules on the interface of vm-1", "allows 300")
		if _, made := h.addresses()["web-3"]; made {
			h.Fatal("the refused load balancer was begun")
		}
	})
}

func TestAzureOutrankingRules(t *testing.T) {
	for rule, warning := range map[string]string{
		securityRule(1000, "Allow", "Internet", "1-100"): "admits traffic that is not declared",
		securityRule(100, "Deny", "127.9.0.0/16", "*"):   "blocks declared traffic",
		securityRule(1000, "Allow", "*", "22"):           "",
		securityRule(4000, "Allow", "*", "*"):            "",
		securityRule(100, "Deny", "192.0.2.0/24", "*"):   "",
	} {
		azureFloating().run(t, func(h *harness) {
			h.azurePut(azureGuard+"/securityRules/theirs", rule)
			plan := h.plan(request(lb{name: "web", ports: "80", sources: []string{office}}))
			if warning != "" {
				h.wantWarning(plan, warning)
			} else if got := plan.LoadBalancers[0].Warnings; len(got) > 0 {
				h.Errorf("%s: got the warnings %q", rule, got)
			}
		})
	}
}

func TestAzureRangesThatCannotBeEnforced(t *testing.T) {
	azureByIP().run(t, func(h *harness) {
		h.azurePut(azureNetwork+"networkSecurityGroups/unattached", `{"location": "eastus"}`)
		h.cloud.spec.Azure.SecurityGroup = "unattached"
		h.client = h.open(ballast.Options{})
		h.wantError(h.plan(request(lb{name: "web", ports: "80", sources: []string{office}})).Err(), "cannot be enforced", "vm-1")
	})
}

func TestAzureScaleSetNodes(t *testing.T) {
	azureByIP().run(t, func(h *harness) {
		nodes := h.addVMs(3, world.VMEdit{ScaleSet: new("pool"), Labels: map[string]string{"Role": "node"}})
		byName := request(lb{name: "web", ports: "80", vms: []string{"pool_7", "pool000008", "POOL_9"}})
		h.must(h.try(byName).Err())
		time.Sleep(settleTime)
		h.checkServes(lb{name: "web", ports: "80", vms: nodes}, h.addresses()["web"])

		byName.LoadBalancers[0].Spec.Backends = v1.Backends{Selector: map[string]string{"role": "node"}}
		if plan := h.plan(byName); len(plan.Steps)+len(plan.LoadBalancers[0].Warnings) > 0 {
			h.Fatalf("the selector gives %+v", plan)
		}
		byName.LoadBalancers[0].Spec.Azure.Membership = v1.AzureByNIC
		h.wantError(h.plan(byName).Err(), "only by IP")
	})
}

func TestAzureLongNamesAreKnownFromTheCloudAlone(t *testing.T) {
	azureByIP().run(t, func(h *harness) {
		h.prepare()
		name := strings.Repeat("long.", 25) + "name"
		h.apply(lb{name: name, ports: "80", address: "own"})
		if _, known := h.addresses()[name]; !known {
			h.Fatalf("status shows %v", h.addresses())
		}
		h.destroyAll()
	})
}
