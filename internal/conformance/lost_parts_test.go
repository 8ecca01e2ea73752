package conformance

import (
	"regexp"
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
