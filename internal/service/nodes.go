package service

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
)

const autoscalerTaint = "ToBeDeletedByClusterAutoscaler"

// WithNodes returns the cluster with the VMs behind its Services. complete says that any other Node is gone.
// With no nodes at all, the selector chooses the VMs. If there are nodes and none is eligible,
// load balancers keep their members. As in Kubernetes, readiness is left to the health checks.
func (cl Cluster) WithNodes(nodes []corev1.Node, selector map[string]string, complete bool) Cluster {
	cl.nodes = nodes
	cl.backends = v1.Backends{Pool: model.NodePool}
	if len(nodes) == 0 {
		cl.backends.Selector = selector
	}
	cl.withDraining = cl.backends
	cl.absent = model.Nodes{Complete: complete}
	cloud := cl.dialect()
	for i := range nodes {
		node := &nodes[i]
		switch vm := vmOf(node); {
		case node.DeletionTimestamp != nil:
			cl.absent.Departing = append(cl.absent.Departing, vm)
		case tainted(node):
			cl.absent.Tainted = append(cl.absent.Tainted, vm)
			if !cloud.excludes(node) {
				cl.withDraining.Instances = append(cl.withDraining.Instances, vm)
			}
		case cloud.excludes(node):
			cl.absent.Excluded = append(cl.absent.Excluded, vm)
		default:
			cl.backends.Instances = append(cl.backends.Instances, vm)
			cl.withDraining.Instances = append(cl.withDraining.Instances, vm)
		}
	}
	return cl
}

// HasMembers reports whether any Node that was given to WithNodes is there to stay as a member.
func (cl Cluster) HasMembers() bool { return len(cl.backends.Instances) > 0 }

// Roles sums up all that some Nodes mean for a cloud's load balancers, so that two lists can be compared.
func Roles(cloud string, nodes []corev1.Node) string {
	cl := Cluster{Cloud: cloud}.WithNodes(nodes, nil, false)
	return fmt.Sprintf("%q", lists.Map([][]string{cl.withDraining.Instances, cl.absent.Departing, cl.absent.Tainted, cl.absent.Excluded},
		func(vms []string) []string { return lists.Set(vms) }))
}

func vmOf(node *corev1.Node) string { return cmp.Or(node.Spec.ProviderID, node.Name) }

func (d dialect) excludes(node *corev1.Node) bool {
	value, labelled := node.Labels[corev1.LabelNodeExcludeBalancers]
	on, err := strconv.ParseBool(value)
	return labelled && (on || err != nil) || d.excludesNode != nil && d.excludesNode(node)
}

func tainted(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == autoscalerTaint })
}
