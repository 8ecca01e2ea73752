package azure

import (
	"cmp"
	"net/netip"
	"time"

	"github.com/ballast/ballast/internal/engine"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/naming"
	"github.com/ballast/ballast/internal/ptr"
)

// chooseFrontend keeps the address that there is, unless the spec rules it out.
func (d *designer) chooseFrontend() error {
	d.frontend = &frontend{p: d.p, site: d.site, mark: d.mark()}
	choose := d.choosePublicIP
	if d.internal {
		choose = d.choosePrivateAddress
	}
	if err := choose(); err != nil {
		return err
	}
	f, holds := d.frontend, func(live *frontend) bool { return live != nil && live.holds(d.frontend) }
	live := d.live.currentFrontend()
	if !holds(live) {
		live = lists.Find(d.live.frontends, holds)
	}
	if live != nil {
		f.name, f.address = live.name, cmp.Or(live.address, f.address)
	} else {
		f.name = naming.Free(sided(d.stem, d.internal), keysOf(d.live.frontends))
	}

	switch d.address.Known = f.address; {
	case f.address != "":
	case d.ownIP != nil:
		d.address.Of = d.ownIP.key()
	default:
		d.address.Of = f.key()
	}
	known, lost := d.live.address(), false
	// Security rules that are somebody else's to delete outlast a destroy too, and so tell nothing.
	if engine.Writes(d.p.firewalls) {
		known, lost = cmp.Or(known, d.rememberedAddress()), d.addressIsLost()
	}
	if known != "" && known != f.address || lost {
		d.impact = engine.NewAddress
	}
	return d.checkRelease(d.Intent, f)
}

// addressIsLost reports whether only security rules are left of a load balancer, and
// nothing says what its address was.
func (d *designer) addressIsLost() bool {
	return len(ptr.Value(d.live.security).rules) > 0 && len(d.live.frontends)+len(d.live.publicIPs) == 0 && d.frontend.address == ""
}

// pinnedNeighbours lists the new frontends whose private addresses Azure could
// otherwise give to this one.
func (d *designer) pinnedNeighbours() []engine.Key {
	var keys []engine.Key
	for _, other := range d.fitted {
		f := other.frontend
		if d.internal && d.frontend.address == "" && f.subnetID == d.frontend.subnetID && f.address != "" && f.address != other.live.address() {
			keys = append(keys, f.key())
		}
	}
	return keys
}

// rememberedAddress returns the address in a floating load balancer's security
// rules, which is all that is left once its frontend has been deleted by hand.
func (d *designer) rememberedAddress() string {
	if len(ptr.Value(d.live.security).rules) == 0 || len(d.live.frontends) > 0 {
		return ""
	}
	targets := d.live.security.rules[0].targets()
	if _, err := netip.ParseAddr(targets[0]); err != nil || len(targets) > 1 || d.hosts.byIP[targets[0]] != nil {
		return ""
	}
	return targets[0]
}

func (d *designer) idleMinutes() int32 {
	return cmp.Or(int32(d.Spec.Azure.IdleTimeout.Duration/time.Minute), defaultIdleMinutes)
}
