package service

import (
	"crypto/sha256"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/spec"
)

// nodeSelector returns a Service's selector for its Nodes, and the annotation that has it. The selector is nil if
// there is none, and selects nothing if it is invalid.
func (cl Cluster) nodeSelector(svc *corev1.Service) (selector labels.Selector, key string, err error) {
	if len(svc.Annotations) == 0 {
		return nil, "", nil
	}
	for _, key := range append([]string{ownPrefix + "nodeSelector"}, cl.dialect().nodeSelectors...) {
		if text := strings.TrimSpace(svc.Annotations[key]); text != "" {
			if selector, err = labels.Parse(text); err != nil {
				selector = labels.Nothing()
			}
			return selector, key, err
		}
	}
	return nil, "", nil
}

// narrowed returns the cluster as a Service with a node selector sees it. Services with the same selector share a pool.
func (cl Cluster) narrowed(c *spec.Checked, svc *corev1.Service) Cluster {
	selector, key, err := cl.nodeSelector(svc)
	field := annotation{key: key}.field()
	switch {
	case selector == nil:
		return cl
	case err != nil:
		c.Problems.Addf(field, "%q is not a label selector, such as pool=edge: %v", svc.Annotations[key], err)
		c.KeepsMembers = true
	case len(cl.nodes) == 0 && cl.backends.Selector != nil && cl.StandIns:
		c.Warnings.Addf("the annotation %s is not applied, since no Nodes are known; --live supplies them", key)
		return cl
	case len(cl.nodes) == 0 && cl.backends.Selector != nil:
		c.Problems.Addf(field, "chooses among Nodes, and none is known; put them in the input, or pass --live")
		c.KeepsMembers = true
	}
	chosen := matching(cl.nodes, selector)
	narrow := cl.WithNodes(chosen, nil, cl.absent.Complete)
	for _, node := range cl.nodes {
		if !selector.Matches(labels.Set(node.Labels)) {
			narrow.absent.Excluded = append(narrow.absent.Excluded, vmOf(&node))
		}
	}
	narrow.absent.Departing, narrow.absent.Tainted = cl.absent.Departing, cl.absent.Tainted
	c.NodeSelector = canonical(selector)
	pool := fmt.Sprintf("%s-%.5x", model.NodePool, sha256.Sum256([]byte(c.NodeSelector)))
	narrow.backends.Pool, narrow.withDraining.Pool = pool, pool
	return narrow
}

// canonical spells a selector the same whatever the order of its terms. The pool's name has its hash, so it must not change.
func canonical(selector labels.Selector) string {
	terms, _ := selector.Requirements()
	return strings.Join(lists.Set(lists.Map(terms, func(term labels.Requirement) string {
		return strings.Replace(term.String(), "==", "=", 1)
	})), ",")
}

func matching(nodes []corev1.Node, selector labels.Selector) []corev1.Node {
	var chosen []corev1.Node
	for i := range nodes {
		if selector.Matches(labels.Set(nodes[i].Labels)) {
			chosen = append(chosen, nodes[i])
		}
	}
	return chosen
}

// SelectedRoles is Roles of the Nodes that a Service's selector chooses. It is empty if the Service has no selector.
func SelectedRoles(cloud string, svc *corev1.Service, nodes []corev1.Node) string {
	selector, _, _ := Cluster{Cloud: cloud}.nodeSelector(svc)
	if selector == nil {
		return ""
	}
	return Roles(cloud, matching(nodes, selector))
}

// separate gives a Service a pool and a check of its own where it does not have the same Nodes as others.
func (cl Cluster) separate(c *spec.Checked, svc *corev1.Service) {
	if len(c.Spec.Backends.Exclude) > 0 {
		c.Spec.Backends.Pool = ""
	}
	c.Spec.SharedCheck = c.Spec.SharedCheck && c.Spec.Backends.Pool == model.NodePool
	if isLocal(svc) && cl.podNodes != nil && len(cl.nodes) > 0 {
		c.FollowPods = func() { cl.followPods(c) }
	}
}
