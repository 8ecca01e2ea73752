package azure

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider/naming"
)

// chooseBalancer follows the address that the engine has chosen, which may be on a load balancer of upstream's.
func (b *builder) chooseBalancer() error {
	at := b.snapshot.siteAt(b.Placement.IP)
	isHere := func(f *frontend) bool { return f.balancerRef == b.balancerRef }
	switch {
	case b.Placement.IP != "" && b.internal != (b.snapshot.lookUp(b.Placement.IP) == nil):
		return &model.FieldError{Field: "spec.exposure", Message: "does not fit the address " + b.Placement.IP}
	case !at.isOurs():
		// An interface can join only one load balancer of each exposure, so both families have to be on that.
		if b.Owner.IPv6 && b.byNIC() && !slices.ContainsFunc(b.live.frontends, isHere) {
			b.balancerRef = b.snapshot.ownedBy(b.Owner.Base()).balancerFor(b.internal)
		}
	case at.balancerRef != b.balancerRef && slices.ContainsFunc(b.live.frontends, isHere):
		return fmt.Errorf("%s is on %s, and its rules cannot move there from %s; destroy it first, or declare it under another name",
			at.address, at.describe(), b.describe())
	default:
		b.balancerRef = at.balancerRef
	}
	return nil
}

// chooseFrontend keeps the current address, unless the engine or the spec rules it out.
func (b *builder) chooseFrontend() error {
	if err := b.checkNotTerraforms(); err != nil {
		return err
	}
	choose := b.choosePublicIP
	if b.internal {
		choose = b.choosePrivateAddress
	}
	wanted := &site{p: b.p, balancerRef: b.balancerRef, ipv6: b.Owner.IPv6}
	if err := choose(wanted); err != nil {
		return err
	}
	at, err := b.siteFor(wanted)
	if err != nil {
		return err
	}
	b.frontend = &frontend{site: at, seat: b.seatOn(at), mark: b.mark()}
	if len(b.Spec.SourceRanges) > 0 && !b.floating() && len(b.pool.members) == 0 {
		b.frontend.mark.record.Restricted = true // the security rules name the members, so there are none
	}
	b.chooseTitle(at)
	b.address.Known = at.address
	switch {
	case at.address != "":
	case b.ownIP != nil:
		b.address.Of = b.ownIP.key()
	case b.privateIP != nil:
		b.address.Of = at.titleKey()
	default:
		b.address.Of = b.frontend.key()
	}
	b.moves = len(b.snapshot.addressOf(b.live).Abandons(b.address)) > 0
	return b.checkRelease(b.Intent, b.frontend)
}

// keepable lists the owner's frontends whose addresses do not stay with others. The one that clients know comes first.
func (b *builder) keepable() []*frontend {
	return lists.Filter(append([]*frontend{b.live.currentFrontend()}, b.live.frontends...), func(f *frontend) bool {
		return f != nil && !slices.Contains(b.Placement.Leave, f.address)
	})
}

// newSite is a site that the batch creates, with the title that its address gets.
type newSite struct {
	*site
	title model.Title
}

// siteFor returns the site that has the wanted address: one that exists, one that a sharer is about to create, or wanted itself.
func (b *builder) siteFor(wanted *site) (at *site, err error) {
	if at = b.existingSite(wanted); at != nil {
		return at, nil
	}
	title, name := b.Placement.Title, b.stem
	for _, other := range b.newSites {
		switch {
		case b.internal && (other.title != title || !other.internal || other.address != wanted.address):
		case other.sameAddress(wanted):
			return other.site, nil
		case b.internal || strings.EqualFold(other.publicIPID, wanted.publicIPID):
			return nil, errors.New("another load balancer that is to share its address is in another subnet or Azure load balancer")
		}
	}
	if title.Standalone() && (b.internal || b.ownIP != nil) {
		name = b.snapshot.names.Stem(title.Owner)
	}
	wanted.name = naming.Free(nameFor(name, b.internal), b.takenNames())
	if b.internal {
		if wanted.zones, err = b.zonesForNewAddress(); err != nil {
			return nil, err
		}
	}
	b.newSites = append(b.newSites, &newSite{wanted, title})
	return wanted, nil
}

func (b *builder) existingSite(wanted *site) *site {
	if f := lists.Find(b.keepable(), func(f *frontend) bool { return f.sameAddress(wanted) }); f != nil {
		return f.site
	}
	return lists.Find(b.snapshot.sites, func(at *site) bool {
		// A run that was killed may have made a private address, and put nobody on it yet.
		named := !b.internal || wanted.address != "" || len(at.users) == 0 && at.title == b.Placement.Title
		if b.snapshot.isVacant(at) {
			return (named || b.snapshot.names.Fits(at.name, b.Owner)) && at.sameAddress(wanted)
		}
		return at.isOurs() && named && at.sameAddress(wanted)
	})
}

func (b *batch) takenNames() []model.Key {
	taken := append(b.snapshot.takenNames(), lists.Map(b.newSites, (*newSite).titleKey)...)
	for _, other := range b.builders {
		taken = append(taken, other.frontend.key())
	}
	return taken
}

// seatOn names the owner's place on a site.
func (b *builder) seatOn(at *site) string {
	if live := b.live.frontendOn(at); live != nil {
		return live.seat
	}
	if b.snapshot.names.Fits(at.name, b.Owner) {
		return at.name
	}
	return naming.Free(nameFor(b.stem, b.internal), b.takenNames())
}

// chooseTitle has the title of a private address stored, unless the site's only record says as much.
func (b *builder) chooseTitle(at *site) {
	if title := b.Placement.Title; b.internal && (title.Standalone() || at.isOurs() && at.title != title) {
		b.privateIP = &privateIP{at: at, title: title, text: b.snapshot.names.StoredTitle(title, model.Owner{})}
	}
}

// pinnedNeighbours lists the new frontends that ask for a specific private address in the same subnet.
// They are created first, or Azure could assign their address to this frontend.
func (b *builder) pinnedNeighbours() []model.Key {
	var keys []model.Key
	for _, other := range b.accepted {
		f := other.frontend
		if b.internal && b.frontend.address == "" && f.subnetID == b.frontend.subnetID && f.address != "" && !f.isOurs() {
			keys = append(keys, f.key())
		}
	}
	return keys
}

func (b *builder) idleMinutes() int32 {
	return cmp.Or(int32(b.Spec.Azure.IdleTimeout.Duration/time.Minute), defaultIdleMinutes)
}

// checkNotTerraforms refuses to add another manager's frontend to a load balancer that Terraform
// manages. Terraform writes all frontends as one list, and would remove it.
func (b *builder) checkNotTerraforms() error {
	isHere := func(f *frontend) bool { return f.balancerRef == b.balancerRef }
	if b.Record.Manager == model.Terraform || b.live.mark.record.Manager != model.Terraform && slices.ContainsFunc(b.live.frontends, isHere) {
		return nil
	}
	for _, f := range lists.Filter(b.snapshot.frontends(), isHere) {
		owner := b.snapshot.ownerOf(f)
		adopted := slices.ContainsFunc(b.intents, func(other model.Intent) bool {
			return other.Owner == owner && other.Err == nil && other.Record.Manager != model.Terraform
		})
		if f.mark.record.Manager == model.Terraform && !adopted {
			return fmt.Errorf("Terraform manages %s on the load balancer %s, and its next apply would remove the new frontend; "+
				"export both together, or give them clusters of their own", owner, lastName(b.p.balancerID(b.balancerRef)))
		}
	}
	return nil
}
