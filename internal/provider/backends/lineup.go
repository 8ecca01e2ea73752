package backends

import (
	"slices"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
)

// Lineup is the members that a load balancer is to have, with the rules for when other members may leave.
type Lineup struct {
	Members []Member

	owner model.Owner
	spec  *model.Spec
	// missing lists the VMs that a LoadBalancer names, and that do not exist.
	missing []string
	// departing and excluded hold the VM IDs of the Nodes that are being deleted, and that a label keeps out.
	departing, excluded map[string]bool
	// excused holds the IDs that were passed to Excuse.
	excused map[string]bool
	// takenOut holds the IDs of the VMs in backends.exclude, and of the Nodes that the autoscaler has tainted.
	takenOut map[string]bool
}

// MustWait reports whether a member may leave only once others are healthy.
func (l *Lineup) MustWait(m Member) bool {
	return m.State == Running && !m.Draining && !l.departing[m.ID] && !l.excused[m.ID]
}

// Excuse lets members leave with no wait, because no port leads to them any more.
func (l *Lineup) Excuse(members []Member) {
	l.excused = map[string]bool{}
	for _, m := range members {
		l.excused[m.ID] = true
	}
}

// Unexpected reports whether a member's leaving could be a mistake. It is not
// if the VM is stopped or named in backends.exclude, or its Node is tainted, departing or gone.
func (l *Lineup) Unexpected(m Member) bool {
	return l.MustWait(m) && !l.takenOut[m.ID] && (!l.spec.Nodes.Complete || l.excluded[m.ID])
}

// Missing lists the VMs that a LoadBalancer names, and that do not exist.
func (l *Lineup) Missing() []string { return l.missing }

// Implied reports whether the members follow from a selector or a Node list, and are not named one by one.
func (l *Lineup) Implied() bool {
	return l.spec.Backends.Selector != nil || l.owner.Kind == model.ServiceKind
}

// Handover is a step's transfer of one load balancer's traffic from some members to others.
type Handover struct {
	// For is set if the traffic is that of another user of the pool, whose spec is not known.
	For              model.Owner
	Staying, Leaving []Member
	// Probe reads the health of Staying. If it is nil, there is nothing to wait for.
	Probe *Probe
	// Former reads the health of Leaving. If it is nil, those members count as healthy.
	Former *Probe
	// Switch is set if Staying has only the declared members that are probed before the step. If they are too few
	// to wait for, there is no wait, and the plan says that the step interrupts traffic.
	Switch bool
}

// Wait returns the wait that guards some handovers, or nil if they need none.
func (l *Lineup) Wait(handovers ...Handover) *Wait {
	var rollouts []*rollout
	for _, h := range handovers {
		if r := l.rollout(h); r.needed > 0 && r.Probe != nil && len(r.Staying) > 0 && (!h.Switch || len(r.Staying) >= r.needed) {
			rollouts = append(rollouts, r)
		}
	}
	return newWait(rollouts)
}

func (l *Lineup) rollout(h Handover) *rollout {
	h.Leaving = lists.Filter(h.Leaving, l.MustWait)
	r := &rollout{Handover: h, timeout: l.spec.HealthTimeout()}
	if h.For.IsZero() {
		r.For = l.owner
		r.missing = l.missing
		r.needed = l.Needed()
	} else {
		r.needed = model.Quorum("").Of(len(h.Staying), h.For)
	}
	r.needed = min(r.needed, len(r.Leaving))
	return r
}

// Needed returns how many of the declared members have to be healthy before a healthy member may leave.
func (l *Lineup) Needed() int {
	closed := len(l.spec.Ports) > 0 && !slices.ContainsFunc(l.spec.Ports, func(port v1.Port) bool { return !port.Stopped })
	if closed {
		return 0
	}
	return l.spec.Quorum().Of(len(l.Members)+len(l.missing), l.owner)
}
