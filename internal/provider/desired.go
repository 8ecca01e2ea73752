package provider

import (
	"cmp"

	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/netrange"
	"github.com/ballast/ballast/internal/provider/backends"
)

// Desired is what a provider wants for one load balancer. Anything else that the load balancer has is deleted.
type Desired struct {
	// Resources includes the shared ones that the load balancer uses. Load
	// balancers that list the same shared resource must agree on its Body.
	Resources []Resource
	// Addresses lists the IPs that it is to have, IPv4 first.
	Addresses []Value
	// Hostname is set if it has a DNS name already, and keeps it.
	Hostname string
	// BeforeHandover, if set, delays the deletion of resources that hold a claim,
	// such as the ports of the address that the load balancer is leaving.
	BeforeHandover *backends.Wait
	// Lineup is the members that it is to have.
	Lineup *backends.Lineup
	// Pool identifies the cloud objects that hold the members, if other load balancers can share them.
	Pool string
	// Neighbours lists the pool's other users whose members change with it.
	Neighbours []Neighbour
	// Unchecked is set if it is to have no health check.
	Unchecked bool
	// CheckChange is set if its health check is to ask something else.
	CheckChange *backends.CheckChange
	// Gaps describes the interruptions that its steps cause.
	Gaps     []Gap
	Warnings model.Warnings
	Err      error
}

// Known returns as much of the load balancer's endpoint as is assigned before any write.
func (d Desired) Known() model.Endpoint { return d.Endpoint(NewValues(nil)) }

// Endpoint returns where the load balancer is, given what the cloud has assigned so far.
func (d Desired) Endpoint(values *Values) model.Endpoint {
	all := model.Endpoint{Hostname: d.Hostname}
	for _, v := range d.Addresses {
		part := model.At(v.Known)
		if v.Pending() {
			part = values.Output(v.Of).Endpoint
		}
		all.Addresses = append(all.Addresses, part.Addresses...)
		all.Hostname = cmp.Or(all.Hostname, part.Hostname)
	}
	return all
}

// Gap is an interruption that a provider's own steps cause.
type Gap struct {
	// Ports lists the ports that stop answering for a while. It is empty if only some clients or members are cut off.
	Ports []netrange.Ports
	Why   string
	// Losing lists the members whose leaving causes it. A Service keeps them while it is held.
	Losing []backends.Member
}

// Neighbour is a load balancer that is not in a plan, and whose pool the plan changes.
type Neighbour struct {
	Owner model.Owner
	// Members is what it has afterwards.
	Members []backends.Member
}
