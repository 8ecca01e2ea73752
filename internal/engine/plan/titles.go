package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
)

// entitle gives each side its Placement, once all have chosen their addresses. Sides on one address get the same title.
func (p *placer) entitle(acting []*Side) {
	for _, s := range acting {
		switch {
		case s.Err != nil:
		case s.Spec == nil:
			p.entitleDeletion(s)
		default:
			p.entitleSide(s)
		}
		for _, a := range p.book.of[s.Owner] {
			s.Err = cmp.Or(s.Err, p.checkDeparture(s, a))
		}
	}
}

func (p *placer) entitleSide(s *Side) {
	a := s.target
	peers := []model.Owner{s.Owner}
	if a != nil {
		peers, s.Placement.Alone = p.holders(a), p.isLeftToOne(a)
		if len(peers) == 1 && len(a.Users) > 1 && s.Spec.SharedAddress == "" && s.Spec.Address == "" {
			s.item.keeps = append(s.item.keeps, a.IP)
		}
	} else if s.Spec.SharedAddress != "" {
		peers = lists.Map(s.sharers, func(other *Side) model.Owner { return other.Owner })
	}
	s.item.sharedWith = addOthers(s.item.sharedWith, s.Owner, peers)
	s.Placement.Shared = s.Spec.SharedAddress != "" || s.Spec.Address != "" || a != nil && (len(peers) > 1 || len(a.Users) > 1)
	for _, other := range p.book.of[s.Owner] {
		if other != a && (a != nil && p.isPinnedTo(s) || len(p.staying(other)) > 0) {
			s.Placement.Leave = append(s.Placement.Leave, other.IP)
		}
	}
	if a == nil || a.Title.IsZero() {
		s.Placement.Title = p.newTitle(p.shareAmong(peers), peers, peers)
	} else {
		s.Placement.Title = p.titleOf(a)
		s.item.uses = append(s.item.uses, a.IP)
		p.noteRetained(s, a)
	}
	if a != nil && p.isPinnedTo(s) {
		s.Placement.IP = a.IP
	}
}

// holders lists the sides that an address's title stands for.
func (p *placer) holders(a *provider.Address) []model.Owner {
	if p.isLeftToOne(a) {
		return []model.Owner{p.arriving[a][0].Owner}
	}
	return p.staying(a)
}

// isLeftToOne reports whether an approved plan has let one side keep an address that it no
// longer shares. Others that a later round still finds on it are leaving, in their own jobs.
func (p *placer) isLeftToOne(a *provider.Address) bool {
	return len(p.arriving[a]) == 1 && slices.Contains(p.arriving[a][0].Keeps, a.IP)
}

// isPinnedTo reports whether a side has to be on its target. Otherwise the target is just the side's
// own address, and the provider may replace it if a setting needs another kind of address.
func (p *placer) isPinnedTo(s *Side) bool {
	a := s.target
	ownAlone := len(p.othersOn(a, s)) == 0 && (!a.Title.Retained || s.takesOver)
	return !ownAlone || a.IP != p.Live.Sides[s.Owner].Address() || len(p.book.of[s.Owner]) > 1 && len(a.Users) > 1 ||
		slices.ContainsFunc(p.book.of[s.Owner], func(other *provider.Address) bool { return other != a && other.Title.Share != "" })
}

func (p *placer) noteRetained(s *Side, a *provider.Address) {
	if s.Record.Retain && !slices.Contains(s.item.retained, a.IP) {
		s.item.retained = append(s.item.retained, a.IP)
	}
}

// recordFor returns the record that a side has once the plan is applied.
func (p *placer) recordFor(owner model.Owner) model.Record {
	if s := p.acting[owner]; s != nil {
		return s.Record
	}
	return p.Live.Sides[owner].Record
}

// shareAmong returns the first sharedAddress that the users' records name, or "".
func (p *placer) shareAmong(users []model.Owner) string {
	return cmp.Or(lists.Map(users, func(user model.Owner) string { return p.recordFor(user).Share })...)
}

// newTitle returns the title of an address with some users. It is retained for the first of keepers that asks for that.
func (p *placer) newTitle(share string, users, keepers []model.Owner) model.Title {
	title := model.Title{Share: share}
	for _, keeper := range keepers {
		if record := p.recordFor(keeper); record.Retain {
			title.Owner, title.Retained, title.Manager = keeper, true, record.Manager
			return title
		}
	}
	switch {
	case len(users) == 1 && title.Share == "":
		title.Owner = users[0]
	case len(users) > 0:
		title.Owner = shareOf(users[0], title.Share)
	}
	return title
}

// titleOf returns the title that an address of Ballast's is to have. It is zero if the address is to go.
func (p *placer) titleOf(a *provider.Address) model.Title {
	users, old := p.holders(a), a.Title
	if p.staysItsOwn(a) {
		return old
	}
	deleted := lists.Filter(usersOf(a), func(user model.Owner) bool { return p.acting[user] != nil && p.acting[user].Spec == nil })
	keepers := slices.Concat(deleted, users)
	if i := slices.Index(keepers, old.Owner); i > 0 {
		keepers[0], keepers[i] = keepers[i], keepers[0]
	}
	title := p.newTitle(p.shareFor(a), users, keepers)
	if len(users) == 0 && title.Retained {
		title.Share = old.Share // a later sharer finds it by that
	}
	if old.Retained && !p.endsRetention(a) || title.Retained && title.Owner == old.Owner && title.Manager == model.NoManager {
		title.Owner, title.Retained, title.Manager = old.Owner, true, old.Manager
		if len(users) == 0 {
			return old
		}
	}
	return title
}

// shareFor returns the sharedAddress that an address is to stand for. A user that the plan leaves alone may be on its
// way in or out, in its own job, with a record that is out of date. So it can keep the share, but not change it.
func (p *placer) shareFor(a *provider.Address) string {
	arriving := lists.Map(p.arriving[a], func(s *Side) model.Owner { return s.Owner })
	endsShare := slices.ContainsFunc(p.arriving[a], func(s *Side) bool { return s.Spec.SharedAddress == "" && s.Spec.Address == "" })
	others := p.shareAmong(lists.Without(p.staying(a), arriving))
	if others != "" && !endsShare && (a.Title.Share != "" || len(arriving) == 0) {
		return cmp.Or(a.Title.Share, others)
	}
	return p.shareAmong(arriving)
}

// staysItsOwn reports whether an address is chosen only by the load balancer that it is a part of, which neither shares
// nor retains it. Other load balancers that are still on the address are then leaving it, in their own jobs.
func (p *placer) staysItsOwn(a *provider.Address) bool {
	arriving := p.arriving[a]
	alone := isPart(a) && len(arriving) == 1 && arriving[0].Owner == a.Title.Owner
	return alone && arriving[0].Record.Share == "" && !arriving[0].Record.Retain
}

// endsRetention reports whether the load balancer that an address is retained for takes it back or frees it, or another takes it over.
func (p *placer) endsRetention(a *provider.Address) bool {
	owner := p.acting[a.Title.Owner]
	return owner != nil && owner.Spec == nil && owner.ReleaseAddress ||
		slices.ContainsFunc(p.arriving[a], func(s *Side) bool { return s.takesOver })
}

// entitleDeletion keeps, hands on or frees the addresses of a side that goes.
func (p *placer) entitleDeletion(s *Side) {
	retained := lists.Filter(p.book.retained[nameOf(s.Owner)], func(a *provider.Address) bool { return a.Title.Owner == s.Owner })
	p.helpRelease(s)
	for _, a := range slices.Concat(p.book.of[s.Owner], lists.Without(retained, p.book.of[s.Owner])) {
		s.item.sharedWith = addOthers(s.item.sharedWith, s.Owner, p.staying(a))
		if a.Title.IsZero() {
			continue
		}
		title, frees := p.titleOf(a), s.ReleaseAddress && slices.Contains(retained, a)
		if title.Retained && (title.Owner == s.Owner || s.Record.Retain) {
			s.item.retained = append(s.item.retained, a.IP)
		}
		if users := p.staying(a); frees && len(users) > 0 && s.item.Approved == nil {
			warning := fmt.Sprintf("%s is no longer retained for it, and is not freed while %s is on it", a.IP, users[0].Base())
			s.item.Warnings = append(lists.Without(s.item.Warnings, []string{warning}), warning)
		}
		switch {
		case frees && !slices.Contains(p.book.of[s.Owner], a) && !p.Manager.Covers(a.Title.Manager):
			s.Err = fmt.Errorf("%s is %s, and only that manager may release it; this run is %q", a.IP, a.Title, p.Manager)
		case frees && title.IsZero():
			s.item.frees = append(s.item.frees, a.IP)
		case !title.IsZero() && title != a.Title && (a.Title.Owner == s.Owner || title.Owner == s.Owner):
			s.Placement = model.Placement{IP: a.IP, Title: title}
			s.item.uses = append(s.item.uses, a.IP)
		}
	}
}

// helpRelease has a side that goes also free an address that a load balancer which is gone already releases in the
// same plan. That one's job may end while its former sharers are still on the address, so the last of them frees it.
func (p *placer) helpRelease(s *Side) {
	if !s.ReleaseAddress {
		return
	}
	s.item.joins = append(s.item.joins, s.Joins...)
	for _, a := range p.book.of[s.Owner] {
		_, exists := p.Live.Sides[a.Title.Owner]
		if a.Title.Retained && !exists && p.Manager.Covers(a.Title.Manager) && p.endsRetention(a) && len(p.staying(a)) == 0 {
			s.item.joins = append(s.item.joins, a.IP)
		}
	}
	for _, ip := range s.item.joins {
		if a := p.book.find(ip); a != nil && a.Title.Retained && len(p.staying(a)) == 0 {
			s.item.frees = append(s.item.frees, ip)
		}
	}
}

// checkDeparture refuses to release an address that others stay on. A run that was killed
// while a load balancer left a shared address can leave the address as a part of another.
func (p *placer) checkDeparture(s *Side, a *provider.Address) error {
	others := p.othersOn(a, s)
	if !isPart(a) || a.Title.Owner != s.Owner || s.Spec == nil || len(p.arriving[a]) > 0 || len(others) == 0 {
		return nil
	}
	return provider.NeedsOthersApplied(fmt.Errorf("this would release %s, which %s is on; apply both together", a.IP, others[0].Base()))
}

// checkFreed fails a release of an address that something else keeps.
func (g *Graph) checkFreed(item *Item) error {
	for _, ip := range item.frees {
		for _, r := range g.Live.shared {
			if !r.Title.Retained || r.Address() != ip || g.Deletion(r.Key) != nil {
				continue
			}
			if user := lists.Find(g.Live.NeededBy[r.Key], (*provider.Resource).IsForeign); user != nil {
				return fmt.Errorf("%s cannot be released, since %s, which is not ours, uses it", ip, user.Key)
			}
			return fmt.Errorf("%s cannot be released while another load balancer names it or has parts on it", ip)
		}
	}
	return nil
}
