package provider

import (
	"cmp"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/netrange"
	"github.com/ballast/ballast/internal/provider/backends"
)

// Serving is what a live load balancer does for its clients.
type Serving struct {
	// Addresses lists those that clients may know it by.
	Addresses []string
	// AddressLost is set if it had an address, and nothing says which.
	AddressLost bool
	// Reserved is set if its Addresses are still its own, although what served on them has been deleted.
	Reserved bool
	// Unfinished is set if it is only partly there, or the cloud has failed to set it up. It may then have no address.
	Unfinished bool
	Internal   bool
	// Sources lists the ranges that may connect. It is empty if everyone may.
	Sources []string
	// Guarded is set if the rule with its source ranges is gone, and another part shows that it had some.
	Guarded bool
	Members []backends.Member
	// Probe is nil if no check is running. Unchecked is then set if all members get traffic regardless.
	Probe     *backends.Probe
	Unchecked bool
	// Err says why the members are not known.
	Err error
}

// Abandons returns the addresses that clients lose if the load balancer is to be at the wanted ones.
func (s Serving) Abandons(wanted ...Value) []string {
	known := lists.Map(wanted, func(v Value) string { return v.Known })
	if s.AddressLost && cmp.Or(known...) == "" {
		return []string{"which is not recorded anywhere"}
	}
	return lists.Without(s.Addresses, append(known, ""))
}

// Inspection is what a load balancer's live settings, and other people's firewalls, come to.
type Inspection struct {
	// Blocked says, by a backend's name, what keeps the probes from it.
	Blocked map[string]string
	// Public lists what anyone on the internet can reach.
	Public []netrange.Ports
	// Problems says what else is amiss, for the status.
	Problems []string
}

// Pool returns the members with the means to read their health.
func (s Serving) Pool() backends.Pool {
	return backends.Pool{Members: s.Members, Probe: s.Probe, Unchecked: s.Unchecked}
}
