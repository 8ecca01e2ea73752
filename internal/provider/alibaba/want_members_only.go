package alibaba

import (
	"cmp"
	"slices"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
)

// desiredMembersOnly returns the live groups, with only the members changed, and the listeners that have to drain those that leave.
func (b *builder) desiredMembersOnly() provider.Desired {
	if len(b.live.placements) == 0 {
		return provider.Desired{Err: provider.ErrNothingToFollow}
	}
	b.placement = b.live.placements[0]
	ports := b.Spec.Ports
	b.Spec = &model.Spec{Nodes: b.Spec.Nodes, LoadBalancerSpec: v1.LoadBalancerSpec{Backends: b.Spec.Backends, Alibaba: b.Spec.Alibaba}}
	if err := cmp.Or(b.placement.balancer.readErr, b.chooseBackends()); err != nil {
		return provider.Desired{Err: err}
	}
	desired := provider.Desired{Lineup: b.lineup}
	var groups []*group
	for _, live := range lists.Filter(b.placement.groups, func(g *group) bool { return len(g.users()) > 0 }) {
		target, known := live.targetPort(ports)
		if !known {
			b.warnings.Addf("%s is empty, and no Nodes can be added to it until its node port is known", live.key())
			continue
		}
		g := new(*live)
		g.members = b.membersAt(target, live, slices.ContainsFunc(live.users(), func(l *listener) bool { return l.check.protocol == udp }))
		g.removalWait = b.removalWait(live, live.users())
		groups = append(groups, g)
		if len(without(live.members, g.members)) > 0 {
			g.longerDrains = b.longerDrains(live)
		}
		desired.Resources = append(desired.Resources, provider.Resource{Key: g.key(), Body: g})
		for _, l := range g.longerDrains {
			desired.Resources = append(desired.Resources, provider.Resource{Key: l.key(), Body: l, Needs: []model.Key{g.key()}})
		}
	}
	b.waitTogether(groups)
	desired.Warnings = b.warnings
	return desired
}

// targetPort returns the port of a live group's members. A group can be empty, since the cloud
// removes deleted VMs from it. The port then comes from the declared ports.
func (g *group) targetPort(declared []v1.Port) (port int32, known bool) {
	i := slices.IndexFunc(declared, g.users()[0].takes)
	switch {
	case g.isDefault:
		return 0, true
	case i >= 0 && (len(g.members) == 0 || slices.ContainsFunc(g.members, func(m member) bool { return m.port == declared[i].TargetPort })):
		return declared[i].TargetPort, true
	case len(g.members) > 0:
		return g.members[0].port, true
	}
	return 0, false
}
