package alibaba

import (
	"slices"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/provider"
)

// apiCalls lists the calls that the provider makes. Each needs the permission that is named after it.
// GetCallerIdentity is left out, since it needs none.
func apiCalls() []provider.APICall {
	reads := []string{
		describeInstances, listProductQuotas, describeOffers, "ListTagResources", "DescribeHealthStatus",
		"DescribeLoadBalancers", "DescribeLoadBalancerAttribute", "DescribeLoadBalancerListeners",
		"DescribeLoadBalancerTCPListenerAttribute", "DescribeLoadBalancerUDPListenerAttribute",
		"DescribeVServerGroups", "DescribeVServerGroupAttribute", "DescribeAccessControlLists", "DescribeAccessControlListAttribute",
		describeRegions, describeVSwitches, // Ballast can do without these
	}
	createsWithTags := []string{
		"CreateLoadBalancer", "CreateVServerGroup", "CreateAccessControlList", "CreateLoadBalancerTCPListener", "CreateLoadBalancerUDPListener",
	}
	otherWrites := []string{
		"DeleteLoadBalancer", "SetLoadBalancerStatus", "SetLoadBalancerDeleteProtection", "TagResources", "UntagResources",
		"AddBackendServers", "RemoveBackendServers", "SetBackendServers",
		"SetLoadBalancerTCPListenerAttribute", "SetLoadBalancerUDPListenerAttribute",
		"StartLoadBalancerListener", "StopLoadBalancerListener", "DeleteLoadBalancerListener",
		"AddVServerGroupBackendServers", "RemoveVServerGroupBackendServers", "SetVServerGroupAttribute", "DeleteVServerGroup",
		"AddAccessControlListEntry", "RemoveAccessControlListEntry", "DeleteAccessControlList",
	}
	return lists.Map(slices.Concat(reads, createsWithTags, otherWrites), func(action string) provider.APICall {
		call := provider.APICall{Name: action, Needs: []string{permissionFor(action)}, Writes: !slices.Contains(reads, action)}
		if slices.Contains(createsWithTags, action) {
			call.Needs = append(call.Needs, "slb:TagResources")
		}
		return call
	})
}

func permissionFor(action string) string { return productOf(action).name + ":" + action }

// policy is a RAM policy's document.
type policy struct {
	Version   string
	Statement []statement
}

type statement struct {
	Effect, Resource string
	Action           []string
}

func policyOf(permissions []string) policy {
	return policy{"1", []statement{{"Allow", "*", permissions}}}
}
