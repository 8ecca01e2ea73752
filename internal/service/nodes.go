package service

import (
	"cmp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/spec"
)

const autoscalerTaint = "ToBeDeletedByClusterAutoscaler"

// Backends returns the VMs behind Services: the eligible nodes or, with no nodes
// at all, those that the selector matches. If no node is eligible, it names
// none, which keeps the members that there are.
func Backends(nodes []corev1.Node, selector map[string]string) v1.Backends {
	backends := v1.Backends{Pool: spec.NodePool}
	if len(nodes) == 0 {
		backends.Selector = selector
	}
	for i := range nodes {
		if node := &nodes[i]; eligible(node) {
			backends.Instances = append(backends.Instances, cmp.Or(node.Spec.ProviderID, node.Name))
		}
	}
	return backends
}

// eligible ignores readiness, as Kubernetes does: that is for health checks to judge.
func eligible(node *corev1.Node) bool {
	if value, labelled := node.Labels[corev1.LabelNodeExcludeBalancers]; labelled {
		if excluded, err := strconv.ParseBool(value); excluded || err != nil {
			return false
		}
	}
	leaving := slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == autoscalerTaint })
	return !leaving && node.DeletionTimestamp == nil
}

// Members names the VMs of the eligible nodes, in an order that lets two lists be compared.
func Members(nodes []corev1.Node) []string { return lists.Set(Backends(nodes, nil).Instances) }
