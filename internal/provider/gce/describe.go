package gce

import (
	"cmp"
	"slices"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/netrange"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/provider/backends"
)

// Describe implements provider.Snapshot.
func (s *snapshot) Describe(intents []model.Intent) []provider.Desired {
	desired := make([]provider.Desired, len(intents))
	all := newBatch(s, intents)
	for i, intent := range intents {
		switch {
		case intent.Err != nil:
		case intent.Deletes():
			err := cmp.Or(all.checkRelease(intent, intent.Placement.IP), all.checkNoGroupIsLeft(intent.Owner))
			desired[i] = provider.Desired{Err: err, Warnings: s.groupsLeftBy(intent.Owner)}
		default:
			b := &builder{batch: all, Intent: intent, live: s.ownedBy(intent.Owner), stem: s.p.marks.Stem(intent.Owner)}
			desired[i].Err = b.choose()
			if desired[i].Err == nil {
				all.builders[intent.Owner] = b
				all.noteArrival(b)
			}
		}
	}
	all.chooseGroupsToEmpty()
	nodeProbe := all.wantNodeProbe()
	for i, intent := range intents {
		if b := all.builders[intent.Owner]; b != nil {
			desired[i] = b.describe(nodeProbe)
		} else if intent.Deletes() {
			desired[i].Resources = all.keptAddress(intent)
		}
	}
	all.settleRemovals()
	s.checkQuotas(intents, desired)
	return desired
}

// batch is the state that the builders of one plan share.
type batch struct {
	// snapshot is what is live. p and vms are short for its fields of those names.
	snapshot *snapshot
	p        *Provider
	vms      *vms

	intents map[model.Owner]model.Intent
	inOrder []model.Intent
	// reserving has the frontends that are to be reserved. arriving lists the builders that have chosen each existing IP.
	reserving map[model.Title]frontend
	arriving  map[string][]*builder
	// trialPorts has the ports that trial rules have taken on each IP.
	trialPorts map[string]netrange.PortSet
	// builders has the builder of each load balancer for which choose has succeeded.
	builders map[model.Owner]*builder
	zonal    map[zonalKey]*zonalPool
	// groupOf maps each VM to its wanted instance group.
	groupOf map[member]*group
	// emptied has the wanted form of each group that is emptied before a service detaches it.
	emptied map[link]*group
	// departures has the waits of the load balancers that empty groups of a pool which they leave.
	departures map[zonalKey][]*backends.Wait
	lastTags   *tagChoice
}

func newBatch(s *snapshot, intents []model.Intent) *batch {
	b := &batch{
		snapshot: s, p: s.p, vms: s.vms, intents: map[model.Owner]model.Intent{}, inOrder: intents,
		reserving: map[model.Title]frontend{}, arriving: map[string][]*builder{}, trialPorts: map[string]netrange.PortSet{},
		builders: map[model.Owner]*builder{}, zonal: map[zonalKey]*zonalPool{}, groupOf: map[member]*group{},
		emptied: map[link]*group{}, departures: map[zonalKey][]*backends.Wait{},
	}
	for _, intent := range intents {
		b.intents[intent.Owner] = intent
	}
	return b
}

// changes reports whether the plan describes a load balancer anew, or deletes it.
func (b *batch) changes(owner model.Owner) bool {
	intent, planned := b.intents[owner]
	return b.builders[owner] != nil || planned && intent.Deletes()
}

// builder works out one load balancer's wanted resources. It reads what exists from live and snapshot.
type builder struct {
	*batch
	model.Intent
	// live is what the load balancer has now.
	live *owned
	// stem starts the name of each of its resources.
	stem string

	builtAs  v1.GCEType
	frontend frontend
	layout   ruleLayout
	members  []member
	lineup   *backends.Lineup
	// pool holds the pool's groups, and attached lists the groups that this load balancer uses. Both are nil for a target pool.
	pool     *zonalPool
	attached []*group
	// emptying lists the live groups that it empties and then detaches.
	emptying []*group
	// tags lists the firewalls' target tags. If it is empty, the firewalls match by destination address alone.
	tags []string
	// sharesCheck is set if the cluster's node check serves the load balancer.
	sharesCheck bool
	// mayWantUnseen is set if the backends could include VMs in an unreachable zone.
	mayWantUnseen bool

	// affected lists the other users of its pool whose members change.
	affected []provider.Neighbour
	gaps     []provider.Gap
	warnings model.Warnings
}

func (b *builder) proxied() bool { return b.builtAs == v1.GCETCPProxy }

// choose makes the decisions that can fail, and that shared resources depend on.
func (b *builder) choose() error {
	if b.MembersOnly {
		return b.chooseMembersOnly()
	}
	if err := b.live.readErr(); err != nil {
		return err
	}
	for _, step := range []func() error{
		b.checkReturnable, b.chooseType, b.chooseMembers, b.checkAdoptable, b.chooseFrontend, b.chooseRules, b.chooseGroups,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// desiredParts is a load balancer's wanted resources, apart from groups. It has either a target pool
// or backend services. The address, the firewalls and the check may be nil.
type desiredParts struct {
	address      *address
	allow, probe *firewall
	// deny is for sources and closed for ports. closedGoes is set if closed is needed only until old rules are gone.
	deny, closed *firewall
	closedGoes   bool
	check        *healthCheck
	pool         *targetPool
	// outgoing lists the old target pools that get the new members before they are replaced.
	outgoing []*targetPool
	services []*backendService
	proxies  []*tcpProxy
	rules    []*forwardingRule
	// trials lists the temporary rules of a move from a target pool.
	trials []*forwardingRule
	// bridge is the temporary rule that carries an internal load balancer's traffic while its rules are replaced, or nil.
	bridge *forwardingRule
	// blockers lists the firewalls of other load balancers that have to let go of its ports first.
	blockers []model.Key
	// ip is the load balancer's IP, or the resource that will be assigned it.
	ip provider.Value
}

func (b *builder) describe(nodeProbe *firewall) provider.Desired {
	if err := b.checkNeighbours(); err != nil {
		return provider.Desired{Err: err}
	}
	desired := provider.Desired{Lineup: b.lineup, Neighbours: b.affected}
	if b.pool != nil {
		desired.Pool = b.pool.kind + " " + b.pool.owner.String()
	}
	if b.MembersOnly {
		desired.Resources = b.membersOnlyResources(nodeProbe)
	} else {
		parts, err := b.wantParts(nodeProbe)
		if err != nil {
			return provider.Desired{Err: err}
		}
		desired.Resources = b.resources(parts)
		desired.Addresses = []provider.Value{parts.ip}
		desired.BeforeHandover = b.handoverWait(parts)
		desired.Unchecked = parts.check == nil
		desired.CheckChange = backends.ChangeOfCheck(b.snapshot.currentCheck(b.live).describe(), parts.check.describe())
	}
	desired.Gaps = slices.Concat(b.gaps, b.accessGaps())
	desired.Warnings = b.warnings
	return desired
}

func (b *builder) wantParts(nodeProbe *firewall) (*desiredParts, error) {
	parts := &desiredParts{rules: b.wantRules(), check: b.wantCheck()}
	var err error
	if parts.blockers, err = b.checkSharers(); err != nil {
		return nil, err
	}
	parts.trials = b.wantTrials(parts.rules)
	b.wantAddress(parts)
	if err := b.checkLeavers(parts.address); err != nil {
		return nil, err
	}
	b.retireFirewalls(parts)
	if err := b.wantFirewalls(parts, nodeProbe); err != nil {
		return nil, err
	}
	switch b.builtAs {
	case v1.GCETargetPool:
		b.wantPools(parts)
	case v1.GCEBackendService:
		b.wantPassthrough(parts)
		b.wantBridge(parts)
	case v1.GCETCPProxy:
		b.wantProxies(parts)
	}
	b.warnOfForeignFirewalls(parts)
	b.planChangeovers(parts)
	b.warnOfSwitches(parts)
	return parts, nil
}

// wanted returns the object for a wanted resource of this load balancer. An adopted resource keeps its live object.
func (b *builder) wanted(kind, name string) object {
	if adopted := b.live.adopted[model.Key{Kind: kind, Name: name}]; adopted != nil {
		return *adopted
	}
	m := b.p.marks.mark(b.Owner, b.Record.Manager)
	m.Adopted = cmp.Or(b.live.adoption, b.live.origin)
	if kind == kindFirewall && b.editsFirewalls() {
		m.Alias = model.Extras{Alias: b.Record.Alias}.Stored()
	}
	if name == b.live.origin.Name {
		return b.wantedAsUpstreams(kind, name, m)
	}
	return b.p.wantedObject(kind, name, m)
}

// wantedForNodes returns the object for a wanted resource that the cluster's Services share.
func (s *snapshot) wantedForNodes(kind, name string) object {
	return s.p.wantedObject(kind, name, s.p.marks.mark(model.NodesOwner(), ""))
}
