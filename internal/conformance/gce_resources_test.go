package conformance

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/ballast/ballast"
	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/sandbox/calls"
	"github.com/ballast/ballast/internal/sandbox/world"
)

func TestGCERuleShapes(t *testing.T) {
	gceReserved().run(t, func(h *harness) {
		for _, step := range []struct {
			ports  string
			ranges []string
		}{
			{"80 443 53/udp", []string{"80-443", "53-53"}},
			{"80 100 443 53/udp", []string{"80-443", "53-53"}},
			{"10 20 80 8000 9000", []string{"10-20", "80-443", "8000-9000"}},
			{"9000", []string{"8000-9000"}},
		} {
			h.apply(lb{name: "web", ports: step.ports})
			var ranges []string
			for _, rule := range h.gceResources("forwardingRules") {
				ranges = append(ranges, rule.PortRange)
			}
			if !slices.Equal(ranges, step.ranges) {
				h.Fatalf("the ports %s have the rules %v, want %v", step.ports, ranges, step.ranges)
			}
		}
	})
}

func TestGCENoFirewallCoversTheWholeNetwork(t *testing.T) {
	gceEphemeral().run(t, func(h *harness) {
		h.OnChange(func() {
			for _, f := range h.gceResources("firewalls") {
				if len(f.TargetTags)+len(f.DestinationRanges) == 0 {
					h.Errorf("%s has neither targets nor a destination", f.Name)
				}
			}
		})
		for _, vms := range [][]string{{}, {"vm-6"}, {"vm-1"}, {"vm-1", "vm-6"}, {}, {"vm-4"}} {
			h.apply(lb{name: "lb", ports: "80 443", vms: vms}, lb{name: "svc", ports: "80", policy: cluster, vms: vms})
		}
	})
}

func TestGCEServicesShareOneCheck(t *testing.T) {
	gceReserved().run(t, func(h *harness) {
		h.apply(append(numbered(5, lb{name: "cluster", ports: "80", policy: cluster}),
			numbered(2, lb{name: "local", ports: "80", policy: local})...)...)
		if checks, firewalls := len(h.gceResources("httpHealthChecks")), len(h.gceResources("firewalls")); checks != 3 || firewalls != 7+3 {
			h.Fatalf("there are %d checks and %d firewalls: %v", checks, firewalls, h.names())
		}
	})
}

func TestGCEEditOfOneServiceKeepsOthersProbed(t *testing.T) {
	gceReserved().run(t, func(h *harness) {
		a, b := lb{name: "a", ports: "80", policy: cluster}, lb{name: "b", ports: "80", policy: cluster}
		addresses := h.apply(a, b).LoadBalancers
		b.vms = []string{"vm-4"}
		h.apply(b)
		h.checkServes(a, addresses[0].Address)
		h.checkServes(b, addresses[1].Address)
	})
}

func TestGCEStaticAddressQuota(t *testing.T) {
	gceReserved().run(t, func(h *harness) {
		h.plant()
		h.must(h.SetQuotas(map[string]int{"gce/STATIC_ADDRESSES": 0}))
		web := lb{name: "web", ports: "20 443", sources: []string{office}}
		h.wantError(h.try(request(web)).Err(), "STATIC_ADDRESSES", "Ephemeral")

		web.gce.AddressPolicy = v1.GCEEphemeral
		h.advance(nil, stage{lbs: []lb{web}})

		// With no room to hold the IP, its rule is not touched.
		address, edited := h.addresses()["web"], web
		edited.ports = "8080"
		h.wantError(h.try(request(edited)).Err(), "needs one static IP")
		h.checkServes(web, address)
	})
}

func TestGCEAddressOfTheWrongTier(t *testing.T) {
	gceReserved().run(t, func(h *harness) {
		h.gce("POST", gceRegional+"addresses", `{"name": "own", "networkTier": "STANDARD"}`)
		web := lb{name: "web", ports: "80", address: "own", gce: v1.GCEOptions{NetworkTier: v1.GCEPremium}}
		h.wantError(h.try(request(web)).Err(), "STANDARD network tier")
		own := h.gceResource("addresses", "own")
		for _, reference := range []string{own.Name, own.Address, own.ID, own.SelfLink} {
			web = lb{name: "web", ports: "80", address: reference}
			if got := h.apply(web).LoadBalancers[0].Address; got != own.Address {
				h.Fatalf("%s gives the address %s, want %s", reference, got, own.Address)
			}
		}
	})
}

func TestGCETeardownReportsEveryError(t *testing.T) {
	gceReserved().run(t, func(h *harness) {
		h.apply(lb{name: "web", ports: "80"})
		h.fault(calls.Fault{Class: calls.Write, Effect: calls.Deny, Match: "firewalls.delete", Count: always})
		h.wantError(h.tryDestroy(only("web")).Err(), "-allow", "-probe", "compute.firewalls.delete")
		if left := h.names(); len(left) != 3 {
			h.Fatalf("left are %v, want the two firewalls and the address they name", left)
		}
		h.ClearFaults()
		h.destroyAll()
	})
}

func TestGCEForeignRuleOnOurAddress(t *testing.T) {
	gceReserved().run(t, func(h *harness) {
		ip := h.apply(lb{name: "web", ports: "80"}).LoadBalancers[0].Address
		h.gce("POST", gceRegional+"targetPools", `{"name": "theirs"}`)
		h.gce("POST", gceRegional+"forwardingRules",
			`{"name": "theirs", "IPAddress": "`+ip+`", "portRange": "500", "target": "regions/us-central1/targetPools/theirs"}`)

		h.wantError(h.try(request(lb{name: "web", ports: "80 500"})).Err(), "forwardingRule theirs")
		h.wantWarning(h.apply(lb{name: "web", ports: "80 400 600"}), "forwardingRule theirs")
		h.wantError(h.tryDestroy(only("web")).Err(), "stays reserved", "theirs")
		h.gceResource("addresses", "web")
	})
}

func TestGCEUnmarkedResourcesAreLeftAlone(t *testing.T) {
	gceReserved().run(t, func(h *harness) {
		web := lb{name: "web", ports: "80"}
		h.apply(web)
		allow, pool := h.gceResource("firewalls", "-allow"), h.gceResource("targetPools", "web")
		h.destroyAll()

		// The console copies the description into a clone.
		h.gce("POST", h.gceFirewalls(), fmt.Sprintf(`{"name": "clone", "description": %q, "allowed": [{"IPProtocol": "icmp"}]}`,
			allow.Description))
		h.gce("POST", gceRegional+"targetPools", fmt.Sprintf(`{"name": %q}`, pool.Name))
		h.foreign = h.Resources()
		h.wantError(h.try(request(web)).Err(), pool.Name, "without this load balancer's mark")
		h.must(h.tryDestroy(only("web")).Err())
		h.wantResources(h.foreign)
	})
}

func TestGCEDriftIsRepaired(t *testing.T) {
	gceReserved().run(t, func(h *harness) {
		h.plant()
		web := lb{name: "web", ports: "80", sources: []string{office}, protect: true}
		h.apply(web)
		allow, deny := h.gceResource("firewalls", "-allow").Name, h.gceResource("firewalls", "-deny").Name
		pool, rule := gceRegional+"targetPools/"+h.gceResource("targetPools", "web").Name, h.gceResource("forwardingRules", "web")
		for _, edit := range [][3]string{
			{"PATCH", gceGlobal + "firewalls/" + allow, `{"sourceRanges": ["0.0.0.0/0"], "destinationRanges": [], "logConfig": {"enable": true}}`},
			{"PATCH", gceGlobal + "firewalls/" + allow, `{"priority": 2000, "targetTags": ["none"], "sourceTags": ["sandbox"]}`},
			{"PATCH", gceGlobal + "firewalls/" + deny, `{"disabled": true}`},
			{"PATCH", gceGlobal + "httpHealthChecks/" + h.gceResource("httpHealthChecks", "web").Name, `{"port": 1, "host": "x"}`},
			{"POST", pool + "/removeInstance", `{"instances": [{"instance": "zones/us-central1-a/instances/vm-1"}]}`},
			{"POST", pool + "/addInstance", `{"instances": [{"instance": "zones/us-central1-a/instances/vm-4"}]}`},
			{
				"POST", gceRegional + "forwardingRules/" + rule.Name + "/setLabels",
				`{"labels": {"team": "x"}, "labelFingerprint": "` + rule.LabelFingerprint + `"}`,
			},
			{"POST", gceRegional + "forwardingRules/" + rule.Name + "/setTarget", `{"target": "regions/us-central1/targetPools/theirs"}`},
		} {
			h.gce(edit[0], edit[1], edit[2])
			if len(h.apply(web).Steps) == 0 {
				h.Fatalf("%v went unnoticed", edit)
			}
			h.checkConverged(web)
		}
		if !h.gceResource("firewalls", "-allow").LogConfig.Enable || h.gceResource("forwardingRules", "web").Labels["team"] != "x" {
			h.Error("the user's logging or label was lost")
		}
	})
}

func TestGCEOutrankingFirewalls(t *testing.T) {
	const admits, blocks = "admits traffic that is not declared", "blocks declared traffic"
	for fields, warning := range map[string]string{
		`"priority": 100, "allowed": [{"IPProtocol": "tcp"}]`:                                               admits,
		`"priority": 999, "allowed": [{"IPProtocol": "tcp", "ports": ["80"]}]`:                              admits,
		`"priority": 999, "denied": [{"IPProtocol": "all"}]`:                                                blocks,
		`"priority": 1, "denied": [{"IPProtocol": "all"}], "sourceRanges": ["35.191.0.0/16"]`:               "blocks health probes",
		`"priority": 1000, "allowed": [{"IPProtocol": "all"}]`:                                              "",
		`"priority": 1, "allowed": [{"IPProtocol": "tcp", "ports": ["22"]}]`:                                "",
		`"priority": 1, "allowed": [{"IPProtocol": "all"}], "targetTags": ["green"]`:                        "",
		`"priority": 1, "allowed": [{"IPProtocol": "all"}], "destinationRanges": ["203.0.113.1"]`:           "",
		`"priority": 1, "allowed": [{"IPProtocol": "tcp", "ports": ["80"]}], "sourceRanges": ["127.9.1.8"]`: "",
	} {
		gceReserved().run(t, func(h *harness) {
			h.gce("POST", h.gceFirewalls(), `{"name": "theirs", `+fields+`}`)
			plan := h.plan(request(lb{name: "web", ports: "80", sources: []string{office}}))
			if warning != "" {
				h.wantWarning(plan, "theirs (priority")
				h.wantWarning(plan, warning)
			} else if got := plan.LoadBalancers[0].Warnings; len(got) > 0 {
				h.Errorf("%s: got the warnings %q", fields, got)
			}
		})
	}
}

func TestGCEPagingAndLargePools(t *testing.T) {
	gceReserved().run(t, func(h *harness) {
		for i := range 1300 {
			h.editVM(fmt.Sprint("extra-", i), world.VMEdit{Labels: map[string]string{"role": "many"}})
		}
		r := request(lb{name: "web", ports: "80"})
		r.LoadBalancers[0].Spec.Backends = v1.Backends{Selector: map[string]string{"role": "many"}}
		h.must(h.try(r).Err())
		if got := len(h.gceResource("targetPools", "web").Instances); got != 1300 || len(h.plan(r).Steps) > 0 {
			h.Fatalf("the pool has %d members, want 1300 and an empty plan", got)
		}
	})
}

func TestGCEWaysToNameAVM(t *testing.T) {
	gceReserved().run(t, func(h *harness) {
		result := h.apply(lb{name: "web", ports: "80", vms: []string{
			"vm-1", "us-central1-b/vm-2", "gce://sandbox/us-central1-c/vm-3", "4000000000000000004",
			"https://www.googleapis.com/compute/v1/projects/sandbox/zones/us-central1-b/instances/vm-5", "gce://other/us-central1-c/vm-6",
		}})
		h.wantWarning(result, "no VM gce://other/us-central1-c/vm-6")
		h.checkConverged(lb{name: "web", ports: "80", vms: []string{"vm-1", "vm-2", "vm-3", "vm-4", "vm-5"}})
	})
}

func TestGCEConfiguredTargetTags(t *testing.T) {
	gceReserved().run(t, func(h *harness) {
		h.cloud.spec.GCE.TargetTags = []string{"green"}
		h.client = h.open(ballast.Options{})
		h.wantWarning(h.apply(lb{name: "web", ports: "80", vms: []string{"vm-1", "vm-4"}}), "no firewall admits traffic to vm-1")
		if tags := h.gceResource("firewalls", "-allow").TargetTags; !slices.Equal(tags, []string{"green"}) {
			h.Fatalf("the tags are %v", tags)
		}
	})
}

func (h *harness) wantImpact(want ballast.Impact, lbs ...lb) {
	h.Helper()
	plan := h.plan(request(lbs...))
	h.must(plan.Err())
	if plan.LoadBalancers[0].Impact != want {
		h.Fatalf("the impact is %s, want %s", plan.LoadBalancers[0].Impact, want)
	}
}

func TestGCELostAddressIsAnnounced(t *testing.T) {
	gceEphemeral().run(t, func(h *harness) {
		web := lb{name: "web", ports: "80"}
		h.apply(web)
		h.must(h.DeleteResource("gce", "forwardingRules", h.gceResource("forwardingRules", "web").Name))
		h.wantImpact(ballast.NewAddress, web)
		h.apply(web)
		h.checkConverged(web)
	})
}

func TestGCEMistypedCloudCutsNothingOff(t *testing.T) {
	gceReserved().run(t, func(h *harness) {
		web := lb{name: "web", ports: "80"}
		h.apply(web)
		h.cloud.spec.GCE.TargetTags = []string{"typo"}
		h.client = h.open(ballast.Options{})
		h.wantImpact(ballast.Interrupt, web)

		h.cloud.spec.GCE.TargetTags, h.cloud.spec.GCE.Network = nil, "typo"
		h.client = h.open(ballast.Options{})
		h.wantError(h.try(request(web)).Err(), "another network")
	})
}

func TestGCEAddressNamedAsAnObjectStaysReserved(t *testing.T) {
	gceReserved().run(t, func(h *harness) {
		h.apply(lb{name: "web", ports: "80"})
		web := lb{name: "web", ports: "80", address: h.gceResource("addresses", "web").Name, gce: v1.GCEOptions{AddressPolicy: v1.GCEEphemeral}}
		h.apply(web)
		h.checkConverged(web)
		h.gceResource("addresses", web.address)
	})
}

func TestGCETierIsInTheDigest(t *testing.T) {
	gceEphemeral().run(t, func(h *harness) {
		if h.plan(request(lb{name: "web", ports: "80"})).Digest == h.plan(request(lb{name: "web", ports: "80",
			gce: v1.GCEOptions{NetworkTier: v1.GCEStandard}})).Digest {
			h.Fatal("two tiers have one digest")
		}
	})
}

// New members have to pass the old check, for which a killed run has left a probe firewall of the wrong port.
func TestGCETheOldCheckIsAdmittedWhateverItsFirewallHasBecome(t *testing.T) {
	gceReserved().run(t, func(h *harness) {
		h.apply(lb{name: "web", ports: "80", policy: local, vms: []string{"vm-1", "vm-6"}})
		h.gce("PATCH", gceGlobal+"firewalls/"+h.gceResource("firewalls", "probe").Name,
			`{"allowed": [{"IPProtocol": "tcp", "ports": ["10256"]}]}`)
		h.settle()
		next := lb{name: "web", ports: "80", policy: cluster, vms: []string{"vm-4", "vm-5"}}
		h.apply(next)
		h.checkConverged(next)
	})
}

// A killed run has left the old port on a pool with the shared check, and the new port on a pool with a check of its own.
func TestGCENewMembersPassTheCheckOfThePoolThatTheyJoin(t *testing.T) {
	gceSharedVPC().run(t, func(h *harness) {
		h.apply(lb{name: "web", ports: "81", policy: cluster, vms: []string{"vm-2", "vm-4"}})
		h.killWhen(func(r *http.Request) bool { return r.Method == http.MethodDelete }, func(ctx context.Context, client *ballast.Client) {
			applyAs(ctx, client, []lb{{name: "web", ports: "80", policy: local, vms: []string{"vm-4", "vm-5"}}})
		})
		h.settle()
		next := lb{name: "web", ports: "80", policy: cluster, sticky: true}
		h.apply(next)
		h.checkConverged(next)
	})
}
