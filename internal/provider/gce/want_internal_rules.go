package gce

import (
	"fmt"
	"slices"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/netrange"
)

// The limits of internal rules.
const (
	portsPerInternalRule = 5
	rulesPerSharedIP     = 10
)

// layOutOneRule lays out an internal address that takes a single rule. For IPv6 that has all ports, so that adding one needs no other.
func (b *builder) layOutOneRule(kept []*forwardingRule) (ruleLayout, error) {
	declared, ip := b.Spec.AllPorts(), b.frontend.ip.Known
	advice := "; that needs an IPv4 address with the purpose " + sharedPurpose
	joins := b.Spec.SharedAddress != "" && b.live.record().Share == ""
	switch {
	case !joins && len(kept) > 0 && len(declared.Minus(portsOf(kept))) == 0:
		return ruleLayout{kept: kept}, nil // there may be several, if a shared address was deleted under them
	case len(declared.ByProtocol()) > 1:
		return ruleLayout{}, fmt.Errorf("%s takes only one forwarding rule, and so cannot serve several protocols%s", ip, advice)
	case joins, len(b.othersRules()) > 0, len(kept) == 0 && len(b.arriving[ip]) > 0:
		return ruleLayout{}, fmt.Errorf("%s takes only one forwarding rule, and so cannot be shared%s", ip, advice)
	case len(declared) == 0:
		return ruleLayout{}, nil
	case b.Owner.IPv6 || countPorts(declared) > portsPerInternalRule:
		return ruleLayout{added: allPortsOf(declared)}, nil
	}
	return ruleLayout{added: []netrange.PortSet{declared}}, nil
}

// layOutInternalRules adds rules of a few ports each while the address has room. Then it packs the ports into fewer
// rules. Only if those do not fit either, and the address is not shared, does a rule take all ports of its protocol.
func (b *builder) layOutInternalRules(kept []*forwardingRule) (ruleLayout, error) {
	declared := b.Spec.AllPorts()
	exact := b.Spec.SharedAddress != "" || len(b.othersRules()) > 0
	room := rulesPerSharedIP - len(b.othersRules()) - b.rulesOfEarlierSharers()
	if b.canBridge() {
		room-- // the last place is the bridge's
	}
	// A load balancer that starts to share gives up its rules of all ports, if that costs no traffic.
	narrow := lists.Filter(kept, func(rule *forwardingRule) bool { return !rule.ports[0].IsAll() })
	if len(narrow) < len(kept) && b.Spec.SharedAddress != "" {
		if l, fits := b.fill(narrow, room, false); fits && l.bridged {
			return l, nil
		}
	}
	if len(declared.Minus(portsOf(kept))) == 0 {
		return ruleLayout{kept: kept}, nil
	}
	full := lists.Filter(kept, func(rule *forwardingRule) bool {
		return countPorts(rule.ports.Common(declared)) >= portsPerInternalRule
	})
	// The oldest rule stays if it can, so that its backend service is probed throughout.
	oldest := kept[:min(len(kept), 1)]
	for _, staying := range [][]*forwardingRule{kept, append(lists.Without(oldest, full), full...), full} {
		if l, fits := b.fill(staying, room, !b.Placement.Shared && !exact); fits {
			return l, nil
		}
	}
	if exact {
		return ruleLayout{}, model.FieldErrorf("spec.ports",
			"they do not fit beside the others: a shared internal address takes %d forwarding rules, of up to %d ports each",
			rulesPerSharedIP, portsPerInternalRule)
	}
	wide := lists.Without(kept, narrow)
	return b.makeRoom(ruleLayout{kept: wide, added: allPortsOf(declared.Minus(portsOf(wide)))}, room), nil
}

// fill adds rules for the ports that some rules do not serve, and reports whether all of them fit. With
// mayTakeAll, a protocol that has many ports and no rule yet gets one rule for all.
func (b *builder) fill(kept []*forwardingRule, room int, mayTakeAll bool) (l ruleLayout, fits bool) {
	l.kept = kept
	for _, ports := range b.Spec.AllPorts().Minus(portsOf(kept)).ByProtocol() {
		switch n := countPorts(ports); {
		case mayTakeAll && n > portsPerInternalRule && !portsOf(b.rulesOnFrontend()).Overlaps(netrange.AllPorts(ports[0].Protocol)):
			l.added = append(l.added, allPortsOf(ports)...)
		case n > room*portsPerInternalRule:
			return l, false
		default:
			for few := range slices.Chunk(ports.Singles(), portsPerInternalRule) {
				l.added = append(l.added, netrange.NewPortSet(few...))
			}
		}
	}
	return b.makeRoom(l, room), len(l.kept)+len(l.added) <= room
}

// makeRoom says which rules have to go before the new ones come, and whether a bridge can carry their traffic.
func (b *builder) makeRoom(l ruleLayout, room int) ruleLayout {
	live := lists.Filter(b.rulesOnFrontend(), func(rule *forwardingRule) bool { return !rule.isBridge() })
	going := lists.Without(live, l.kept)
	l.bridged = b.canBridge() && portsOf(going).Overlaps(b.Spec.OpenPorts()...)
	if len(live)+len(l.added) > room {
		l.displaced = going
	}
	return l
}

// rulesOfEarlierSharers counts the rules that this plan adds to the address for other load balancers.
func (b *builder) rulesOfEarlierSharers() (n int) {
	for _, other := range b.builders {
		if ip := b.frontend.ip; !other.MembersOnly && other.frontend.ip == ip && (ip.Known != "" || other.title() == b.title()) {
			n += max(len(other.layout.added)-len(other.layout.displaced), 0)
		}
	}
	return n
}

func allPortsOf(ports netrange.PortSet) []netrange.PortSet {
	return lists.Map(ports.ByProtocol(), func(some netrange.PortSet) netrange.PortSet {
		return netrange.PortSet{netrange.AllPorts(some[0].Protocol)}
	})
}
