package azure

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider/backends"
	"github.com/ballast/ballast/internal/ptr"
)

// setDrains says for how long each pool's leaving members drain, and warns of the connections that are cut all the same.
func (b *batch) setDrains() {
	for _, user := range b.accepted {
		live := ptr.Value(b.snapshot.pools[poolKey{user.balancerRef, user.pool.name}])
		if returning := user.pool.returning(&live); len(returning) > 0 {
			user.warnings.Addf("the adminState Down of %s is taken back; to keep a VM out, name it in backends.exclude",
				lists.Abridge(namesOf(returning), 5))
		}
		user.keepWhileWritten(&live)
		user.keepGuestsOfOthers(&live)
		user.chooseDrain(&live)
	}
}

// keepWhileWritten leaves the members that are Down to another job of the pool while the load balancer is being
// written. A read then shows a state or a switch that is not in force yet, so their drain time would start too early.
func (b *builder) keepWhileWritten(live *pool) {
	state := ptr.Value(ptr.Value(b.snapshot.observedBalancer(b.balancerRef).Properties).ProvisioningState)
	if isRunning(string(state)) && len(b.Claimed[live.key()]) > 0 {
		b.pool.members = slices.Concat(b.pool.members, lists.Filter(live.absentFrom(b.pool), func(m member) bool { return m.down }))
	}
}

// keepGuestsOfOthers leaves a pool's guests alone while a load balancer that is not in the plan has yet to switch to it.
// Guests by interface join before they are Down, and before the trial that shows the switch. Only their job's claim shows it then.
func (b *builder) keepGuestsOfOthers(live *pool) {
	leaving := live.absentFrom(b.pool)
	if len(leaving) == 0 {
		return
	}
	for owner, own := range b.snapshot.owned {
		old := ptr.Value(b.snapshot.currentPool(own))
		if old.name == live.name || b.builders[owner] != nil || b.isDeleted(owner) {
			continue
		}
		tried := ptr.Value(ptr.Value(own.ruleSet(b.balancerRef)).trial).rule.pool == live.name
		claimed := slices.Contains(b.Claimed[live.key()], owner.Base())
		guests := lists.Filter(leaving, func(m member) bool { return (claimed || tried && m.down) && slices.Contains(ipsOf(old.members), m.ip) })
		b.pool.members, leaving = slices.Concat(b.pool.members, guests), lists.Without(leaving, guests)
	}
}

// chooseDrain adds the load balancer's needs to its pool. live is the live version of that, which may be empty.
func (b *builder) chooseDrain(live *pool) {
	leaving, obstacle := live.absentFrom(b.pool), b.drainObstacle()
	if obstacle == "" {
		b.pool.drainTime = max(b.pool.drainTime, b.timeOfNeighbours())
	}
	current := b.snapshot.currentPool(b.live)
	if current == nil || !b.live.servingRules().hasTCP() || !b.rules.hasTCP() {
		return
	}
	if why := b.whyRulesCut(); why != "" {
		b.warnUndrained(current.members, why)
	}
	if obstacle == "" {
		b.pool.drainTime = max(b.pool.drainTime, b.Record.Drain.Time())
	} else {
		b.warnUndrained(leaving, obstacle)
	}
	if current.key() != b.pool.key() && current.balancerRef == b.balancerRef && !b.moves && b.Record.Drain.Time() > 0 {
		b.inviteGuests(current, live, obstacle)
	}
}

func (b *builder) warnUndrained(members []member, why string) {
	b.lineup.WarnUndrained(&b.warnings, b.snapshot.hosts.describeAll(members), why)
}

// hasTCP reports whether a set can have connections to drain. Down moves UDP flows at once. s may be nil.
func (s *ruleSet) hasTCP() bool {
	return slices.ContainsFunc(ptr.Value(s).rules, func(r rule) bool { return r.protocol == "tcp" })
}

// timeOfNeighbours returns the longest drain time of the pool's users that are not in the plan.
func (b *builder) timeOfNeighbours() (longest time.Duration) {
	for _, n := range b.neighbours {
		if own := b.snapshot.ownedBy(n.Owner); own.servingRules().hasTCP() {
			longest = max(longest, own.mark.record.Drain.Time())
		}
	}
	return longest
}

// drainObstacle says why the admin state would have no effect on the load balancer's TCP rules, or returns "".
func (b *builder) drainObstacle() string {
	usesPool := func(r *armnetwork.InboundNatRule) bool {
		return nameIn(ptr.Value(r.Properties).BackendAddressPool) == b.pool.name
	}
	if nat := lists.Find(ptr.Value(b.snapshot.observedBalancer(b.balancerRef).Properties).InboundNatRules, usesPool); nat != nil {
		return "the inbound NAT rule " + fold(nat.Name) + " uses the pool, and adminState does not work with that"
	}
	if slices.ContainsFunc(ptr.Value(b.rules).rules, func(r rule) bool { return r.protocol == "tcp" && r.probe == "" }) {
		return "adminState needs a probe, and a rule has none"
	}
	return ""
}

// whyRulesCut says which edit of a TCP rule ends its connections to all members, or returns "".
func (b *builder) whyRulesCut() string {
	for _, old := range b.live.servingRules().rules {
		switch next := b.rules.ruleFor("tcp", old.port); {
		case old.protocol != "tcp" || next.name == "":
		case next.backendPort != old.backendPort:
			return "the rule for " + old.ports().String() + " gets another target port"
		case next.floating != old.floating:
			return "floatingIP changes"
		}
	}
	return ""
}

// inviteGuests has the members that a switch of pools leaves behind join the new pool as Down. A
// connection is only known to last while its VM is in the pool that the rule uses.
func (b *builder) inviteGuests(old, live *pool, obstacle string) {
	placed := ipsOf(slices.Concat(b.pool.members, live.members, b.pool.guests))
	guests := lists.Filter(old.members, func(m member) bool {
		return b.snapshot.hosts.describe(m).State == backends.Running && !slices.Contains(placed, m.ip)
	})
	if len(guests) == 0 {
		return
	}
	if obstacle = cmp.Or(obstacle, b.guestObstacle(old, guests)); obstacle != "" {
		b.warnUndrained(guests, obstacle)
		return
	}
	for _, m := range guests {
		m.down, m.failed = true, false
		b.pool.guests = append(b.pool.guests, m)
	}
}

// guestObstacle says why some members of the old pool cannot drain in the new one, or returns "" and counts them towards the limits.
func (b *builder) guestObstacle(old *pool, guests []member) string {
	others := b.otherRulesOfPool()
	isStrangers := func(r rule) bool {
		id, _ := b.snapshot.idIn(r.name)
		own := b.snapshot.byID[id]
		return own != nil && own.mark.record.Manager != b.Record.Manager
	}
	switch {
	case slices.ContainsFunc(slices.Concat(others, b.rules.rules), func(r rule) bool { return r.probe == "" }):
		return "a rule of the new pool has no probe, and would send them traffic"
	case slices.ContainsFunc(others, isStrangers):
		return "the new pool also serves a load balancer of another manager"
	case b.pool.byNIC && (!old.byNIC || slices.ContainsFunc(guests, member.inScaleSet)):
		return "they cannot join the new pool by interface"
	case b.pool.byNIC && !b.canServe(guests, lists.Common(others, b.snapshot.rules[b.balancerRef])):
		return "the new pool serves others, whose traffic they would get on joining it by interface"
	}
	// The guests give up the live rules at the switch, and have the trial before it.
	added := b.rules.rules[min(len(b.live.servingRules().rules), len(b.rules.rules))-1:]
	needs := usage{}
	needs.addRules(b.balancerRef, slices.Concat(others, added), func(string) *pool { return &pool{members: guests} })
	delete(needs, rulesOfBalancer(b.balancerRef))
	needs[b.membersOfPool()] = len(guests) + len(b.pool.guests)
	if err := b.checkRoom(needs); err != nil {
		return "the new pool has no room for them: " + err.Error()
	}
	b.usage.add(needs)
	return ""
}

// canServe reports whether guests may get the traffic of some live rules until they are Down. Any Node
// can serve any Service, and with floating IP the Service's security rules cover it.
func (b *builder) canServe(guests []member, rules []rule) bool {
	allFloat := !slices.ContainsFunc(rules, func(r rule) bool { return !r.floating })
	return len(rules) == 0 || b.Owner.Kind == model.ServiceKind && allFloat && len(b.snapshot.outsideGroup(guests)) == 0
}

// otherRulesOfPool lists the rules of others that use the wanted pool, or are about to.
func (b *builder) otherRulesOfPool() []rule {
	rules := lists.Filter(b.snapshot.rules[b.balancerRef], func(r rule) bool {
		return r.pool == b.pool.name && !strings.HasPrefix(r.name, b.stem+"-") && !strings.HasSuffix(r.name, trialSuffix)
	})
	for _, other := range b.accepted {
		if other != b && other.pool == b.pool {
			rules = append(rules, lists.Without(ptr.Value(other.rules).rules, rules)...)
		}
	}
	return rules
}

// reachable leaves out the members that get no new connections from the load balancer. Security
// rules are stateful, so they need not name those, and a new user of the pool need not wait for their drain.
func (b *builder) reachable(members []member) []member {
	if b.drainObstacle() != "" || slices.ContainsFunc(ptr.Value(b.rules).rules, func(r rule) bool { return r.probe == "" }) {
		return members
	}
	return notDown(members)
}
