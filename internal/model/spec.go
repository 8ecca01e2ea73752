package model

import (
	"slices"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/netrange"
)

// Spec is a declaration that has been checked and has its defaults filled in.
type Spec struct {
	v1.LoadBalancerSpec

	// SharedCheck says that the health check asks about the VM rather than about
	// this load balancer, and is the same for every spec that sets it.
	SharedCheck bool
	// Local says that the health check is that of a Service with the policy Local.
	Local bool
	// CheckFindsPods is set if Local is, and Nodes without a pod are members too. Only the check then keeps traffic from them.
	CheckFindsPods bool
	// CheckPortMayBeUDP says that the check's port is for each port's own kind of check, and is not known to take TCP.
	CheckPortMayBeUDP bool
	// PortChecks, if set, has for each port the check that the upstream controller would make by default. An
	// adopted load balancer may keep those. A check's port is 0 where there is none, or it is not known.
	PortChecks []v1.HealthCheck
	// ToNodePorts says that the target ports are node ports, so packets are addressed to the nodes.
	ToNodePorts bool
	// NamesEveryone lists the families whose source ranges were written to admit everyone, and not just left out.
	NamesEveryone []v1.IPFamily
	// AddressIPv6 is the IPv6 part of the declared address. Address has only the IPv4 part.
	AddressIPv6 string
	// NodePortsIPv6, if set, replaces Ports on the IPv6 side, where that side alone has to send to the node ports.
	NodePortsIPv6 []v1.Port
	// IPv6IsOptional has the load balancer do without IPv6 where the cloud or the network has none.
	IPv6IsOptional bool
	Nodes          Nodes
}

// Nodes is what Kubernetes says of the Nodes that are not among a Service's backends.
type Nodes struct {
	// Departing names the VMs of Nodes that are being deleted. Excluded names the VMs of Nodes that a label keeps out.
	Departing, Excluded []string
	// Tainted names the VMs of Nodes that the autoscaler is about to remove. They need no consent to leave, but still serve.
	Tainted []string
	// Complete says that all of the cluster's Nodes are known, so that a Node which is not listed is gone.
	Complete bool
}

// RangeOf returns the ports that a declared port stands for.
func RangeOf(port v1.Port) netrange.Ports {
	return netrange.Ports{Protocol: string(port.Protocol), From: int(port.Port), To: int(max(port.Port, port.EndPort))}
}

// AllPorts returns the declared ports, including those that are stopped.
func (s *Spec) AllPorts() netrange.PortSet {
	return netrange.NewPortSet(lists.Map(s.Ports, RangeOf)...)
}

// OpenPorts returns the declared ports that are not stopped.
func (s *Spec) OpenPorts() netrange.PortSet {
	open := lists.Filter(s.Ports, func(port v1.Port) bool { return !port.Stopped })
	return netrange.NewPortSet(lists.Map(open, RangeOf)...)
}

// Opens reports whether the spec has a port that is not stopped.
func (s *Spec) Opens(protocol string, number int) bool {
	return slices.ContainsFunc(s.Ports, func(port v1.Port) bool { return !port.Stopped && RangeOf(port).Has(protocol, number) })
}

// PublicPorts returns the ports that the spec of one side opens to everyone on the internet.
func (s *Spec) PublicPorts() netrange.PortSet {
	if len(s.SourceRanges) > 0 || s.Exposure == v1.Internal {
		return nil
	}
	return s.OpenPorts()
}

// The endpoint at which kube-proxy says whether a node can take traffic. A spec
// with SharedCheck has this check.
const (
	NodeCheckPort = 10256
	NodeCheckPath = "/healthz"
)
