package conformance

import (
	"regexp"
	"slices"
	"testing"

	"github.com/ballast/ballast"
	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/sandbox/world"
)

// A slip has to stay held when the part that it would harm most is stopped, or has been deleted by hand.

func (h *harness) deleteMatching(pattern string) {
	h.Helper()
	matches := regexp.MustCompile(pattern).MatchString
	victims := lists.Filter(h.Resources(), func(r world.Resource) bool { return matches(r.Kind + "/" + r.Name) })
	if len(victims) == 0 {
		h.Fatalf("none of %v matches %s", h.names(), pattern)
	}
	for _, r := range victims {
		h.must(h.DeleteResource(r.Cloud, r.Kind, r.Name))
	}
	h.settle()
}

const clientRules = `^(firewalls/ballast-web.*-allow|securityRules/ballast-web.*-tcp|securityGroupRules/ballast-web.*-ingress-.*)$`

func TestClosingAPortByHandDoesNotOpenItToEveryone(t *testing.T) {
	onClouds(t, cloudsWith(provider.SourceRanges), func(h *harness) {
		web, open, part := lb{name: "web", ports: "80", sources: []string{office}}, lb{name: "web", ports: "80"}, clientRules
		if h.cloud.spec.Alibaba != nil {
			part = "^listeners/"
		}
		h.apply(web)
		h.deleteMatching(part)
		h.wantCause(h.plan(request(open)), ballast.Exposes, "would admit everyone")
		h.must(h.unconsented(web).Err())
		h.checkConverged(web)

		// What was open is still repaired with no consent.
		h.apply(open)
		if h.cloud.spec.Azure == nil || len(lists.Filter(h.names(), regexp.MustCompile(part).MatchString)) > 0 {
			h.deleteMatching(part)
		}
		h.must(h.unconsented(open).Err())
		h.checkConverged(open)
	})
}

// deleteOneOf deletes one of the resources that nothing else uses, and reports whether there was one.
func (h *harness) deleteOneOf(resources []world.Resource) bool {
	for _, r := range resources {
		if h.DeleteResource(r.Cloud, r.Kind, r.Name) == nil {
			h.settle()
			return true
		}
	}
	return false
}

func TestDeletingAnInternalLoadBalancerByHandDoesNotMakeItPublic(t *testing.T) {
	onClouds(t, cloudsWith(provider.Internal), func(h *harness) {
		before, inside := h.names(), lb{name: "web", ports: "80", internal: true}
		slip := request(lb{name: "web", ports: "80"})
		slip.LoadBalancers[0].Status.Address = h.apply(inside).LoadBalancers[0].Address
		withRanges := request(lb{name: "web", ports: "80", sources: []string{"0.0.0.0/0"}})
		withRanges.LoadBalancers[0].Status = slip.LoadBalancers[0].Status
		isOurs := func(r world.Resource) bool { return !slices.Contains(before, r.Kind+"/"+r.Name) }
		for h.deleteOneOf(lists.Filter(h.Resources(), isOurs)) {
			h.wantError(h.sync(ballast.Batch{Declared: slip})["web"].Err, "held", "it is internal")
			h.wantError(h.sync(ballast.Batch{Declared: withRanges})["web"].Err, "held", "new-address")
		}
		if left := lists.Without(h.names(), before); len(left) > 0 {
			h.Fatalf("%v could not be deleted", left)
		}
		undone := request(inside)
		undone.LoadBalancers[0].Status = slip.LoadBalancers[0].Status
		h.must(h.sync(ballast.Batch{Declared: undone})["web"].Err)
		h.checkConverged(inside)
	})
}

// With no status, the evidence is whatever remains in the cloud.
func TestWhatRemainsOfAnInternalLoadBalancerHoldsASlip(t *testing.T) {
	onClouds(t, []cloud{gceEndpointGroups(), azureByIP(), azureFloating(), awsNetwork()}, func(h *harness) {
		h.apply(lb{name: "web", ports: "80", internal: true})
		h.deleteMatching("^(loadBalancers|forwardingRules)/")
		if h.cloud.spec.GCE != nil {
			h.deleteMatching("^(addresses|firewalls)/ballast-web")
		}
		h.wantError(h.sync(ballast.Batch{Declared: request(lb{name: "web", ports: "80"})})["web"].Err, "held", "it is internal")
	})
}

func TestADeletedPublicLoadBalancerComesBackWithNoConsent(t *testing.T) {
	onEveryCloud(t, func(h *harness) {
		web := lb{name: "web", ports: "80"}
		published := request(web)
		published.LoadBalancers[0].Status.Address = h.apply(web).LoadBalancers[0].Address
		h.destroyAll()
		h.must(h.sync(ballast.Batch{Declared: published})["web"].Err)
		h.checkConverged(web)
	})
}

func TestStoppedPortsRememberTheirSourceRanges(t *testing.T) {
	onClouds(t, cloudsWith(provider.SourceRanges), func(h *harness) {
		web, stopped := lb{name: "web", ports: "80", sources: []string{office}}, lb{name: "web", ports: "80/stopped", sources: []string{office}}
		h.apply(web)
		h.must(h.unconsented(stopped).Err())
		h.checkConverged(stopped)
		h.wantCause(h.plan(request(lb{name: "web", ports: "80"})), ballast.Exposes, "would admit everyone")
		h.must(h.unconsented(web).Err())
		h.checkConverged(web)
	})
}

func TestAWSElasticIPsOutlastTheirLoadBalancer(t *testing.T) {
	onAWS(t, func(h *harness) {
		web := withElasticIPs()
		ip := h.apply(web).LoadBalancers[0].Address
		h.deleteMatching("^loadBalancers/")
		slipped := web
		slipped.aws = v1.AWSOptions{}
		h.wantError(h.sync(ballast.Batch{Declared: request(slipped)})["web"].Err, "held", ip)
		h.must(h.unconsented(web).Err())
		h.wantAddress("web", ip)
	})
}

func TestGCEASharerWithoutItsRuleStillNeedsConsentToLeave(t *testing.T) {
	onClouds(t, []cloud{gceReserved()}, func(h *harness) {
		web, mail := lb{name: "web", ports: "80", shared: "edge"}, lb{name: "mail", ports: "25", shared: "edge"}
		ip := h.apply(web, mail).LoadBalancers[0].Address
		h.deleteMatching("^forwardingRules/ballast-web")
		web.shared = ""
		h.wantError(h.sync(ballast.Batch{Declared: request(web, mail)})["web"].Err, "held", ip)
	})
}

func TestSourceRangesOfALoadBalancerWithNoMembersAreRemembered(t *testing.T) {
	onClouds(t, cloudsWith(provider.SourceRanges), func(h *harness) {
		h.apply(lb{name: "web", ports: "80", sources: []string{office}})
		h.apply(lb{name: "web", ports: "80", sources: []string{office}, vms: []string{}})
		h.wantCause(h.plan(request(lb{name: "web", ports: "80"})), ballast.Exposes, "would admit everyone")
	})
}

func TestSourceRangesAreRememberedWhilePortsStartAgain(t *testing.T) {
	t.Parallel()
	for _, c := range []cloud{gceReserved(), azureByIP(), alibabaServerGroup(), awsNetwork()} {
		c.forEachWrite(t, "killed", func(h *harness, n int) bool {
			h.apply(lb{name: "web", ports: "80/stopped", sources: []string{office}})
			killed := h.killApplyAfter(n, []lb{{name: "web", ports: "80", sources: []string{office}}})
			h.settle()
			h.wantCause(h.plan(request(lb{name: "web", ports: "80"})), ballast.Exposes, "would admit everyone")
			return killed
		})
	}
}

func TestAWSASecurityGroupAloneRemembersTheSourceRanges(t *testing.T) {
	onAWS(t, func(h *harness) {
		web := lb{name: "web", ports: "80", sources: []string{office}}
		h.apply(web)
		h.deleteMatching("^loadBalancers/")
		h.deleteMatching("^targetGroups/")
		h.wantCause(h.plan(request(lb{name: "web", ports: "80"})), ballast.Exposes, "would admit everyone")
		h.must(h.unconsented(web).Err())
	})
}

func TestAzureASharedIPOutlastsItsLoadBalancer(t *testing.T) {
	azureByIP().run(t, func(h *harness) {
		web := lb{name: "web", ports: "80", shared: "edge"}
		ip := h.apply(web).LoadBalancers[0].Address
		h.deleteMatching("^loadBalancers/")
		slip := request(lb{name: "web", ports: "80", shared: "edge", internal: true})
		slip.LoadBalancers[0].Status.Address = ip
		h.wantError(h.sync(ballast.Batch{Declared: slip})["web"].Err, "held", "changes from "+ip)
		h.must(h.unconsented(web).Err())
		h.wantAddress("web", ip)
	})
}

// Without floating IP the security rules name the VMs, so the address of a VM that has gone is no sign of an internal frontend.
func TestAzureAPublicLoadBalancerComesBackAfterItsVMWasReplaced(t *testing.T) {
	azureByIP().run(t, func(h *harness) {
		h.apply(lb{name: "web", ports: "80", vms: []string{"vm-1"}})
		h.DeleteVM("vm-1")
		h.deleteMatching("^loadBalancers/")
		h.deleteMatching("^publicIPAddresses/")
		web := lb{name: "web", ports: "80", vms: []string{"vm-2"}}
		h.must(h.sync(ballast.Batch{Declared: request(web)})["web"].Err)
		h.checkConverged(web)
	})
}
