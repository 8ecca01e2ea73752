package azure

import (
	"cmp"
	"maps"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/provider/backends"
)

// Describe implements provider.Snapshot.
func (s *snapshot) Describe(intents []model.Intent) []provider.Desired {
	results := make([]provider.Desired, len(intents))
	b := newBatch(s, intents)
	var deleted []*owned
	for i, intent := range intents {
		switch {
		case intent.Err != nil:
		case intent.Deletes():
			results[i].Resources, results[i].Err = b.keptAddress(intent), b.checkRelease(intent, nil)
			deleted = append(deleted, s.ownedBy(intent.Owner))
		default:
			each := b.newBuilder(intent)
			results[i].Err = each.choose()
			if results[i].Err == nil {
				b.builders[intent.Owner] = each
			}
		}
	}
	for i, intent := range intents {
		if each := b.builders[intent.Owner]; each != nil {
			// A load balancer that is refused gives back its priorities, or those after it would find none.
			taken := maps.Clone(b.priorities)
			if results[i].Err = each.fitAmongOthers(); results[i].Err != nil {
				b.priorities = taken
			}
		}
	}
	b.setPoolWaits()
	b.setDrains()
	outbound := b.newOutboundChange(deleted)
	for i, intent := range intents {
		switch each := b.builders[intent.Owner]; {
		case results[i].Err != nil:
		case each != nil:
			each.gaps = append(each.gaps, outbound.gapsOfEdit(each)...)
			results[i] = each.desired()
		case intent.Err == nil:
			results[i].Gaps = outbound.gapsOfDeletion(s.ownedBy(intent.Owner))
		}
	}
	return results
}

// batch is the state that the builders of one plan share, so that they agree on pools, addresses, priorities and limits.
type batch struct {
	snapshot *snapshot
	p        *Provider
	intents  []model.Intent
	builders map[model.Owner]*builder
	// accepted lists the builders that have passed fitAmongOthers, in order.
	accepted []*builder

	wantedPools map[poolKey]*pool
	wantedIPs   map[string]*publicIP
	// newSites lists the sites that the builders are to create.
	newSites   []*newSite
	priorities map[int32]bool
	usage      usage
	// foreignIn lists the inbound security rules of others, by whether they are for IPv6. waysOut is how the hosts reach the internet now.
	foreignIn map[bool][]securityRule
	waysOut   waysOut
}

func newBatch(s *snapshot, intents []model.Intent) *batch {
	b := &batch{
		snapshot: s, p: s.p, intents: intents, builders: map[model.Owner]*builder{},
		wantedPools: map[poolKey]*pool{}, wantedIPs: map[string]*publicIP{},
		priorities: map[int32]bool{}, usage: s.usage(), waysOut: s.wiring.waysOut(s.hosts),
		foreignIn: map[bool][]securityRule{false: inFamily(s.foreignRules(), false), true: inFamily(s.foreignRules(), true)},
	}
	for _, r := range s.securityRules {
		b.priorities[r.priority] = true
	}
	return b
}

// builder works out the resources that one load balancer wants. Its fields are the wanted state, except for live,
// which is what this load balancer has now. The rest of the live cloud is in snapshot.
type builder struct {
	*batch
	model.Intent
	live *owned
	stem string
	balancerRef

	// foreign lists other people's security rules, as far as they concern this IP family.
	foreign []securityRule

	// ownIP, privateIP, rules and security may be nil.
	ownIP     *publicIP
	privateIP *privateIP
	frontend  *frontend
	pool      *pool
	rules     *ruleSet
	security  *securityRules
	address   provider.Value
	// trialGuard and trialUsage are empty unless the rules have a trial.
	trialGuard []securityRule
	trialUsage usage

	// sharersGuards lists the security rules of others that have to narrow before the rules open their ports.
	sharersGuards []model.Key

	lineup *backends.Lineup
	// moves is set if the load balancer leaves the address that clients know.
	moves bool
	// neighbours lists the pool's other users, if its members change.
	neighbours []provider.Neighbour
	gaps       []provider.Gap
	warnings   model.Warnings
}

func (b *batch) newBuilder(intent model.Intent) *builder {
	live := b.snapshot.ownedBy(intent.Owner)
	on := live.balancerFor(intent.Spec.Exposure == v1.Internal)
	return &builder{
		batch: b, Intent: intent, live: live, stem: b.snapshot.names.Stem(intent.Owner), balancerRef: on,
		foreign: b.foreignIn[intent.Owner.IPv6],
	}
}

// choose makes the decisions that depend on this spec alone.
func (b *builder) choose() error {
	if b.MembersOnly {
		return b.chooseMembersOnly()
	}
	if err := cmp.Or(b.checkNetworkHasIPv6(), b.chooseBalancer()); err != nil {
		return err
	}
	for _, step := range []func() error{b.choosePool, b.chooseFrontend, b.chooseTags, b.chooseRules} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// fitAmongOthers makes the checks and decisions that depend on other load balancers.
func (b *builder) fitAmongOthers() error {
	if err := b.checkPoolUsers(); err != nil {
		return err
	}
	if err := b.checkBackendPorts(); err != nil {
		return err
	}
	if !b.MembersOnly {
		if err := b.checkSharers(); err != nil {
			return err
		}
		b.chooseTrial()
		if err := b.chooseSecurity(); err != nil {
			return err
		}
		if err := b.checkLimits(); err != nil {
			return err
		}
	}
	b.accepted = append(b.accepted, b)
	return nil
}

func (b *builder) desired() provider.Desired {
	desired := provider.Desired{Lineup: b.lineup, Pool: b.pool.key().Name, Neighbours: b.neighbours, Gaps: b.gaps}
	if b.MembersOnly {
		desired.Resources = b.membersOnlyResources()
	} else {
		desired.Resources = b.resources()
		desired.Addresses = []provider.Value{b.address}
		desired.BeforeHandover = b.moveWait()
		desired.Unchecked = b.snapshot.probeOf(b.rules) == nil
		desired.CheckChange = backends.ChangeOfCheck(b.snapshot.checkOf(b.live.servingRules()).asCheck(), b.snapshot.checkOf(b.rules).asCheck())
		b.warnOfForeignRules()
	}
	desired.Warnings = b.warnings
	return desired
}

func (b *builder) mark() mark {
	return mark{owner: b.snapshot.names.Stored(b.Owner), record: b.Record, adoption: b.live.mark.adoption}
}
