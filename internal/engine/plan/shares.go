package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/netrange"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/ptr"
)

// share is the changing sides that give one sharedAddress.
type share struct {
	*placer
	name  model.Owner
	sides []*Side
}

func (p *placer) placeShares(acting []*Side) {
	byName := map[model.Owner][]*Side{}
	for _, s := range acting {
		if s.Spec != nil && s.Spec.SharedAddress != "" {
			name := shareOf(s.Owner, s.Spec.SharedAddress)
			byName[name] = append(byName[name], s)
		}
	}
	// Existing shares choose first, so that a new share cannot take an address that an existing share still has.
	names := slices.SortedFunc(maps.Keys(byName), func(a, b model.Owner) int {
		return cmp.Or(min(len(p.book.shares[b]), 1)-min(len(p.book.shares[a]), 1), a.Compare(b))
	})
	for _, name := range names {
		(&share{placer: p, name: name, sides: byName[name]}).place()
	}
}

func (h *share) String() string { return fmt.Sprintf("the shared address %q", h.name.Name) }

// place puts all sides on one address. It prefers the address that they name, then the share's current address, then a side's own.
func (h *share) place() {
	current := h.current()
	h.keepExposure(current)
	target, reference := h.named(current)
	switch {
	case len(h.sides) == 0:
		return
	case reference != "":
	case current != nil:
		target = current
	default:
		target = h.brought()
	}
	h.awaitApprovals(target, target == current)
	for _, s := range h.sides {
		s.sharers = h.sides
		if target != nil {
			s.item.joins = append(s.item.joins, target.IP)
		} else {
			s.item.passes = append(s.item.passes, lists.Map(h.book.shares[h.name], func(a *provider.Address) string { return a.IP })...)
		}
		if target == nil && reference != s.Spec.Address {
			s.Spec = new(*s.Spec)
			s.Spec.Address = reference
		}
		if s.Err == nil {
			h.choose(s, target)
		}
	}
}

// refuse takes the sides that fail a check out of the share. They stay where they are.
func (h *share) refuse(check func(*Side) error) {
	h.sides = lists.Filter(h.sides, func(s *Side) bool {
		if s.Err = check(s); s.Err != nil {
			delete(h.acting, s.Owner)
		}
		return s.Err == nil
	})
}

// current returns the address that the share stands for, or nil. It has two while its sides move together.
func (h *share) current() *provider.Address {
	if chosen := h.chosen(); chosen != nil {
		return lists.Find(h.book.shares[h.name], func(a *provider.Address) bool { return a == chosen })
	}
	usable := lists.Filter(h.book.shares[h.name], func(a *provider.Address) bool {
		suits := func(s *Side) bool { return s.fits(a) && (len(a.Users) == 0 || h.isOn(s, a)) }
		passed := slices.ContainsFunc(h.sides, func(s *Side) bool { return slices.Contains(s.Passes, a.IP) })
		return !passed && (len(h.staying(a)) > 0 || slices.ContainsFunc(h.sides, suits))
	})
	if len(usable) == 0 {
		return nil
	}
	known := func(a *provider.Address) int {
		return len(lists.Filter(h.sides, func(s *Side) bool { return h.Live.Sides[s.Owner].Address() == a.IP }))
	}
	return slices.MaxFunc(usable, func(a, b *provider.Address) int {
		return cmp.Or(len(h.staying(a))-len(h.staying(b)), len(a.Users)-len(b.Users), known(a)-known(b))
	})
}

// chosen returns the address that an approved plan has picked or bought for the share, or nil. A later
// round may lack a side that is leaving the share's former address, and must not go back to that.
func (h *share) chosen() *provider.Address {
	for _, s := range h.sides {
		ofFamily := func(a *provider.Address) bool { return a != nil && netrange.IsIPv6(a.IP) == s.Owner.IPv6 }
		if a := lists.Find(lists.Map(s.Joins, h.book.find), ofFamily); a != nil {
			return a
		}
	}
	for _, s := range lists.Filter(h.sides, func(s *Side) bool { return s.item.Approved != nil && s.Spec.Address == "" }) {
		if a := lists.Find(h.book.shares[h.name], func(a *provider.Address) bool { return s.fits(a) && h.isOn(s, a) }); a != nil {
			return a
		}
	}
	return nil
}

func (h *share) isOn(s *Side, a *provider.Address) bool {
	return slices.Contains(h.book.of[s.Owner], a)
}

// keepExposure refuses the sides whose exposure is not the share's. A new share takes the exposure of a side with an address.
func (h *share) keepExposure(current *provider.Address) {
	first := cmp.Or(lists.Find(h.sides, func(s *Side) bool { return len(h.addressesOf(s)) > 0 }), h.sides[0])
	exposure := first.Spec.Exposure
	if current != nil && !first.fits(current) {
		exposure = map[v1.Exposure]v1.Exposure{v1.Internal: v1.External, v1.External: v1.Internal}[exposure]
	}
	h.refuse(func(s *Side) error {
		if s.Spec.Exposure == exposure {
			return nil
		}
		return fmt.Errorf("its exposure is %s, and that of %s is %s; change all that share it together, or give it another sharedAddress",
			s.Spec.Exposure, h, exposure)
	})
}

// named returns the address in the sides' specs, and refuses sides that name a different address. target is nil
// if no load balancer of the cluster is on that address yet. A side that is only joining cannot move the share.
func (h *share) named(current *provider.Address) (target *provider.Address, reference string) {
	for _, s := range h.sides {
		leads := current == nil || h.isOn(s, current) && len(h.staying(current)) == 0
		if s.Spec.Address != "" && (leads && reference == "" || current != nil && h.namedBy(s) == current) {
			target, reference = h.namedBy(s), s.Spec.Address
		}
	}
	at := cmp.Or(reference, ptr.Value(current).IP)
	h.refuse(func(s *Side) error {
		if s.Spec.Address == "" || s.Spec.Address == reference || target != nil && h.namedBy(s) == target {
			return nil
		}
		return fmt.Errorf("it names the address %s, and %s is %s", s.Spec.Address, h, at)
	})
	return target, reference
}

// brings returns the address that a side could give the share, or nil.
func (h *share) brings(s *Side) *provider.Address {
	return lists.Find(h.addressesOf(s), func(a *provider.Address) bool {
		return !h.isKeptAlone(a) && (a.Title.Share == "" || len(h.staying(a)) == 0)
	})
}

// isKeptAlone reports whether an address is a part of a load balancer in the plan that has it to itself from now on.
// A former sharer may still be on it, if its move has failed.
func (p *placer) isKeptAlone(a *provider.Address) bool {
	holder := p.acting[a.Title.Owner]
	return isPart(a) && holder != nil && holder.Spec != nil && holder.Spec.SharedAddress == "" && holder.Spec.Address == "" && holder.fits(a)
}

// brought chooses the address of a new share. That is the address of a side which may not move, if there is one.
func (h *share) brought() *provider.Address {
	for _, other := range h.book.sharers[h.name] {
		if h.acting[other] == nil && len(h.book.of[other]) > 0 && len(h.book.shares[h.name]) == 0 {
			h.refuse(func(*Side) error {
				return provider.NeedsOthersApplied(fmt.Errorf("%s is half-way through bringing %s; apply both together", other.Base(), h))
			})
		}
	}
	if chosen := h.chosen(); chosen != nil {
		return chosen
	}
	bringers := lists.Filter(h.sides, func(s *Side) bool { return h.brings(s) != nil })
	if keeper := cmp.Or(
		lists.Find(bringers, func(s *Side) bool { return h.Live.Sides[s.Owner].Record.Protect }),
		lists.Find(bringers, func(s *Side) bool { return !h.mayMove(s) }),
		lists.First(bringers),
	); keeper != nil {
		return h.brings(keeper)
	}
	return cmp.Or(lists.Map(h.sides, h.retainedFor)...)
}

// mayMove reports whether somebody has agreed that a side gives up its address.
func (h *share) mayMove(s *Side) bool {
	return s.MayMove || s.Consent.Covers(model.Cause{Impact: model.NewAddress, GivesUp: h.Live.Sides[s.Owner].Address()})
}

// awaitApprovals holds back the sides that have to change their address, until all of them have approval. If the share
// is not settled on an address yet, its other sides wait too, so that users can still choose which address is kept.
func (h *share) awaitApprovals(target *provider.Address, settled bool) {
	movers := lists.Filter(h.sides, func(s *Side) bool {
		return target != nil && len(h.addressesOf(s)) > 0 && !h.isOn(s, target)
	})
	waiting := h.sides
	if settled {
		waiting = movers
	}
	unapproved := lists.Filter(movers, func(s *Side) bool { return !h.mayMove(s) })
	for _, s := range waiting {
		s.item.movesWith = addOthers(s.item.movesWith, s.Owner, lists.Map(movers, func(m *Side) model.Owner { return m.Owner }))
		if round := s.item.Round; round != nil && round.Unreviewed && round.Approved == nil && len(unapproved) > 0 {
			s.Err = h.holdFor(s, unapproved[0], settled)
		}
		if s.Err != nil {
			delete(h.acting, s.Owner)
		}
	}
}

// holdFor returns the error of a side that waits while another has no approval.
func (h *share) holdFor(s, other *Side, settled bool) error {
	switch {
	case h.mayMove(s) || len(h.addressesOf(s)) == 0:
		return AwaitsSharerError(other.Owner.Base())
	case settled:
		return nil // it is held like any other change of address
	}
	return s.Consent.Check(s.Owner.Base(), lists.Map(h.Live.Balancers[s.Owner.Base()].Addresses, func(ip string) model.Cause {
		text := fmt.Sprintf("several load balancers bring an address to %s, and all but one have to give theirs up; its own is %s", h, ip)
		return model.Cause{Impact: model.NewAddress, GivesUp: ip, Text: text}
	}))
}

// AwaitsSharerError holds back a load balancer until another that gives its sharedAddress may move. It wraps model.ErrDisruptive.
func AwaitsSharerError(other model.Owner) error {
	return fmt.Errorf("%w: %s gives the same sharedAddress and has an address of its own, "+
		"and none moves until all but one may give theirs up", model.ErrDisruptive, other)
}
