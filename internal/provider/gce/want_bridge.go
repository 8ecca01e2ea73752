package gce

import (
	"context"
	"slices"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/netrange"
	"github.com/ballast/ballast/internal/provider"
)

// A rule's ports cannot change, and two rules cannot have one port. The exception is a rule with the protocol L3_DEFAULT, which gets
// what no other rule on its IP matches. As a temporary bridge, it carries an internal load balancer's traffic while rules are replaced.
const (
	// bridgeSuffix sorts after the suffixes of the lasting services, which stand for the load balancer.
	bridgeSuffix = "-transit"
	// The protocols of the bridge's rule and of its backend service.
	bridgeProtocol = "L3_DEFAULT"
	anyProtocol    = "UNSPECIFIED"
)

func (r *forwardingRule) isBridge() bool { return r.protocol() == bridgeProtocol }

// canBridge reports whether the load balancer has its address to itself, with room for a bridge, and can close all other ports for a while.
func (b *builder) canBridge() bool {
	lasting := lists.Filter(b.rulesOnFrontend(), func(rule *forwardingRule) bool { return !rule.isBridge() })
	alone := len(b.othersRules())+len(b.arriving[b.frontend.ip.Known]) == 0
	hasRoom := len(b.rulesOnFrontend()) > 0 && len(lasting) < rulesPerSharedIP
	return alone && hasRoom && b.editsFirewalls() && len(b.bridgeDenies()) <= maxFirewallPorts
}

// bridgeDenies returns what the bridge would carry and the spec does not open. The protocol 47 is GRE.
func (b *builder) bridgeDenies() netrange.PortSet {
	portless := lists.Map([]string{"ICMP", "SCTP", "ESP", "AH", "47"}, netrange.AllPorts)
	return union(everyPort(), portless).Minus(b.Spec.OpenPorts())
}

// wantBridge sets the bridge's rule and adds its backend service, if the layout of the rules needs them.
func (b *builder) wantBridge(parts *desiredParts) {
	if !b.layout.bridged {
		return
	}
	service := b.wantService(parts, b.stem+bridgeSuffix, anyProtocol)
	parts.bridge = b.wantRule(service.name, netrange.PortSet{netrange.AllPorts(bridgeProtocol)})
	parts.bridge.ip, parts.bridge.target = parts.ip, service.link()
	parts.bridge.switchWait = b.lineup.Wait(b.handover(service.ownProbe(parts.check), b.live.currentMembers()))
}

// readyEdits returns, for a bridge, an edit that writes nothing and waits. The cloud probes
// a service only once it has a rule, and until then the service sends to unhealthy members too.
func (r *forwardingRule) readyEdits() []provider.Edit {
	if !r.isBridge() || r.switchWait == nil {
		return nil
	}
	return []provider.Edit{{
		Name: "ready", Reason: "takes traffic once its backends are healthy", Wait: r.switchWait,
		Write: provider.Do(func(context.Context) error { return nil }),
	}}
}

// bridgeResources returns the bridge's rule and its firewall. needs is what any rule needs.
func (b *builder) bridgeResources(parts *desiredParts, needs []model.Key) []provider.Resource {
	f := b.wantDeny(bridgeSuffix, parts.ip, b.bridgeDenies(), b.everyone())
	f.interim.destinations = nil
	guard := f.resource(f)
	if b.live.firewall(f.name) != nil {
		guard.Needs = keysOf(parts.denies()) // it opens ports of a live bridge, which the source ranges have to cover first
	}
	guard.Temporary = true
	guard.Reason = "closes the ports that the transit rule would open"
	r := parts.bridge.resource(parts.bridge, append(slices.Clone(needs), parts.bridge.target.key(), guard.Key)...)
	r.Temporary = true
	r.Reason = "carries the traffic while other rules are replaced"
	return []provider.Resource{guard, r}
}
