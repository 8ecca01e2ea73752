package plan

import (
	"cmp"
	"fmt"
	"slices"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
)

// placed is what the choice of addresses means for an item.
type placed struct {
	// uses lists the IPs whose resources it may write, even if they are not its own yet. frees lists the retained IPs that it releases.
	uses, frees []string
	// The rest is for its Outcome.
	retained, joins, passes, keeps []string
	sharedWith, movesWith          []model.Owner
}

// placer decides which address each side is on, and whose each address is. That is the same on every cloud.
type placer struct {
	*Graph
	book *addressBook
	// acting has the sides that change. Any other stays on the addresses that it has.
	acting map[model.Owner]*Side
	// arriving lists the sides that have chosen each address so far.
	arriving map[*provider.Address][]*Side
}

// place sets each side's Placement, or its Err.
func (g *Graph) place(sides []*Side) {
	p := &placer{Graph: g, book: g.Live.book, acting: map[model.Owner]*Side{}, arriving: map[*provider.Address][]*Side{}}
	g.named = map[string]bool{}
	var acting []*Side
	for _, s := range sides {
		if a := p.namedBy(s); a != nil {
			g.named[a.IP] = true
		}
		if s.Err == nil && !s.MembersOnly {
			p.acting[s.Owner] = s
			acting = append(acting, s)
		}
	}
	// Sides that name no address choose last, since they can keep a shared address only if nobody else stays on it.
	alone := lists.Filter(acting, func(s *Side) bool { return s.Spec != nil && s.Spec.SharedAddress == "" })
	p.placeShares(acting)
	for _, s := range lists.Filter(alone, func(s *Side) bool { return s.Spec.Address != "" }) {
		p.choose(s, p.namedBy(s))
	}
	for _, s := range lists.Filter(alone, func(s *Side) bool { return s.Spec.Address == "" }) {
		p.choose(s, p.keep(s))
	}
	for _, s := range acting {
		s.Record.Retain = p.retains(s)
	}
	for _, s := range acting {
		if s.Err == nil && s.target != nil {
			p.arrive(s)
		}
	}
	p.entitle(acting)
}

func (p *placer) namedBy(s *Side) *provider.Address {
	if s.Spec == nil {
		return nil
	}
	return p.book.find(s.Spec.Address)
}

// choose has a side go to an address, which may be nil.
func (p *placer) choose(s *Side, a *provider.Address) {
	if s.target = a; a == nil {
		return
	}
	title := a.Title
	s.takesOver = title.Retained && (title.Owner == s.Owner || s.inherits(title.Owner) || p.namedBy(s) == a && len(a.Users) == 0)
	p.arriving[a] = append(p.arriving[a], s)
}

// inherits reports whether a side gets the address that was retained for old. It does if old has its name, or the name in MovedFrom.
func (s *Side) inherits(old model.Owner) bool {
	return old.IPv6 == s.Owner.IPv6 && (nameOf(old) == nameOf(s.Owner) || s.MovedFrom.Means(old))
}

// fits reports whether an address has the exposure that a side asks for.
func (s *Side) fits(a *provider.Address) bool { return a.Internal == (s.Spec.Exposure == v1.Internal) }

// addressesOf lists the addresses that a side is on and could stay on. The one that its clients know comes first.
func (p *placer) addressesOf(s *Side) []*provider.Address {
	all, known := lists.Filter(p.book.of[s.Owner], s.fits), p.Live.Sides[s.Owner].Address()
	if i := slices.IndexFunc(all, func(a *provider.Address) bool { return a.IP == known }); i > 0 {
		all[0], all[i] = all[i], all[0]
	}
	return all
}

// keep chooses for a side whose spec names no address. It prefers an address that the side is on, and then a retained address.
func (p *placer) keep(s *Side) *provider.Address {
	has := p.addressesOf(s)
	own := lists.Find(has, func(a *provider.Address) bool {
		return a.Title.Owner == s.Owner && (isPart(a) || a.Title.Share == "" && len(a.Users) == 1)
	})
	for _, a := range has {
		if p.hasOnlyTracesOn(s, a) {
			continue
		}
		// A side that is on both an address of its own and a shared address was interrupted while joining or leaving the share.
		brought := !a.Title.IsZero() && slices.ContainsFunc(p.arriving[a], func(other *Side) bool { return other.Spec.SharedAddress != "" })
		byName := a.Title.Share != "" || p.Live.Sides[s.Owner].Record.Share != "" || brought
		crowded := len(a.Users) > 1 || a.Title.Share != ""
		// Once a plan has let it keep a shared address, those that are still on that are leaving.
		leftToOthers := own != nil && crowded || byName && len(p.othersOn(a, s)) > 0 && !slices.Contains(s.Joins, a.IP)
		if a == own || !leftToOthers {
			if byName {
				s.item.joins = append(s.item.joins, a.IP)
			}
			return a
		}
		if own == nil && !slices.ContainsFunc(p.othersOn(a, s), p.meansToStay) {
			s.Err = provider.NeedsOthersApplied(fmt.Errorf("it may keep %s, which cannot be told until %s can be read",
				a.IP, p.othersOn(a, s)[0].Base()))
			return a
		}
	}
	return p.retainedFor(s)
}

// hasOnlyTracesOn reports whether a side has no port left on an address that another load balancer keeps as its own.
// The side's record may have gone with its ports, and then nothing says that it used to share.
func (p *placer) hasOnlyTracesOn(s *Side, a *provider.Address) bool {
	others := isPart(a) && a.Title.Owner != s.Owner && (p.isKeptAlone(a) || slices.Contains(p.staying(a), a.Title.Owner))
	return others && len(a.Users[s.Owner]) == 0 && !slices.Contains(s.Joins, a.IP)
}

// meansToStay reports whether a side that stays on a shared address does so by choice. It does
// not if it is declared to leave the share, and is left out of the plan because a read has failed.
func (p *placer) meansToStay(side model.Owner) bool {
	item := lists.Find(p.Items, func(item *Item) bool { return item.Owner == side.Base() })
	leaves := item != nil && (item.Spec == nil || item.Spec.SharedAddress == "" && item.Spec.Address == "")
	return !leaves || item.Err == nil || p.Live.Snapshot.Serving(side).Err == nil
}

// retainedFor returns an unused address that a side gets back, or nil.
func (p *placer) retainedFor(s *Side) *provider.Address {
	retained := slices.Concat(p.book.retained[nameOf(s.Owner)], p.book.retained[nameOf(s.MovedFrom)])
	free := lists.Filter(retained, func(a *provider.Address) bool {
		// A Service and a LoadBalancer may have the same name. Neither gets the other's address while the other exists.
		_, alive := p.Live.Sides[a.Title.Owner]
		ours := a.Title.Owner == s.Owner || s.inherits(a.Title.Owner) && !alive && p.acting[a.Title.Owner] == nil
		return ours && s.fits(a) && len(a.Users) == 0 && len(p.arriving[a]) == 0
	})
	return cmp.Or(lists.Find(free, func(a *provider.Address) bool { return a.Title.Owner == s.Owner }), lists.First(free))
}

// staying lists the sides that are on an address once the plan is applied, as far as that has been decided.
func (p *placer) staying(a *provider.Address) []model.Owner {
	stay := lists.Filter(usersOf(a), func(user model.Owner) bool { return p.acting[user] == nil })
	for _, s := range p.arriving[a] {
		stay = append(stay, s.Owner)
	}
	slices.SortFunc(stay, model.Owner.Compare)
	return stay
}

func (p *placer) othersOn(a *provider.Address, s *Side) []model.Owner {
	return lists.Without(p.staying(a), []model.Owner{s.Owner})
}

// retains reports whether a side's address is to outlive it. A deletion goes by the record and by the withdrawn spec.
func (p *placer) retains(s *Side) bool {
	spec := s.Spec
	if spec == nil {
		if s.ReleaseAddress || s.Withdrawn == nil {
			otherSideAsks := s.item.Spec != nil && s.item.Spec.RetainAddress
			return !s.ReleaseAddress && (otherSideAsks || p.Live.Sides[s.Owner].Record.Retain)
		}
		spec = s.Withdrawn.In(s.Owner.Family())
	}
	named := p.book.find(spec.Address)
	pins := named != nil && !named.Title.IsZero() && !named.Internal && (s.Spec != nil || slices.Contains(p.book.of[s.Owner], named))
	return spec.RetainAddress || pins || s.Spec == nil && p.Live.Sides[s.Owner].Record.Retain
}

// arrive checks a side's choice of address. A side that is refused stays where it is, and does not count towards the title.
func (p *placer) arrive(s *Side) {
	if s.Err = p.checkArrival(s); s.Err != nil {
		p.arriving[s.target] = lists.Without(p.arriving[s.target], []*Side{s})
		delete(p.acting, s.Owner)
	}
}

// checkArrival refuses to let a side onto an address that Ballast allocated for others.
func (p *placer) checkArrival(s *Side) error {
	a, title := s.target, s.target.Title
	holder := p.acting[title.Owner]
	isOthers := title.Retained && !p.Manager.Covers(title.Manager) && s.Record.Manager != title.Manager
	switch {
	case title.IsZero(), slices.Contains(p.book.of[s.Owner], a):
		return nil
	case title.Owner.Namespace != s.Owner.Namespace:
		return model.AddressErrorf("%s is %s, and an address that Ballast allocated stays within its namespace", a.IP, title)
	case isOthers && (len(a.Users) == 0 || s.takesOver) && !s.Adopt:
		return fmt.Errorf("%s is %s, and this run is %q; to take it over, %s", a.IP, title, p.Manager, howToAdopt)
	case s.Record.Manager != model.Terraform && slices.ContainsFunc(p.staying(a), p.isTerraforms):
		return fmt.Errorf("%s is managed by Terraform, which would remove it with its last load balancer there; export this one too", a.IP)
	case title.Retained, title.Share != "" && title.Share == s.Spec.SharedAddress:
		return nil
	case holder != nil && (holder.Record.Retain || holder.target == a && holder.Spec.SharedAddress != "" &&
		holder.Spec.SharedAddress == s.Spec.SharedAddress):
		return nil
	case slices.Contains(s.Joins, a.IP):
		return provider.NeedsOthersApplied(fmt.Errorf("%s is still %s alone; apply both together", a.IP, title))
	case title.Share != "":
		return model.AddressErrorf("%s is %s; to join, give that as its sharedAddress", a.IP, title)
	}
	return model.AddressErrorf("%s belongs to %s; to share it, give both one sharedAddress, or to rename that one, use ballast.dev/movedFrom",
		a.IP, title.Owner.Base())
}

func (p *placer) isTerraforms(side model.Owner) bool {
	return p.recordFor(side).Manager == model.Terraform
}
