package aws

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/netrange"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/provider/backends"
	"github.com/ballast/ballast/internal/ptr"
)

// checkAdoptable checks an NLB whose adoption is not recorded yet.
func (b *builder) checkAdoptable() error {
	lb := b.live.current()
	if !lb.isUpstreams() || lb.tags[tagMark] != "" {
		return nil
	}
	existing := lists.Map(backends.Staying(membersOf(b.live.targetGroups)), func(m backends.Member) *vm { return b.snapshot.vms.byID[m.ID] })
	existing = lists.Filter(existing, func(v *vm) bool { return v != nil && v.state != backends.Gone })
	if err := provider.CheckSharesBackend(existing, b.backends); err != nil {
		return err
	}
	if lb.attributes.isOn(deletionProtection) && !b.Record.Protect {
		return errors.New("the load balancer to adopt has deletion protection, which this would turn off; adopt it with protect on")
	}
	if why := b.whyUnrestricted(lb); why != "" {
		return fmt.Errorf("its source ranges cannot be enforced, since %s; change that, or adopt it without them "+
			"and then add them, which moves it to a new load balancer", why)
	}
	return nil
}

// canRestrict reports whether the members' rules can hold the source ranges of an NLB that has no security group.
func (b *builder) canRestrict(lb *balancer) bool {
	why := b.whyUnrestricted(lb)
	if why != "" {
		b.warnings.Addf("its source ranges need a new load balancer, since %s", why)
	}
	return lb.isBare() && why == ""
}

// whyUnrestricted says what would let undeclared clients through a bare NLB, or returns "".
func (b *builder) whyUnrestricted(lb *balancer) string {
	if !lb.isBare() || len(b.Spec.SourceRanges) == 0 {
		return ""
	}
	start := lb.key.Name + " has no security group, and "
	var ports []netrange.Ports
	for _, port := range frontPorts(b.Spec.Ports) {
		ports = append(ports, carried(port.protocol, port.target)...)
		live := ptr.Value(lb.listenerOn(port.number)).group
		if port.protocol == tcp && !ptr.Value(cmp.Or(b.Spec.AWS.PreserveClientIP, new(live == nil || live.showsClients()))) {
			return start + "client IP preservation is off"
		}
	}
	for _, r := range b.snapshot.clientRules(lb, b.backends, netrange.NewPortSet(ports...)) {
		if r.balancerName() != lb.key.Name && !netrange.AllWithin([]string{r.cidr}, b.Spec.SourceRanges) {
			return start + fmt.Sprintf("its members admit %s by a rule that is not its own", r)
		}
	}
	return ""
}

// keepAdoptedSettings leaves an adopted NLB those of its settings that the spec does not state.
func (b *builder) keepAdoptedSettings() {
	if b.kept.isUpstreams() && b.Spec.AWS.CrossZone == nil {
		b.balancer.attributes[crossZone] = b.kept.attributes[crossZone]
	}
}

// keepAdoptedGroup is keepAdoptedSettings for a target group. live may be nil.
func (b *builder) keepAdoptedGroup(g, live *targetGroup) {
	if live == nil || !b.kept.isUpstreams() || live.hasOurName() {
		return
	}
	for key, option := range map[string]*bool{preserveClientIP: b.Spec.AWS.PreserveClientIP, proxyProtocol: b.Spec.AWS.ProxyProtocol} {
		if option == nil && g.attributes[key] != "" {
			g.attributes[key] = cmp.Or(live.attributes[key], g.attributes[key])
		}
	}
	declared := ptr.Value(b.Spec.HealthCheck)
	g.check.healthy = cmp.Or(declared.HealthyThreshold, live.check.healthy)
	g.check.unhealthy = cmp.Or(declared.UnhealthyThreshold, live.check.unhealthy)
	g.check.interval = cmp.Or(seconds(declared.Interval.Duration), max(live.check.interval, seconds(declared.Timeout.Duration)))
	g.check.timeout = min(cmp.Or(seconds(declared.Timeout.Duration), live.check.timeout), g.check.interval)
}

// keepRulePerPort gives upstream's security group a rule for each port, as upstream does, if there is room for that.
func (b *builder) keepRulePerPort(g *securityGroup) {
	var singles []rule
	for _, r := range g.rules {
		singles = append(singles, rulesFor(r.ports().Singles(), []string{r.cidr})...)
	}
	if b.kept.isUpstreams() && len(singles) <= maxRules {
		g.rules = singles
	}
}

func (g *targetGroup) hasOurName() bool {
	_, ours := g.p.names.IDIn(g.key.Name)
	return ours
}
