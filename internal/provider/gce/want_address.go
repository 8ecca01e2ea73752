package gce

import (
	"cmp"
	"slices"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/provider/naming"
)

// title returns what to store with an address of ours. The engine gives none while it only refines a snapshot.
func (b *builder) title() model.Title { return cmp.Or(b.Placement.Title, model.Title{Owner: b.Owner}) }

// wantAddress decides whether a static address of ours holds the IP, and tells
// the rules where their IP comes from.
func (b *builder) wantAddress(parts *desiredParts) {
	ip := b.frontend.ip.Known
	static := b.snapshot.addressByIP[ip]
	if ip == "" {
		static = nil
	}
	oneRuleHolds := b.ephemeral() && len(parts.rules) == 1 && !slices.ContainsFunc(b.othersRules(), b.staysOnIP)
	parts.ip = b.frontend.ip
	switch {
	case static != nil && !static.ours:
		// The user's static address holds the IP.
	case static == nil && oneRuleHolds && len(b.live.rules) == 0 && (b.builtAs == v1.GCETargetPool || !b.needsDeny(parts)):
		// The rule gets an ephemeral IP, and the firewalls come after it. With a deny that is
		// safe only for a target pool, which can stay empty until then.
		parts.ip = provider.Value{Of: parts.rules[0].key()}
		return
	case static == nil && oneRuleHolds && b.rulesStay(parts.rules) && len(parts.trials) == 0:
	default:
		parts.address = b.titledAddress(b.frontend, b.title())
		parts.address.temporary = oneRuleHolds
		if !oneRuleHolds && b.ephemeral() {
			b.warnings.Addf("the address stays reserved although its policy is Ephemeral, because several forwarding rules share it")
		}
		if ip == "" {
			parts.ip = provider.Value{Of: parts.address.key()}
		}
	}
	for _, rule := range parts.rules {
		rule.ip = parts.ip
	}
	for _, rule := range lists.Filter(b.othersRules(), func(rule *forwardingRule) bool { return !rule.ours }) {
		b.warnings.Addf("%s uses the same address, and this load balancer's firewalls may block its traffic", rule.nameWithOwner())
	}
}

func (b *builder) ephemeral() bool {
	return b.Spec.GCE.AddressPolicy == v1.GCEEphemeral && b.frontend.canBeEphemeral() && !b.title().Standalone()
}

// titledAddress returns the address of ours that is to hold a frontend's IP. It is the same whichever load balancer asks.
func (b *batch) titledAddress(f frontend, title model.Title) *address {
	a := &address{ip: f.ip.Known, placement: f.placement, tags: b.addressTags(f.ip.Known, title)}
	own := b.snapshot.ownedBy(title.Owner)
	record := own.record()
	if holder := b.builders[title.Owner]; holder != nil {
		record = holder.Record
	}
	if live := b.snapshot.addressByIP[a.ip]; a.ip != "" && live != nil {
		a.object = live.object
		a.selfLink = ""
	} else {
		m := b.p.marks.mark(title.Owner, title.Manager)
		if !title.Standalone() {
			m.Manager, m.Adopted = record.Manager, cmp.Or(own.adoption, own.origin)
		}
		ours := lists.Filter(b.snapshot.addresses, func(other *address) bool { return other.ours })
		a.object = b.p.wantedObject(kindAddress, naming.Free(b.p.addressName(title.Owner, f.globalIP), keysOf(ours)), m)
	}
	a.entitle(title)
	a.storedTitle = b.p.marks.StoredTitle(title, a.mark.stored())
	if !a.shared {
		a.record = record
	}
	return a
}

// addressName returns the name of an owner's first address.
func (p *Provider) addressName(owner model.Owner, global bool) string {
	name := p.marks.Stem(owner)
	if global {
		name += proxySuffix
	}
	if owner.Kind == model.ShareKind {
		name += sharedSuffix
	}
	return name
}

// keptAddress returns the address that is to outlast a deleted load balancer under another title, if there is one.
func (b *batch) keptAddress(intent model.Intent) []provider.Resource {
	if intent.Placement.IP == "" {
		return nil
	}
	f := frontend{ip: provider.Value{Known: intent.Placement.IP}}
	if static := b.snapshot.addressByIP[f.ip.Known]; static != nil {
		f.placement = static.placement
	} else {
		f.placement = b.snapshot.rulesByIP[f.ip.Known][0].placement
	}
	r := b.titledAddress(f, intent.Placement.Title).titledResource()
	r.Reason = "makes the current IP static, so that it outlasts the load balancer"
	return []provider.Resource{r}
}

// scopedName returns the name for a kind that a load balancer has only one of, such as its check.
func (b *builder) scopedName() string {
	if b.proxied() {
		return b.stem + proxySuffix
	}
	return b.stem
}

func (b *builder) addressResource(a *address) provider.Resource {
	r := a.titledResource()
	r.Temporary = a.temporary
	switch {
	case a.ip == "" && b.abandonedIP() != "" && len(b.live.frontends()) > 0:
		r.Reason, r.Impact = "the load balancer leaves "+b.abandonedIP(), model.NewAddress
		if why := b.whyUnusable(b.live.frontends()[0].placement); why != "" {
			r.Reason = b.abandonedIP() + " " + why + ", which an IP cannot change"
		}
	case a.temporary:
		r.Reason = "holds the IP while forwarding rules change"
	case a.ip != "" && len(b.snapshot.rulesByIP[a.ip]) > 0:
		r.Reason = "makes the current IP static"
	}
	return r
}

// rulesStay reports whether no rule is created, and none on our IP is deleted.
func (b *builder) rulesStay(wanted []*forwardingRule) bool {
	return slices.EqualFunc(b.rulesOnFrontend(), wanted, (*forwardingRule).canBecome)
}

func (b *builder) rulesOnFrontend() []*forwardingRule {
	return lists.Filter(b.live.rules, func(rule *forwardingRule) bool { return rule.ip == b.frontend.ip })
}

// othersRules lists the rules on the IP that are not this load balancer's.
func (b *builder) othersRules() []*forwardingRule {
	if b.frontend.ip.Known == "" {
		return nil
	}
	return lists.Without(b.snapshot.rulesByIP[b.frontend.ip.Known], b.live.rules)
}
