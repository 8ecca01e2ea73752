package alibaba

import (
	"cmp"
	"slices"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
)

// title returns the title that a load balancer of ours is to have. Refine describes intents before the engine has placed them.
func (b *builder) title(lb *balancer) model.Title {
	return cmp.Or(b.Placement.Title, lb.title, model.Title{Owner: b.Owner})
}

// isGuest reports whether the chosen load balancer is to be anything but a part of this owner.
func (b *builder) isGuest() bool {
	return b.balancer == nil || b.balancer.title != model.Title{Owner: b.Owner}
}

// wantBalancer returns what a load balancer is to be, or nil if it is the user's. All that are on it get the same answer.
func (b *builder) wantBalancer(live *balancer) *balancer {
	if !live.mark.ours {
		return nil
	}
	lb := *live
	lb.title = b.title(live)
	lb.titleText = b.snapshot.names.StoredTitle(lb.title, lb.mark.owner)
	users := b.usersOf(live)
	lb.declared = b.balancerTags(&lb, users)
	var protected bool
	if lb.title.Standalone() {
		protected = slices.ContainsFunc(users, func(user *model.Intent) bool { return user.Record.Protect }) ||
			slices.ContainsFunc(live.placements, func(pl *placement) bool {
				return b.changing(pl.owner) == nil && b.snapshot.ownedBy(pl.owner).record().Protect
			})
	} else {
		lb.tenant = b.markOf(lb.title.Owner)
		protected = lb.tenant.record.Protect
	}
	lb.protect(protected)
	// With no port open, the cloud makes it inactive by itself.
	if slices.ContainsFunc(users, func(user *model.Intent) bool { return len(user.Spec.OpenPorts()) > 0 }) {
		lb.status = active
	}
	return &lb
}

// changing returns an owner's intent, or nil if its record and address stay as they are.
func (b *builder) changing(owner model.Owner) *model.Intent {
	if owner == b.Owner {
		return &b.Intent
	}
	for i := range b.intents {
		if other := &b.intents[i]; other.Owner == owner && other.Err == nil && !other.MembersOnly {
			return other
		}
	}
	return nil
}

// markOf returns the mark and record that an owner is to have.
func (b *builder) markOf(owner model.Owner) mark {
	live := b.snapshot.ownedBy(owner)
	m := b.p.mark(b.snapshot.names.Stored(owner), model.Record{})
	if intent := b.changing(owner); intent != nil {
		m.record = intent.Record
	} else {
		m.record = live.record()
	}
	m.adoption = live.adoption()
	return m
}

// usersOf returns the intents that are to be on a load balancer of ours, live or new, in the order of the plan.
func (b *builder) usersOf(lb *balancer) (users []*model.Intent) {
	title := b.title(lb)
	if title == (model.Title{Owner: b.Owner}) && b.Spec != nil {
		return []*model.Intent{&b.Intent}
	}
	for i := range b.intents {
		other := &b.intents[i]
		isOn := other.Placement.IP != "" && other.Placement.IP == lb.address
		founds := lb.id == "" && other.Placement.IP == "" && other.Placement.Title == title
		if other.Spec != nil && other.Err == nil && !other.MembersOnly && (other.Owner == b.Owner || isOn || founds) {
			users = append(users, other)
		}
	}
	return users
}

// checkSharers refuses what load balancers on one instance of ours cannot disagree on: its default group and its vSwitch.
func (b *builder) checkSharers() error {
	if b.balancer == nil {
		return nil
	}
	lb, users := b.placement.balancer, b.usersOf(b.placement.balancer)
	if first := users[0]; lb.id == "" && b.internal() && first.Spec.Alibaba.VSwitch != lb.vswitch {
		return model.FieldErrorf("spec.alibaba.vswitch", "is %s, and %s, which shares the address, has %s",
			lb.vswitch, first.Owner.Base(), first.Spec.Alibaba.VSwitch)
	}
	others := lists.Without(slices.Concat(
		lists.Map(lb.placements, func(pl *placement) model.Owner { return pl.owner }),
		lists.Map(users, func(user *model.Intent) model.Owner { return user.Owner }),
	), []model.Owner{b.Owner})
	wantsDefault, defaultTaken := b.Spec.Alibaba.Backends == v1.AlibabaDefaultGroup, lb.tags[tagDefaultGroup] != ""
	switch {
	case len(others) == 0, defaultTaken && lb.tenant.isOf(b.placement.stored):
	case wantsDefault:
		return model.FieldErrorf("spec.alibaba.backends", "Default needs an address to itself, and %s is on this one; use ServerGroup",
			others[0].Base())
	case defaultTaken && len(b.placement.groups) == 0:
		return model.AddressErrorf("%s has alibaba.backends: Default, which needs %s to itself", others[0].Base(), lb.address)
	}
	return nil
}
