package alibaba

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/provider/backends"
)

const (
	tcp = "tcp"
	udp = "udp"

	running  = "running"
	stopped  = "stopped"
	stopping = "stopping"

	statusPoll = 250 * time.Millisecond

	whyGroupChangeInterrupts = "the listener changes to another group, whose members get nothing until they have passed its check"
)

// listener is one port of a load balancer. The cloud creates it stopped.
type listener struct {
	p         *Provider
	placement *placement
	mark      mark
	// These cannot be changed after creation. backendPort is 0 if the listener was made for a vServer group.
	protocol          string
	port, backendPort int32

	status string
	listenerSettings
	// group and acl are nil on a live listener if it has none, or if they are somebody else's.
	group *group
	acl   *acl

	// These are set on live listeners. access is empty if the listener admits everyone.
	groupID, access, description string
	tags                         tags
	// hasCheckPort is set if the check has a port of its own, even while it is off. hasBlockList is set for somebody else's blacklist.
	hasCheckPort, hasBlockList bool

	// These are set on wanted listeners.
	targetPort int32
	declared   declaredTags
	// wakesBalancer is set if the load balancer may be inactive when the listener starts, for want of any other that runs.
	wakesBalancer bool
	// changesGroup is set if the listener stays open, and is pointed at another group.
	changesGroup bool
	// replaces is the live listener that a wanted listener takes the place of, if any.
	replaces *listener
	// switchWait delays a wanted listener's switch to another group.
	switchWait *backends.Wait
	// keepsAccess is set on a wanted listener whose foreign access control lists stay attached.
	keepsAccess bool
	// adopted is set if upstream made the listener. It then keeps upstream's description.
	adopted bool
}

func (s *snapshot) liveListener(item wireListener) *listener {
	l := &listener{
		p: s.p, mark: s.p.markOfListener(item.Description), protocol: strings.ToLower(item.ListenerProtocol),
		port: item.ListenerPort, backendPort: item.BackendServerPort, status: item.Status,
		listenerSettings: liveSettings(item), groupID: item.VServerGroupID, description: item.Description, tags: wireTags{item.Tags}.index(),
	}
	l.hasCheckPort = max(item.TCPListenerConfig.HealthCheckConnectPort, item.UDPListenerConfig.HealthCheckConnectPort) > 0
	if ids := item.aclIDs(); item.ACLStatus == "on" {
		l.access = item.ACLType + "list " + strings.Join(ids, " ")
		l.acl = lists.Find(s.acls, func(a *acl) bool { return l.access == "whitelist "+a.id })
		l.hasBlockList = item.ACLType == "black" && len(lists.Without(ids, lists.Map(s.observed.acls, wireACL.id))) > 0
	}
	return l
}

// aclIDs returns the lists that are in force.
func (l wireListener) aclIDs() []string {
	if l.ACLStatus != "on" {
		return nil
	}
	return lists.NonEmpty(lists.Set(l.ACLIDs, strings.Split(l.ACLID, ",")))
}

// portSuffix tells an owner's listeners, and their groups, apart.
func portSuffix(protocol string, port int32) string { return "-" + protocol + "-" + number(port) }

func (l *listener) key() model.Key {
	name := l.placement.name + portSuffix(l.protocol, l.port)
	if l.backendPort != 0 {
		name += "-to-" + number(l.backendPort)
	}
	return model.Key{Kind: kindListener, Name: name + l.schedulerSuffix()}
}

// schedulerSuffix goes into the key, so that a change of scheduler that cannot be made
// in place replaces the listener. Only the two that take turns can be switched.
func (l *listener) schedulerSuffix() string {
	if strings.HasSuffix(l.scheduler, "rr") {
		return ""
	}
	return "-" + l.scheduler
}

// idOn returns the listener's ID in the form that the tag calls use.
func (l *listener) idOn(balancerID string) string {
	return balancerID + "_" + l.protocol + "_" + number(l.port)
}

func (l *listener) claims() []provider.Claim {
	scope := cmp.Or(l.placement.balancer.id, l.placement.balancer.label) + " " + l.protocol
	return []provider.Claim{{Scope: scope, From: int(l.port), To: int(l.port)}}
}

func (l *listener) needs() []model.Key {
	needs := l.placement.needs()
	if l.group != nil {
		needs = append(needs, l.group.key())
	}
	if l.acl != nil {
		needs = append(needs, l.acl.key())
	}
	return needs
}

func (l *listener) hasForeignList() bool { return l.access != "" && l.acl == nil }

func (l *listener) groupText() string {
	switch {
	case l.group != nil && l.group.isDefault, l.group == nil && l.groupID == "":
		return "default"
	case l.group != nil:
		return l.group.key().Name
	}
	return l.groupID
}

func (l *listener) accessText() string {
	if l.acl != nil {
		return "whitelist " + l.acl.name
	}
	return cmp.Or(l.access, "everyone")
}

// Create implements provider.Body.
func (l *listener) Create() []provider.Edit {
	var c model.Changes
	c.Add("port", "", l.protocol+":"+number(l.port))
	if l.backendPort != 0 {
		c.Add("backendServerPort", unlessZero(cmp.Or(l.replaces, &listener{}).backendPort), number(l.backendPort))
	}
	c.Add("group", "", l.groupText())
	c.Add("access", "", l.accessText())
	first := *l
	first.check = l.check.atCreation(l.protocol)
	c = slices.Concat(c, first.changesFrom(listenerSettings{}), l.drainChanges(0), l.declared.changes())
	edits := []provider.Edit{{Changes: c, Write: provider.DoWith(first.create)}}
	if first.check != l.check {
		edits = append(edits, provider.Edit{
			Reason: "a new listener takes no ? in its check's path", Changes: l.changesFrom(first.listenerSettings), Write: l.set(first.check),
		})
	}
	if l.open() {
		edits = append(edits, l.startOrStop(stopped, true))
	}
	return edits
}

func unlessZero(port int32) string {
	if port == 0 {
		return ""
	}
	return number(port)
}

// Update implements provider.Body. A port closes before its settings change, and opens after.
func (l *listener) Update(body provider.Body) []provider.Edit {
	live := body.(*listener)
	var c model.Changes
	c.Add("group", live.groupText(), l.groupText())
	c.Add("access", live.accessText(), l.accessText())
	var edits []provider.Edit
	if live.open() && !l.open() {
		edits = append(edits, l.startOrStop(live.status, false))
	}
	edits = append(edits, l.draining(live)...)
	c = append(c, l.changesFrom(live.listenerSettings)...)
	if len(c) > 0 {
		edit := provider.Edit{Changes: c, Wait: l.switchWait, Write: l.set(live.check)}
		if l.changesGroup {
			edit.Reason = whyGroupChangeInterrupts
			edit.Impact = model.Interrupt
		}
		edits = append(edits, edit)
	}
	if !live.open() && l.open() {
		edits = append(edits, l.startOrStop(live.status, false))
	}
	balancerID := live.placement.balancer.id
	return append(edits, l.declared.edits(l.p, tagTarget{balancerID, listenerType, live.idOn(balancerID)}, live.tags)...)
}

func (l *listener) identity(balancerID string) params {
	return params{"LoadBalancerId": balancerID, "ListenerPort": number(l.port), "ListenerProtocol": l.protocol}
}

// Delete implements provider.Body.
func (l *listener) Delete() []provider.Edit {
	return []provider.Edit{{
		Changes: model.Changes{{Field: "port", From: l.protocol + ":" + number(l.port)}},
		Write: provider.Do(func(ctx context.Context) error {
			balancerID := l.placement.balancer.id
			if _, err := l.await(ctx, balancerID); err != nil {
				return err
			}
			return l.p.writeTo(ctx, balancerID, "DeleteLoadBalancerListener", l.identity(balancerID))
		}),
	}}
}
