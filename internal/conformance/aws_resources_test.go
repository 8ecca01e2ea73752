package conformance

import (
	"fmt"
	"slices"
	"testing"

	"github.com/ballast/ballast"
	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/sandbox/aws"
	"github.com/ballast/ballast/internal/sandbox/calls"
)

func TestAWSReportsAHostNameAndEachZonesAddress(t *testing.T) {
	onAWS(t, func(h *harness) {
		outcome := h.apply(lb{name: "web", ports: "80"}).LoadBalancers[0]
		built, status := h.awsOne("loadBalancers", "web"), h.status("web")
		var want []string
		for _, subnet := range aws.Subnets() {
			for _, nic := range built.Interfaces {
				if nic.SubnetID == subnet {
					want = append(want, nic.Address)
				}
			}
		}
		if outcome.Hostname != built.DNSName || status.Hostname != built.DNSName ||
			!slices.Equal(outcome.Addresses, want) || !slices.Equal(status.Addresses, want) {
			h.Fatalf("the apply has %s %v and the status %s %v, want %s %v",
				outcome.Hostname, outcome.Addresses, status.Hostname, status.Addresses, built.DNSName, want)
		}
	})
}

func TestAWSRefusesByNameWhatItCannotDo(t *testing.T) {
	onAWS(t, func(h *harness) {
		own, second := h.cloud.reserve(h, "own"), h.awsSubnet(aws.Zones()[0])
		many := make([]string, 31)
		for i := range many {
			many[i] = fmt.Sprintf("198.51.100.%d/32", 2*i)
		}
		h.ClearCalls()
		for cause, l := range map[string]lb{
			"spec.healthCheck.port: is needed":      {ports: "53/udp", noCheck: true},
			"spec.ports: there are 51":              {ports: "1000-1050"},
			"spec.sourceRanges: these and the":      {ports: "80 443", sources: many},
			"spec.aws.elasticIPs":                   {ports: "80", internal: true, aws: v1.AWSOptions{ElasticIPs: new(true)}},
			`subnets[0]: there is no subnet "typo"`: {ports: "80", aws: v1.AWSOptions{Subnets: []string{"typo"}}},
			"one subnet in each zone":               {ports: "80", aws: v1.AWSOptions{Subnets: []string{second, aws.Subnets()[0]}}},
			"names " + own + " twice":               {ports: "80", address: "own," + own},
			"names 4 addresses":                     {ports: "80", address: "a,b,c,d"},
			"is not an IP in a subnet":              {ports: "80", internal: true, address: own},
			"no dual-stack or IPv6":                 {ports: "80", families: "46"},
			"spec.sharedAddress":                    {ports: "80", shared: "edge"},
			"spec.retainAddress":                    {ports: "80", retain: true},
		} {
			l.name = "web"
			h.wantError(h.try(request(l)).Err(), cause)
		}
		h.wantNoWrites()
	})
}

func TestAWSZonesComeAndGo(t *testing.T) {
	onAWS(t, func(h *harness) {
		web := lb{name: "web", ports: "80", aws: v1.AWSOptions{Subnets: aws.Subnets()[:2]}}
		result := h.apply(web)
		h.wantWarning(result, "vm-3 get no traffic")
		h.wantProblems("vm-3: the load balancer has no subnet in " + aws.Zones()[2])
		// Without the field, it keeps its subnets, and gets one for the member that lacks one.
		grown := lb{name: "web", ports: "80"}
		h.advance([]lb{web}, stage{lbs: []lb{grown}})
		web.vms = sixVMs()[:2]
		w, plan := h.watch([]lb{grown}, []lb{web}), h.plan(request(web))
		h.wantCause(plan, ballast.NewAddress, h.endpoints()["web"][2])
		if after := h.apply(web).LoadBalancers[0]; !slices.Equal(after.Addresses, result.LoadBalancers[0].Addresses) {
			h.Fatalf("it is at %v", after.Addresses)
		}
		w.checkChange(ballast.NewAddress)
	})
}

func TestAWSTheLastZoneThatStaysGetsAnotherSubnet(t *testing.T) {
	onAWS(t, func(h *harness) {
		web := lb{name: "web", ports: "80", vms: sixVMs()[:2], aws: v1.AWSOptions{Subnets: aws.Subnets()[:2]}}
		next := lb{name: "web", ports: "80", vms: []string{"vm-2"}, aws: v1.AWSOptions{Subnets: []string{h.awsSubnet(aws.Zones()[1])}}}
		before, after := h.apply(web).LoadBalancers[0], h.apply(next).LoadBalancers[0]
		if after.Hostname != before.Hostname || len(after.Addresses) != 1 {
			h.Fatalf("it went from %s to %s %v", before.Hostname, after.Hostname, after.Addresses)
		}
		h.checkServes(next, after.Address)
	})
}

func TestAWSTheOnlyZoneChangesInANewLoadBalancer(t *testing.T) {
	onAWS(t, func(h *harness) {
		web := lb{name: "web", ports: "80", vms: []string{"vm-1"}, aws: v1.AWSOptions{Subnets: aws.Subnets()[:1]}}
		own := h.cloud.reserve(h, "own")
		h.apply(web)
		moved := web
		moved.address = "own"
		w := h.watch([]lb{web}, []lb{moved})
		result := h.apply(moved)
		h.wantCause(result, ballast.NewAddress)
		h.wantWarning(result, "DNS name")
		w.checkChange(ballast.NewAddress)
		h.checkServes(moved, own)
		moved.aws.Subnets = []string{h.awsSubnet(aws.Zones()[0])}
		h.wantError(h.try(request(moved)).Err(), own+" cannot move")
	})
}

func TestAWSNamingOurElasticIPMakesItTheUsers(t *testing.T) {
	onAWS(t, func(h *harness) {
		web := lb{name: "web", ports: "80", aws: v1.AWSOptions{ElasticIPs: new(true)}}
		web.address = h.apply(web).LoadBalancers[0].Address
		h.wantError(h.tryDestroy(ballast.Selection{Declared: request(web)}).Err(), "would release "+web.address)
		h.must(h.unconsented(web).Err())
		h.destroy(ballast.Selection{Declared: request(web)})
		if left := h.awsOne("addresses", ""); left.PublicIP != web.address || len(h.Resources()) != 1 {
			h.Fatalf("%v are left", h.names())
		}
	})
}

func TestAWSADeletedLoadBalancerIsANewAddress(t *testing.T) {
	onAWS(t, func(h *harness) {
		web := lb{name: "web", ports: "80", sources: []string{office}}
		h.apply(web)
		h.must(h.DeleteResource("aws", "loadBalancers", h.plannedName(web, "loadBalancer")))
		h.wantCause(h.plan(request(web)), ballast.NewAddress, "was deleted")
		h.wantCause(h.plan(request(lb{name: "web", ports: "80"})), ballast.NewAddress, "would admit everyone")
		h.apply(web)
		h.checkConverged(web)
	})
}

func TestAWSAFailedLoadBalancerIsBuiltAgain(t *testing.T) {
	onAWS(t, func(h *harness) {
		bad, good := lb{name: "bad", ports: "80", protect: true}, lb{name: "good", ports: "80"}
		h.fault(calls.Fault{Class: calls.Write, Effect: calls.FailLate, Match: "CreateLoadBalancer", Count: always})
		h.wantError(h.try(request(bad)).Err(), "is failed")
		h.ClearFaults()
		h.must(h.unconsented(bad, good).Err())
		h.checkConverged(bad, good)
	})
}

func TestAWSAFailedLoadBalancerStillCountsAsRestricted(t *testing.T) {
	onAWS(t, func(h *harness) {
		h.fault(calls.Fault{Class: calls.Write, Effect: calls.FailLate, Match: "CreateLoadBalancer", Count: always})
		h.wantError(h.try(request(lb{name: "web", ports: "80", sources: []string{office}})).Err(), "is failed")
		h.ClearFaults()
		h.settle()
		open := lb{name: "web", ports: "80"}
		h.wantCause(h.plan(request(open)), ballast.Exposes, "would admit everyone")
		h.apply(open)
		h.checkConverged(open)
	})
}

func TestAWSForeignPartsSurvive(t *testing.T) {
	onAWS(t, func(h *harness) {
		web := lb{name: "web", ports: "80", sources: []string{office}}
		h.apply(web)
		built, theirs := h.awsOne("loadBalancers", "web"), h.awsSecurityGroup("theirs")
		h.awsListener(built.ID, "theirs", "9")
		h.awsAdmit(theirs, args{"IpProtocol": "tcp", "FromPort": "80", "ToPort": "80", "IpRanges.1.CidrIp": "0.0.0.0/0"})
		h.aws("SetSecurityGroups", args{"LoadBalancerArn": built.ID, "SecurityGroups.member.1": theirs})
		h.wantWarning(h.apply(web), "securityGroup theirs also admits TCP/80 from 0.0.0.0/0")
		if got := h.awsOne("loadBalancers", "web").SecurityGroups; len(got) != 3 {
			h.Fatalf("it has the security groups %v", got)
		}
		h.audit(request(web), "anyone can reach TCP/80")
		before := h.Resources()
		h.wantError(h.try(request(lb{name: "web", ports: "80 9", sources: web.sources})).Err(), ":9 exists without this load balancer's mark")
		h.wantError(h.tryDestroy(only("web")).Err(), ":9 is not ours")
		h.wantResources(before)
	})
}

func TestAWSAMembersOwnSecurityGroupGetsARule(t *testing.T) {
	onAWS(t, func(h *harness) {
		apart := h.awsSecurityGroup("apart")
		h.aws("ModifyInstanceAttribute", args{"InstanceId": aws.InstanceID(h.vm("vm-4")), "GroupId.1": apart})
		h.foreign = h.Resources()
		web, more := lb{name: "web", ports: "80"}, lb{name: "web", ports: "80", vms: sixVMs()[:4]}
		h.apply(web)
		h.advance([]lb{web}, stage{lbs: []lb{more}})
		shared := h.awsOne("securityGroups", "ballast-nodes").ID
		h.awsRule("RevokeSecurityGroupIngress", apart, args{"IpProtocol": "-1", "Groups.1.GroupId": shared})
		h.wantProblems("vm-4: no rule of " + apart + " admits the health probes")
		h.apply(more)
		h.checkConverged(more)
		h.destroyAll()
	})
}

func TestAWSAFullSecurityGroupChangesItsRanges(t *testing.T) {
	onAWS(t, func(h *harness) {
		ranges := func(network int) []string {
			all := []string{office}
			for i := range 59 {
				all = append(all, fmt.Sprintf("198.51.%d.%d/32", network, 2*i))
			}
			return all
		}
		web, next := lb{name: "web", ports: "80", sources: ranges(1)}, lb{name: "web", ports: "80", sources: ranges(2)}
		h.apply(web)
		h.advance([]lb{web}, stage{lbs: []lb{next}})
	})
}

func TestAWSManyLoadBalancersAtTheRateLimit(t *testing.T) {
	onClouds(t, []cloud{awsNetwork().rateLimited()}, func(h *harness) {
		lbs := services(25)
		h.apply(lbs...)
		if steps := h.plan(request(lbs...)).Steps; len(steps) > 0 {
			h.Fatalf("the steps are %+v", steps)
		}
		h.destroyAll()
	})
}
