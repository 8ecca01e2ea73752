// Package spec checks declarations and fills in their defaults, as far as that
// is the same on every cloud.
package spec

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
)

// Checked is a declaration after checking.
type Checked struct {
	Owner    model.Owner
	Spec     model.Spec
	Warnings model.Warnings
	Problems model.Problems
	// Origins maps a field of Spec to the field that the user wrote, where the
	// declaration was not a LoadBalancer.
	Origins map[string]string
	// UseNodePorts is set if the backends are Kubernetes nodes, and makes the node ports the target ports. A
	// provider calls it if packets will be addressed to the nodes, and not to the load balancer.
	UseNodePorts func()
	// FollowPods is set on a Service with the policy Local whose endpoints are known, and makes the Nodes with its pods its
	// members. A provider calls it if the cloud cannot hold all Nodes, or cannot check which of them have a pod.
	FollowPods func()
	// FollowsPods is set once FollowPods has been called.
	FollowsPods bool
	// NodeSelector is a Service's selector for its Nodes, spelt the same whatever the order of its terms.
	NodeSelector string
	// KeepsMembers is set if a problem leaves it unclear which Nodes are meant, so that the members must not follow them.
	KeepsMembers bool
	// CheckEachPort lets the health check have no port. The cloud then checks every target port separately.
	CheckEachPort bool
	// Offline is set if the cloud will not be read. A provider then assumes that no resource exists yet.
	Offline bool
	// Release is set if the declaration asks for its load balancer to be given up.
	Release bool
	// Adopt is set if the load balancer may be taken over from an upstream controller or another manager.
	Adopt  bool
	Origin model.Origin
	// MovedFrom names the load balancer that it takes over. Its Kind may be empty.
	MovedFrom model.Owner
	// Published is the address in its status.
	Published string
	// UID is the object's UID, and Approval is its approval token. Either may be empty.
	UID, Approval string
}

// OwnerOf returns the identity of a declared object.
func OwnerOf(kind, namespace, name string) model.Owner {
	return model.Owner{Kind: kind, Namespace: cmp.Or(namespace, "default"), Name: name}
}

// ValidOwner reports whether a load balancer could have that name and namespace.
func ValidOwner(owner model.Owner) bool { return len(checkOwner(owner)) == 0 }

func checkOwner(owner model.Owner) model.Problems {
	var problems model.Problems
	checkName(&problems, "metadata.name", owner.Name, validation.IsDNS1123Subdomain, 253)
	checkName(&problems, "metadata.namespace", owner.Namespace, validation.IsDNS1123Label, 63)
	return problems
}

// FromLoadBalancer checks a LoadBalancer. It does not change lb.
func FromLoadBalancer(lb *v1.LoadBalancer) *Checked {
	c := &Checked{
		Owner: OwnerOf(v1.KindLoadBalancer, lb.Namespace, lb.Name),
		Spec:  model.Spec{LoadBalancerSpec: lb.Spec},
		UID:   string(lb.UID), Published: lb.Status.Address,
	}
	c.Normalize()
	c.checkBackends()
	return c
}

// Normalize checks the name and every field but the choice of backends, and fills in defaults.
func (c *Checked) Normalize() {
	s := &c.Spec
	c.Problems = append(c.Problems, checkOwner(c.Owner)...)
	c.normalizeFamilies()
	c.normalizeAddress()
	s.Exposure = cmp.Or(s.Exposure, v1.External)
	OneOf(&c.Problems, "spec.exposure", &s.Exposure, v1.External, v1.Internal)
	s.SessionAffinity = cmp.Or(s.SessionAffinity, v1.AffinityNone)
	OneOf(&c.Problems, "spec.sessionAffinity", &s.SessionAffinity, v1.AffinityNone, v1.AffinityClientIP)
	normalizeLifecycle(&c.Problems, "spec.lifecycle", &s.Lifecycle)
	c.normalizePorts()
	c.normalizeHealthCheck()
	c.normalizeSourceRanges()
	c.normalizeRollout()
}

// Intent returns what the engine is to do about the declaration.
func (c *Checked) Intent() model.Intent {
	if c.Release {
		intent := c.Deletion()
		intent.AsItIs = false
		if len(c.Problems) == 0 {
			intent.Return = &c.Spec
		}
		return intent
	}
	return model.Intent{
		Owner: c.Owner, Spec: &c.Spec, Lifecycle: c.Spec.Lifecycle, Adopt: c.Adopt, Origin: c.Origin, MovedFrom: c.MovedFrom,
		Published: c.Published, Warnings: c.Warnings.Texts(), Err: c.Relocate(c.Problems.Err()),
	}
}

// Deletion returns the intent for a declaration that is withdrawn. Only its lifecycle, its release annotation
// and whether it retains its address still count, so problems in other fields do not stop the deletion.
func (c *Checked) Deletion() model.Intent {
	return model.Intent{
		Owner: c.Owner, Release: c.Release, AsItIs: true, Lifecycle: c.Spec.Lifecycle, Adopt: c.Adopt && !c.Release, Origin: c.Origin,
		Withdrawn: &c.Spec, Err: c.Relocate(c.blockingProblems().Err()),
	}
}

// blockingProblems returns the problems in the lifecycle and the release annotation. They
// leave it unclear whether the load balancer may be written at all.
func (c *Checked) blockingProblems() model.Problems {
	return lists.Filter(c.Problems, func(problem *model.FieldError) bool {
		return problem.Field == "spec.lifecycle" || problem.Field == c.Origins["release"]
	})
}

// Follow returns the spec by which a Service's members follow the Nodes while its other changes are held
// back. It is nil for a LoadBalancer, and if a lifecycle or a release forbids writes.
func (c *Checked) Follow() *model.Spec {
	if c.Owner.Kind != model.ServiceKind || c.Release || c.KeepsMembers || !model.Writes(c.Spec.Lifecycle) || len(c.blockingProblems()) > 0 {
		return nil
	}
	follow := c.Spec
	if slices.ContainsFunc(c.Problems, func(problem *model.FieldError) bool { return strings.HasPrefix(problem.Field, "spec.ports") }) {
		follow.Ports = nil // a node port may be made up
	}
	return &follow
}

// Consent returns the approval token, with the object and spec that it has to match. A Service's
// Nodes are left out, so that a change of Nodes does not void the token.
func (c *Checked) Consent(all bool) model.Consent {
	declared := c.Spec.LoadBalancerSpec
	if c.Owner.Kind == model.ServiceKind {
		declared.Backends.Instances = nil
		declared.Backends.Selector = nil
		if c.FollowsPods {
			declared.Backends.Pool = model.NodePool
		}
	}
	declared.Address += c.Spec.AddressIPv6
	text, _ := json.Marshal(declared) // plain data cannot fail
	return model.Consent{All: all, Subject: fmt.Sprint(c.Owner, " ", c.UID, " ", string(text), c.NodeSelector), Token: c.Approval}
}
