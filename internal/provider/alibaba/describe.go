package alibaba

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/netrange"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/provider/backends"
	"github.com/ballast/ballast/internal/ptr"
)

// Describe implements provider.Snapshot.
func (s *snapshot) Describe(intents []model.Intent) []provider.Desired {
	results := make([]provider.Desired, len(intents))
	used := maps.Clone(ptr.Value(s.quotas).used)
	for i, intent := range intents {
		if intent.Err == nil {
			results[i] = s.newBuilder(intent, intents).describe(used)
		}
	}
	return results
}

// describe returns what one load balancer wants. It adds the load balancer's needs to used, the use of the quotas so far.
func (b *builder) describe(used map[usage]int) provider.Desired {
	switch {
	case !b.snapshot.observed.focus.includes(b.snapshot.names.ID(b.Owner)):
		return provider.Desired{Err: provider.ErrOutOfFocus}
	case b.Deletes():
		return b.desiredDeletion()
	case b.MembersOnly:
		return b.desiredMembersOnly()
	}
	if err := b.choose(); err != nil {
		return provider.Desired{Err: err}
	}
	if err := b.claimQuotas(used); err != nil {
		return provider.Desired{Err: err}
	}
	return b.desired()
}

func (s *snapshot) newBuilder(intent model.Intent, intents []model.Intent) *builder {
	return &builder{snapshot: s, p: s.p, Intent: intent, intents: intents, live: s.ownedBy(intent.Owner), stem: s.names.Stem(intent.Owner)}
}

// builder works out the resources that one load balancer wants. live is what this load
// balancer has now, and the rest of the live cloud is in snapshot.
type builder struct {
	snapshot *snapshot
	p        *Provider
	model.Intent
	// intents is all intents of the plan.
	intents []model.Intent
	live    *owned
	stem    string

	// placement is the load balancer that the parts are to be on, with the parts that are on it already.
	placement *placement
	// balancer is what that load balancer is to be. It is nil if it is the user's.
	balancer *balancer
	backends []vm
	// notRunning names the declared VMs that cannot join for that reason.
	notRunning []string
	// whitelist is nil if everyone may connect. listeners are in the order of the ports.
	whitelist *acl
	listeners []*listener

	lineup   *backends.Lineup
	gaps     []provider.Gap
	warnings model.Warnings
}

// choose makes the decisions that can fail.
func (b *builder) choose() error {
	if err := b.choosePlacement(); err != nil {
		return err
	}
	b.balancer = b.wantBalancer(b.placement.balancer)
	if err := cmp.Or(b.checkLeaving(b.placement), b.checkSharers()); err != nil {
		return err
	}
	for _, step := range []func() error{
		b.checkPortsFree, b.checkForeignLists, b.chooseBackends, b.checkAdoptable, b.chooseListeners, b.checkRoomForTags,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// checkForeignLists reports foreign access control lists on our listeners, under
// the firewall lifecycles that leave them in place. No lifecycle takes a blacklist off.
func (b *builder) checkForeignLists() error {
	for _, l := range lists.Filter(b.placement.listeners, (*listener).hasForeignList) {
		finding := fmt.Sprintf("%s has the %s, which is not ours, and stays since firewallLifecycle is %s", l.key(), l.access, b.p.firewalls)
		switch {
		case l.hasBlockList && len(b.Spec.SourceRanges) > 0 && model.Writes(b.p.firewalls) && slices.ContainsFunc(b.Spec.Ports, l.takes):
			return fmt.Errorf("%s has the %s, which is not ours, and a listener cannot have a whitelist beside it; "+
				"leave the blocked addresses out of sourceRanges, and take the blacklist off", l.key(), l.access)
		case b.p.firewalls == v1.LifecycleValidate:
			return errors.New(finding)
		case b.p.firewalls == v1.LifecycleWarn, b.p.firewalls == v1.LifecycleIgnore && len(b.Spec.SourceRanges) > 0:
			b.warnings.Addf("%s", finding)
		}
	}
	return nil
}

// desired lists the wanted resources. Their Needs give this order: load balancer, groups and whitelist, listeners.
func (b *builder) desired() provider.Desired {
	address := provider.Value{Known: b.placement.balancer.address}
	if address.Known == "" {
		address.Of = b.balancer.key()
	}
	desired := provider.Desired{Addresses: []provider.Value{address}}
	if b.balancer != nil {
		r := b.balancer.resource()
		if !r.Shared && len(b.snapshot.Serving(b.Owner).Abandons(address)) > 0 {
			r.Reason = "the load balancer moves to another address"
			r.Impact = model.NewAddress
		}
		desired.Resources = append(desired.Resources, r)
	}
	if b.whitelist != nil {
		r := provider.Resource{Key: b.whitelist.key(), Body: b.whitelist, Firewall: true, Needs: b.whitelistNeeds()}
		desired.Resources = append(desired.Resources, r)
	}
	var groups []*group
	for _, l := range b.listeners {
		l.group.removalWait = b.removalWait(l.group, b.listeners)
		if !slices.ContainsFunc(desired.Resources, func(r provider.Resource) bool { return r.Key == l.group.key() }) {
			groups = append(groups, l.group)
			desired.Resources = append(desired.Resources, provider.Resource{Key: l.group.key(), Body: l.group, Needs: b.placement.needs()})
		}
		desired.Resources = append(desired.Resources, b.listenerResource(l))
	}
	b.waitTogether(groups)
	b.warnOfUndrained()
	desired.BeforeHandover = b.handoverWait(b.listeners)
	desired.CheckChange = b.checkChange(b.listeners)
	desired.Lineup = b.lineup
	desired.Gaps = b.gaps
	desired.Warnings = b.warnings
	return desired
}

// whitelistNeeds delays a new list until its owner has a part on our load balancer. If a run were
// killed with only the list made, the next run would think that the rest had been deleted by hand.
func (b *builder) whitelistNeeds() []model.Key {
	needs := b.placement.needs()
	if b.balancer != nil && b.isGuest() && len(b.placement.groups) == 0 {
		needs = append(needs, b.listeners[0].group.key())
	}
	return needs
}

func (b *builder) listenerResource(l *listener) provider.Resource {
	r := provider.Resource{Key: l.key(), Body: l, Needs: l.needs(), Claims: l.claims()}
	if l.changesGroup {
		b.gaps = append(b.gaps, provider.Gap{Ports: []netrange.Ports{l.ports()}, Why: whyGroupChangeInterrupts})
	}
	if l.replaces != nil {
		r.Reason = "neither backendServerPort nor the kind of scheduler can be changed, so the listener is replaced"
		if l.open() && l.replaces.open() {
			r.Impact = model.Interrupt
			b.gaps = append(b.gaps, provider.Gap{Ports: []netrange.Ports{l.ports()}, Why: r.Reason})
		}
	}
	return r
}

func (b *builder) mark() mark { return b.markOf(b.Owner) }
