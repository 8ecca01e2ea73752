package aws

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/netrange"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/provider/backends"
	"github.com/ballast/ballast/internal/ptr"
)

// Serving implements provider.Snapshot.
func (s *snapshot) Serving(owner model.Owner) provider.Serving {
	own := s.ownedBy(owner)
	serving := provider.Serving{Members: membersOf(own.groupsInUse()), Err: s.readError(owner)}
	current := own.current()
	if current == nil {
		// Target groups are made after their NLB, and are deleted before it.
		serving.AddressLost = len(own.targetGroups) > 0
		// A security group that Ballast may not delete also outlasts a normal destroy.
		if len(own.securityGroups) > 0 && (serving.AddressLost || model.Writes(s.p.firewalls)) {
			serving.Unfinished = !serving.AddressLost
			serving.Sources = restrictedTo(own.securityGroups[0].rules)
			serving.Internal = strings.HasPrefix(own.securityGroups[0].key.Name, longName(s.names.Stem(owner), internalVariant))
		}
		if serving.AddressLost && len(own.elasticIPs) > 0 {
			serving.Addresses = lists.Map(own.elasticIPs, func(a *elasticIP) string { return a.ip })
			serving.AddressLost, serving.Reserved = false, true
		}
		return serving
	}
	for _, lb := range own.balancers {
		if lb.state != elbtypes.LoadBalancerStateEnumFailed && (lb == current || len(lb.listeners) > 0) {
			serving.Addresses = append(serving.Addresses, lb.endpoint().Addresses...)
		}
	}
	serving.Internal = current.internal
	serving.Unfinished = current.state != elbtypes.LoadBalancerStateEnumActive
	serving.Probe = s.p.probe(current.servingGroups())
	if g := s.guardOf(current); g != nil {
		serving.Sources = restrictedTo(g.rules)
		serving.Guarded = g.mark.record.Restricted && !slices.ContainsFunc(g.rules, rule.isRange)
	} else {
		_, serving.Sources = s.restrictedBehind(current)
	}
	return serving
}

// Network implements provider.Snapshot.
func (s *snapshot) Network() []string {
	return lists.Map(s.subnets, func(n *subnet) string { return n.cidr.String() })
}

// readError says why an owner's parts are not known, if they are not.
func (s *snapshot) readError(owner model.Owner) error {
	if id := s.names.ID(owner); s.observed.includes(id) || s.owned[owner] == nil {
		return s.observed.failed[id]
	}
	return provider.ErrOutOfFocus
}

// guardOf returns the security group that holds an NLB's source ranges, even if it has been taken off. It returns nil if there is none.
func (s *snapshot) guardOf(lb *balancer) *securityGroup {
	attached := lists.Find(lb.securityGroups, func(g *securityGroup) bool { return g.mark.ours && g.mark.id == lb.mark.id })
	return cmp.Or(s.securityGroupNamed(longName(s.p.names.Stem(lb.mark.owner), lb.variant())), attached)
}

// membersOf lists each VM of some groups once, whatever its ports. It is draining if it is so in all.
func membersOf(groups []*targetGroup) []backends.Member {
	byID := map[string]backends.Member{}
	for _, g := range groups {
		for _, m := range g.members {
			if seen, ok := byID[m.ID]; !ok || seen.Draining {
				m.Port = 0
				byID[m.ID] = m
			}
		}
	}
	return sortMembers(slices.Collect(maps.Values(byID)))
}

func sortMembers(members []backends.Member) []backends.Member {
	slices.SortFunc(members, func(a, b backends.Member) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Port, b.Port))
	})
	return members
}

// Inspect implements provider.Inspector.
func (s *snapshot) Inspect(owner model.Owner) provider.Inspection {
	inspection := provider.Inspection{Blocked: map[string]string{}}
	own := s.ownedBy(owner)
	for _, lb := range own.balancers {
		if restricted, _ := s.restrictedBehind(lb); !lb.internal {
			inspection.Public = append(inspection.Public, lb.admitted(func(r rule) bool { return r.cidr == everyone }).Minus(restricted)...)
		}
		if lb.state != elbtypes.LoadBalancerStateEnumActive {
			inspection.Problems = append(inspection.Problems, lb.describeState())
		}
	}
	for _, g := range own.current().servingGroups() {
		for _, m := range g.members {
			if cause := s.whyUnreached(own.current(), m, cmp.Or(g.check.port, m.Port)); cause != "" {
				inspection.Blocked[m.Name] = cause
			}
		}
	}
	return inspection
}

// whyUnreached says what keeps an NLB's probes from a member's port, or returns "".
func (s *snapshot) whyUnreached(lb *balancer, m backends.Member, port int32) string {
	v := s.vms.byID[m.ID]
	if v == nil {
		return ""
	}
	if lb.zoneNamed(v.zone) == nil {
		return "the load balancer has no subnet in " + v.zone
	}
	admits := func(r rule) bool {
		inRange := func(z zone) bool {
			return ptr.Value(s.subnetByID(z.subnet)).cidr.Overlaps(netrange.Parse(r.cidr))
		}
		return r.ports().Overlaps(netrange.OnePort(tcp, int(port))) &&
			(r.prefixList != "" || slices.Contains(lb.securityGroupIDs, r.group) || slices.ContainsFunc(lb.zones, inRange))
	}
	for _, id := range v.securityGroups {
		if g := s.securityGroupByID(id); g == nil || slices.ContainsFunc(g.rules, admits) {
			return ""
		}
	}
	return "no rule of " + strings.Join(v.securityGroups, " or ") + " admits the health probes"
}
