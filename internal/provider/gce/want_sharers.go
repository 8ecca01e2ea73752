package gce

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/netrange"
	"github.com/ballast/ballast/internal/provider"
)

// Load balancers on one address keep their rules and their firewalls to their own ports.

func (b *batch) noteArrival(arrival *builder) {
	if ip := arrival.frontend.ip.Known; ip != "" {
		b.arriving[ip] = append(b.arriving[ip], arrival)
	}
}

// othersPorts returns the ports of an IP that others have rules for, or declare in this plan.
func (b *builder) othersPorts(ip string) netrange.PortSet {
	ports := portsOf(lists.Without(b.snapshot.rulesByIP[ip], b.live.rules))
	for _, other := range lists.Without(b.arriving[ip], []*builder{b}) {
		ports = union(ports, other.Spec.AllPorts())
	}
	return ports
}

// staysOnIP reports whether another load balancer's rule is still there once the plan is applied.
func (b *builder) staysOnIP(rule *forwardingRule) bool {
	owner := rule.mark.owner()
	if other := b.builders[owner]; rule.ours && other != nil {
		return other.MembersOnly || other.frontend.ip == rule.ip
	}
	return !rule.ours || !b.changes(owner) && !b.Placement.Alone
}

// checkLeavers puts off a plan that has a temporary address to delete, while a former sharer leaves the IP in another plan.
func (b *builder) checkLeavers(a *address) error {
	leaving := lists.Find(b.othersRules(), func(rule *forwardingRule) bool { return !b.changes(rule.mark.owner()) })
	if a == nil || !a.temporary || leaving == nil {
		return nil
	}
	return provider.NeedsOthersApplied(fmt.Errorf("%s has not left %s yet; apply both together", leaving.mark.owner().Base(), a.ip))
}

// ips lists the existing IPs that the load balancer is on, or is to be on.
func (b *builder) ips() []string {
	ips := []string{b.frontend.ip.Known}
	for _, rule := range b.live.rules {
		ips = append(ips, rule.ip.Known)
	}
	return lists.NonEmpty(lists.Set(ips))
}

// hasCompany reports whether another load balancer of ours or of upstream's is on one of those IPs, or is about to be.
func (b *builder) hasCompany() bool {
	counts := func(rule *forwardingRule) bool {
		return !rule.belongsTo(b.Owner) && (rule.ours || !rule.upstreamService().IsZero())
	}
	return slices.ContainsFunc(b.ips(), func(ip string) bool {
		return slices.ContainsFunc(b.snapshot.rulesByIP[ip], counts) || len(lists.Without(b.arriving[ip], []*builder{b})) > 0
	})
}

// keepsToOwnPorts reports whether the denies cover only the ports of the load balancer's rules, and not the whole address.
// Once they do, that stays so, and does not change as others come and go.
func (b *builder) keepsToOwnPorts() bool {
	deny := cmp.Or(b.live.firewall(b.stem+denySuffix), b.snapshot.foreign.firewall(b.stem+denySuffix))
	switch {
	case b.Spec.SharedAddress != "", b.hasCompany():
		return true
	case deny == nil:
		return b.Placement.Shared
	case len(deny.denied) > 0 && !slices.Contains(deny.denied, netrange.AllPorts(netrange.AnyProtocol)):
		return true
	}
	return b.Placement.Shared && b.editsFirewalls()
}

// checkSharers refuses new ports that another load balancer's firewalls or bridge cover. It
// returns the firewalls that cover them now, and that this plan changes.
func (b *builder) checkSharers() (blockers []model.Key, err error) {
	ip := b.frontend.ip.Known
	added := b.Spec.AllPorts().Minus(portsOf(b.rulesOnFrontend()))
	if len(added) == 0 {
		return nil, nil
	}
	for _, other := range b.arriving[ip] {
		if other != b && other.layout.bridged {
			return nil, provider.NeedsOthersApplied(fmt.Errorf("%s is replacing its rules on %s; apply again once that is done", other.Owner, ip))
		}
	}
	for _, f := range b.snapshot.guardsByIP[ip] {
		owner := f.mark.owner()
		switch other := b.builders[owner]; {
		case owner == b.Owner, f.adopted, !f.denied.Overlaps(added...):
		case portsOf(b.snapshot.ownedBy(owner).rules).Overlaps(added...): // the engine says whose the port is
		case other != nil && !other.MembersOnly, b.changes(owner) && other == nil:
			blockers = append(blockers, f.key())
		default:
			return nil, provider.NeedsOthersApplied(fmt.Errorf(
				"%s of %s still denies %s at %s; apply that load balancer first, or both together", f.key(), owner, netrange.ListPorts(added), ip))
		}
	}
	return blockers, nil
}

// retireFirewalls has a load balancer that changes its address start new firewalls for its clients, if one
// set for both addresses would cover another's ports. The old ones guard the old address until its rules are gone.
func (b *builder) retireFirewalls(parts *desiredParts) {
	ports := portsOf(slices.Concat(parts.rules, b.live.rules))
	clashes := slices.ContainsFunc(b.ips(), func(ip string) bool { return b.othersPorts(ip).Overlaps(ports...) })
	old := lists.Filter(b.live.firewalls, func(f *firewall) bool {
		return f.effective && f.isForClients(b.stem) && !slices.Contains(f.destinations, parts.ip)
	})
	if moves := len(b.rulesOnFrontend()) < len(b.live.rules); moves && clashes || b.hasTwins() {
		view := *b.live
		view.firewalls, view.retired = lists.Without(view.firewalls, old), old
		b.live = &view
	}
}

func (f *firewall) isForClients(stem string) bool {
	return slices.ContainsFunc(clientSuffixes(), func(suffix string) bool { return strings.HasPrefix(f.name, stem+suffix) })
}

func clientSuffixes() []string { return []string{allowSuffix, denySuffix, closedSuffix} }

// hasTwins reports whether the load balancer has two firewalls for one job, as a killed move leaves them.
func (b *builder) hasTwins() bool {
	return slices.ContainsFunc(clientSuffixes(), func(suffix string) bool {
		return len(lists.Filter(b.live.firewalls, func(f *firewall) bool { return f.effective && strings.HasPrefix(f.name, b.stem+suffix) })) > 1
	})
}

// retiredResources returns the retired allow, which covers new members for as long as it lasts.
func (b *builder) retiredResources() []provider.Resource {
	var resources []provider.Resource
	for _, live := range b.live.retired {
		if f := b.retargeted(live); f != nil && len(b.vms.uncovered(b.members, live.tags)) > 0 {
			f.tags, f.interim.tags = f.widened(live.firewallSettings).tags, false
			r := f.resource(f)
			r.Temporary = true
			resources = append(resources, r)
		}
	}
	return resources
}
