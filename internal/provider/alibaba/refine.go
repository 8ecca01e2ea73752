package alibaba

import (
	"context"
	"slices"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/ptr"
)

// Refine implements provider.Refiner.
func (s *snapshot) Refine(ctx context.Context, intents []model.Intent) provider.Snapshot {
	intents = slices.Clone(intents)
	for i := range intents {
		intents[i].Record = s.ownedBy(intents[i].Owner).record() // a change of the record alone needs no further read
		intents[i].Placement.IP = s.likelyAddress(intents[i])
	}
	return s.confirmChanging(ctx, intents).withQuotas(ctx, intents).withIPv6Offer(ctx, intents).withNetwork(ctx, intents)
}

// withNetwork returns a view that knows the vSwitches' ranges, if only they can show that a deleted load balancer was internal.
func (s *snapshot) withNetwork(ctx context.Context, intents []model.Intent) *snapshot {
	isGone := func(intent model.Intent) bool {
		return intent.Spec != nil && intent.Published != "" && len(s.ownedBy(intent.Owner.Base()).placements) == 0
	}
	if !slices.ContainsFunc(intents, isGone) {
		return s
	}
	vswitches, _ := s.p.listVSwitches(ctx) // the engine allows for ranges that could not be read
	view := *s
	view.network = lists.Map(vswitches, func(v wireVSwitch) string { return v.CidrBlock })
	return &view
}

// Network implements provider.Snapshot.
func (s *snapshot) Network() []string { return s.network }

// likelyAddress returns the shared address that the engine is about to give a newcomer, or "".
func (s *snapshot) likelyAddress(intent model.Intent) string {
	if intent.Spec == nil || intent.Spec.SharedAddress == "" {
		return ""
	}
	return ptr.Value(lists.Find(s.balancers, func(lb *balancer) bool {
		return lb.title.Share == intent.Spec.SharedAddress && lb.title.Owner.Namespace == intent.Owner.Namespace && lb.ipv6 == intent.Owner.IPv6
	})).address
}

// confirmChanging returns a view in which no load balancer that is about to change is known from lists alone.
// A lagging list could otherwise have a group made twice, or leave a port open.
func (s *snapshot) confirmChanging(ctx context.Context, intents []model.Intent) *snapshot {
	doubted := map[string]bool{}
	for _, intent := range lists.Filter(intents, func(intent model.Intent) bool { return intent.Err == nil }) {
		b := s.newBuilder(intent, intents)
		if ids := b.unconfirmed(); len(ids) > 0 && (intent.Spec == nil || b.differs()) {
			for _, id := range ids {
				doubted[id] = true
			}
		}
	}
	if len(doubted) == 0 {
		return s
	}
	o := s.observed.clone()
	_ = forEach(ctx, lists.Filter(o.balancers, func(b wireBalancer) bool { return doubted[b.id()] }),
		func(ctx context.Context, b wireBalancer) error {
			o.noteReadErr(b.id(), s.p.readParts(ctx, o, b, lists.Map(s.observed.groups[b.id()], wireGroup.id)...))
			return nil // a failure affects only that load balancer
		})
	if !o.aclsDenied {
		err := s.p.readUnlistedACLs(ctx, o, nil)
		for id := range doubted {
			o.noteReadErr(id, err)
		}
	}
	return newSnapshot(s.p, o)
}

// unconfirmed returns the IDs of the load balancers that the owner uses or names, and whose listeners were only listed.
func (b *builder) unconfirmed() []string {
	balancers := lists.Map(b.live.placements, func(pl *placement) *balancer { return pl.balancer })
	if b.Spec != nil && b.Spec.Address != "" {
		balancers = append(balancers, b.snapshot.balancersCalled(b.Spec.Address)...)
	}
	if lb := b.placedOn(); lb != nil {
		balancers = append(balancers, lb)
	}
	balancers = lists.Filter(balancers, func(lb *balancer) bool { return lb.readErr == nil && !b.snapshot.observed.confirmed[lb.id] })
	return lists.Map(balancers, func(lb *balancer) string { return lb.id })
}

// differs reports whether the live parts are anything but what is wanted.
func (b *builder) differs() bool {
	desired := b.describe(nil)
	// A standalone load balancer is not among the parts.
	desired.Resources = slices.DeleteFunc(desired.Resources, func(r provider.Resource) bool { return r.Shared })
	return desired.Err != nil || len(desired.Resources) != len(b.live.parts) ||
		slices.ContainsFunc(desired.Resources, func(r provider.Resource) bool {
			i := slices.IndexFunc(b.live.parts, func(live provider.Resource) bool { return live.Key == r.Key })
			return i < 0 || len(r.Body.Update(b.live.parts[i].Body)) > 0
		})
}
