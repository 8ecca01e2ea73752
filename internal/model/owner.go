// Package model has the plain values that the other packages pass to each other:
// who owns a load balancer, what is declared for it, and what a change does.
package model

import (
	"cmp"
	"strings"

	v1 "github.com/ballast/ballast/api/v1"
)

// ServiceKind is the Kind of the owners that Kubernetes Services declare.
const ServiceKind = "Service"

// Owner identifies a load balancer within a cluster. It has no UID, so that a
// cluster restored from backup finds its resources.
type Owner struct {
	Kind      string
	Namespace string
	Name      string
	// IPv6 is set on a load balancer's IPv6 side. To a provider, each side is a load balancer by
	// itself, with its own address, resources and record. The engine joins the two.
	IPv6 bool
}

// Base returns the load balancer that o is a side of.
func (o Owner) Base() Owner { return o.In(v1.IPv4) }

// In returns the side for one family.
func (o Owner) In(family v1.IPFamily) Owner {
	o.IPv6 = family == v1.IPv6
	return o
}

// Family returns the family of a side.
func (o Owner) Family() v1.IPFamily {
	if o.IPv6 {
		return v1.IPv6
	}
	return v1.IPv4
}

// Sides returns both sides of a load balancer, IPv4 first.
func (o Owner) Sides() []Owner { return []Owner{o.In(v1.IPv4), o.In(v1.IPv6)} }

// String returns, for example, "Service default/web".
func (o Owner) String() string {
	if o.IsZero() {
		return "shared resources"
	}
	if o.IPv6 {
		return o.Base().String() + " (IPv6)"
	}
	if o.Kind == ShareKind && o.Namespace == "" {
		return o.Kind + " " + o.Name
	}
	return o.Kind + " " + o.Namespace + "/" + o.Name
}

// IsZero reports whether o names no load balancer.
func (o Owner) IsZero() bool { return o == Owner{} }

// Compare orders owners by namespace, name, kind and family.
func (o Owner) Compare(other Owner) int {
	return cmp.Or(
		cmp.Compare(o.Namespace, other.Namespace),
		cmp.Compare(o.Name, other.Name),
		cmp.Compare(o.Kind, other.Kind),
		cmp.Compare(o.Family(), other.Family()),
	)
}

// Target is where a plan applies.
type Target struct {
	Cloud   string
	Cluster string
	// Scope says where in the cloud, as in "project p, region us-central1".
	Scope string
}

// PoolKind is the Kind of the owner of a named pool. It is stored in names and marks.
const PoolKind = "Pool"

// PoolOwner is the owner in the names and marks of a pool that LoadBalancers of one namespace name.
func PoolOwner(namespace, name string) Owner {
	return Owner{Kind: PoolKind, Namespace: namespace, Name: name}
}

// NodesOwner is the owner in the names and marks of what all Services share.
func NodesOwner() Owner { return Owner{Kind: nodesKind, Name: "nodes"} }

const nodesKind = "Shared"

// NodePool is the pool that Services share. Those with a node selector share one whose name has
// a further hyphen and a hash. No LoadBalancer can name these, since a name cannot have a colon.
const NodePool = nodePoolPrefix + "nodes"

const nodePoolPrefix = "kubernetes:"

// SharedPool returns the owner of the pool that a spec of some namespace names. It is zero if the load balancer has a pool to itself.
func (s *Spec) SharedPool(namespace string) Owner {
	if name, ofNodes := strings.CutPrefix(s.Backends.Pool, nodePoolPrefix); ofNodes {
		return Owner{Kind: nodesKind, Name: name}
	}
	if s.Backends.Pool == "" {
		return Owner{}
	}
	return PoolOwner(namespace, s.Backends.Pool)
}

// IsPool reports whether o stands for a pool that load balancers share.
func (o Owner) IsPool() bool { return o.Kind == PoolKind || o.Kind == nodesKind }

// ShareKind is the Kind of the owner of a shared address. It is stored in names and marks.
// With no namespace, and an IP for its name, such an owner stands for a retained address that is to be freed.
const ShareKind = "Address"

// ShareOwner is the owner in the name and mark of an address that load balancers of one namespace share.
func ShareOwner(namespace, name string) Owner {
	return Owner{Kind: ShareKind, Namespace: namespace, Name: name}
}

// Means reports whether a name that a user gave, which may lack its Kind, stands for another load balancer.
func (o Owner) Means(other Owner) bool {
	return o.Name == other.Name && o.Namespace == other.Namespace && cmp.Or(o.Kind, other.Kind) == other.Kind
}

// Path returns the name that the ballast command takes, such as "Service/default/web".
func (o Owner) Path() string { return o.Kind + "/" + o.Namespace + "/" + o.Name }

// Candidates returns the load balancers that a name could mean. The zero Owner means none.
func (o Owner) Candidates() []Owner {
	var all []Owner
	for _, kind := range []string{v1.KindLoadBalancer, ServiceKind} {
		if candidate := (Owner{Kind: kind, Namespace: o.Namespace, Name: o.Name}); o.Name != "" && o.Means(candidate) {
			all = append(all, candidate)
		}
	}
	return all
}
