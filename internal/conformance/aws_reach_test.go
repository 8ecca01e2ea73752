package conformance

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast/ballast"
	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/sandbox/aws"
	"github.com/ballast/ballast/internal/sandbox/calls"
	"github.com/ballast/ballast/internal/sandbox/world"
)

// An NLB reaches only the members in its zones and, with cross-zone off, each address only those of its own zone.

func TestAWSCrossZoneOffWarnsOfAnEmptyZone(t *testing.T) {
	onAWS(t, func(h *harness) {
		result := h.apply(lb{name: "web", ports: "80", vms: sixVMs()[:2], aws: v1.AWSOptions{CrossZone: new(false)}})
		h.wantWarning(result, "its address in "+aws.Zones()[2]+" does not answer")
		if got := h.reaches(result.LoadBalancers[0].Address, office); !slices.Equal(got, []string{"vm-1"}) {
			h.Fatalf("the first zone sends to %v", got)
		}
	})
}

func TestAWSHoldsAnEditThatLeavesAnAddressWithNoMemberInReach(t *testing.T) {
	three, fixed := sixVMs()[:3], new(true)
	oneZone, fixedOn := v1.AWSOptions{Subnets: aws.Subnets()[:1]}, v1.AWSOptions{ElasticIPs: fixed}
	fixedOff, off := v1.AWSOptions{CrossZone: new(false), ElasticIPs: fixed}, v1.AWSOptions{CrossZone: new(false)}
	for name, c := range map[string]struct {
		from, to lb
		want     ballast.Impact
	}{
		"a zone's last member leaves":    {lb{vms: three, aws: fixedOff}, lb{vms: three[:2], aws: fixedOff}, ballast.Interrupt},
		"cross-zone is turned off":       {lb{vms: three[:2], aws: fixedOn}, lb{vms: three[:2], aws: fixedOff}, ballast.Interrupt},
		"all members are in other zones": {lb{vms: three[:1], aws: oneZone}, lb{vms: three[1:], aws: oneZone}, ballast.Interrupt},
		"its first member is not in yet": {lb{vms: three[:2], aws: fixedOn}, lb{vms: three, aws: fixedOff}, ballast.Interrupt},
		"the zone had no member":         {lb{vms: three[:2], aws: fixedOff}, lb{vms: sixVMs()[3:5], aws: fixedOff}, ballast.NoImpact},
		"clients use the DNS name":       {lb{vms: three, aws: off}, lb{vms: three[:2], aws: off}, ballast.NoImpact},
	} {
		t.Run(name, func(t *testing.T) {
			onAWS(t, func(h *harness) {
				c.from.name, c.from.ports, c.to.name, c.to.ports = "web", "80", "web", "80"
				h.apply(c.from)
				h.wantImpact(c.want, c.to)
			})
		})
	}
}

func zonalIPs() v1.AWSOptions { return v1.AWSOptions{CrossZone: new(false), ElasticIPs: new(true)} }

func TestAWSAZoneKeepsItsMemberUntilAnotherThereServes(t *testing.T) {
	onAWS(t, func(h *harness) {
		web := lb{name: "web", ports: "80", aws: zonalIPs()}
		third := h.apply(web).LoadBalancers[0].Addresses[2]
		h.setHealthy(false, "vm-6")
		web.vms = []string{"vm-1", "vm-2", "vm-6"}
		h.wantIs(h.try(request(web)).Err(), ballast.ErrUnhealthy)
		if got := h.reaches(third, office); !slices.Equal(got, []string{"vm-3"}) {
			h.Fatalf("the third zone sends to %v", got)
		}
		h.editVM("vm-6", world.VMEdit{Stopped: new(true)})
		h.wantImpact(ballast.Interrupt, web)
	})
}

func TestAWSAServiceKeepsAZonesLastNodeUnlessThatIsGoing(t *testing.T) {
	onAWS(t, func(h *harness) {
		on := func(nodes ...string) ballast.Request {
			r := request(lb{name: "web", ports: "80", policy: cluster, vms: nodes})
			metav1.SetMetaDataAnnotation(&r.Services[0].ObjectMeta, "ballast.dev/aws.crossZone", "false")
			metav1.SetMetaDataAnnotation(&r.Services[0].ObjectMeta, "ballast.dev/aws.elasticIPs", "true")
			return r
		}
		h.must(h.try(on("vm-1", "vm-2", "vm-3")).Err())
		h.token(h.sync(approved(on("vm-1", "vm-2")))["web"])
		h.wantMembers("web", "vm-1", "vm-2", "vm-3")

		tainted := on("vm-1", "vm-2")
		taints := []corev1.Taint{{Key: "ToBeDeletedByClusterAutoscaler"}}
		tainted.Nodes = append(tainted.Nodes, corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "vm-3"}, Spec: corev1.NodeSpec{Taints: taints}})
		h.must(h.sync(approved(tainted))["web"].Err)
		h.wantMembers("web", "vm-1", "vm-2")
	})
}

func TestAWSAMoveDoesNotWaitForMembersOutsideItsZones(t *testing.T) {
	onAWS(t, func(h *harness) {
		web := lb{name: "web", ports: "80", vms: sixVMs(), internal: true, aws: v1.AWSOptions{Subnets: aws.Subnets()[:1]}}
		h.apply(web)
		web.internal, web.aws.Subnets = false, aws.Subnets()[1:2]
		h.fault(calls.Fault{Class: calls.Write, Effect: calls.Deny, Match: "CreateListener"})
		h.wantError(h.try(request(web)).Err(), "CreateListener")
		if got := h.reaches(h.apply(web).LoadBalancers[0].Address, office); !slices.Equal(got, []string{"vm-2", "vm-5"}) {
			h.Fatalf("it sends to %v", got)
		}
	})
}

func TestAWSAZoneJoinsWhileOnlyOnePortHasItsMember(t *testing.T) {
	onAWS(t, func(h *harness) {
		web := lb{name: "web", ports: "80 90", vms: sixVMs()[:2], aws: v1.AWSOptions{Subnets: aws.Subnets()[:2]}}
		h.apply(web)
		web.vms = sixVMs()[:3]
		h.fault(calls.Fault{Class: calls.Write, Effect: calls.Deny, Match: "RegisterTargets", Skip: 1})
		h.wantError(h.try(request(web)).Err(), "RegisterTargets")
		web.aws.Subnets = aws.Subnets()
		options := ballast.ApplyOptions{Progress: func(event ballast.Event) {
			if event.Step.Err != nil {
				h.Errorf("%s %s failed: %v", event.Step.Kind, event.Step.Name, event.Step.Err)
			}
		}}
		h.must(h.client.Apply(h.Context(), h.plan(request(web)), options).Err())
		h.checkConverged(web)
	})
}

func TestAWSTurningCrossZoneOnEndsTheWaitForAZone(t *testing.T) {
	onAWS(t, func(h *harness) {
		h.setHealthy(false, "vm-4")
		web := lb{name: "web", ports: "80", vms: sixVMs()[:5], aws: zonalIPs()}
		first := h.apply(web).LoadBalancers[0].Address
		web.vms, web.aws.CrossZone = sixVMs()[1:5], new(true)
		h.apply(web)
		h.wantServedBy(first, "tcp", 80, "vm-2", "vm-3", "vm-5")
	})
}
