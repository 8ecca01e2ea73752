package aws

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/provider/backends"
	"github.com/ballast/ballast/internal/provider/sharing"
	"github.com/ballast/ballast/internal/ptr"
)

// Describe implements provider.Snapshot.
func (s *snapshot) Describe(intents []model.Intent) []provider.Desired {
	results := make([]provider.Desired, len(intents))
	for i, intent := range intents {
		if intent.Err == nil {
			results[i] = s.newBuilder(intent, intents).describe()
		}
	}
	return results
}

// builder works out the resources that one load balancer wants. live is what this load
// balancer has now, and the rest of the live cloud is in snapshot.
type builder struct {
	snapshot *snapshot
	p        *Provider
	model.Intent
	// intents is all intents of the plan.
	intents []model.Intent
	live    *owned
	stem    string
	mark    mark

	backends []*vm
	// notRunning names the chosen VMs that cannot join.
	notRunning []string
	lineup     *backends.Lineup
	// balancer is what the NLB is to be. kept is that NLB as it is now, and is nil if it has to be created.
	balancer, kept *balancer
	variant        string
	elasticIPs     []*elasticIP
	// guard holds the source ranges. It is nil if the NLB has no security groups, and so is sharedGroup.
	guard, sharedGroup *securityGroup
	memberRules        []*memberRule
	// nodeRules is set only for an adopted NLB.
	nodeRules []*nodeRules
	// groups and listeners are in the order of the ports.
	groups    []*targetGroup
	listeners []*listener
	// servingWaits has the waits of the groups that serve today. Members leave no port until all have passed.
	servingWaits []*backends.Wait

	gaps     []provider.Gap
	warnings model.Warnings
}

func (s *snapshot) newBuilder(intent model.Intent, intents []model.Intent) *builder {
	return &builder{
		snapshot: s, p: s.p, Intent: intent, intents: intents, live: s.ownedBy(intent.Owner),
		stem: s.names.Stem(intent.Owner), mark: s.p.mark(s.names.Stored(intent.Owner), intent.Record),
	}
}

func (b *builder) describe() provider.Desired {
	switch err := b.snapshot.readError(b.Owner); {
	case err != nil:
		return provider.Desired{Err: err}
	case b.Deletes():
		return provider.Desired{Err: b.checkLeaving()}
	case b.MembersOnly:
		return b.desiredMembersOnly()
	}
	for _, choose := range []func() error{
		b.checkNotTerraforms, b.chooseBackends, b.checkAdoptable, b.chooseBalancer, b.checkLeaving,
		b.chooseListeners, b.chooseFirewalls, b.chooseNodeRules,
	} {
		if err := choose(); err != nil {
			return provider.Desired{Err: err}
		}
	}
	b.warnOfZones()
	b.warnOfUnknownAddresses()
	b.warnOfClients()
	return b.desired()
}

// wantPart returns the common part of a wanted resource, with the ID of the live resource of that name.
func (b *builder) wantPart(kind, name string, m mark) part {
	wanted := part{p: b.p, key: model.Key{Kind: kind, Name: name}, mark: m, tags: b.Spec.Tags}
	if i := slices.IndexFunc(b.snapshot.resources, func(r provider.Resource) bool { return r.Key == wanted.key }); i >= 0 {
		wanted.id = b.snapshot.resources[i].ID
	}
	return wanted
}

// desired lists the wanted resources. Their Needs give this order: security groups and addresses, the NLB, target groups, listeners.
func (b *builder) desired() provider.Desired {
	resources := b.firewallResources()
	var guards []model.Key
	for _, g := range b.balancer.securityGroups {
		guards = append(guards, g.key)
	}
	lb := provider.Resource{Key: b.balancer.key, Body: b.balancer, Needs: slices.Clone(guards), Claims: b.balancer.claims()}
	for _, a := range b.elasticIPs {
		resources = append(resources, provider.Resource{Key: a.key, Body: a})
		lb.Needs = append(lb.Needs, a.key)
	}
	if b.kept == nil && b.balancer.takesOver {
		lb.Reason, lb.Impact = "the load balancer moves to another address", model.NewAddress
	}
	resources = slices.Concat(resources, []provider.Resource{lb}, lists.Map(b.nodeRules, (*nodeRules).resource))
	for _, g := range b.groups {
		resources = append(resources, provider.Resource{Key: g.key, Body: g, Needs: append(b.rulesBeforeGroups(), lb.Key)})
	}
	for _, l := range b.listeners {
		resources = append(resources, provider.Resource{Key: l.key, Body: l, Needs: slices.Concat(l.needs(), guards), Claims: l.claims()})
	}
	return provider.Desired{
		Resources: resources, Addresses: b.addresses(), Hostname: ptr.Value(b.kept).hostname, Lineup: b.lineup,
		BeforeHandover: b.handoverWait(), CheckChange: b.checkChange(), Gaps: b.gaps, Warnings: b.warnings,
	}
}

// addresses lists the zones' IPs that are known. If none is, the NLB will tell them all.
func (b *builder) addresses() []provider.Value {
	known := b.balancer.endpoint().Addresses
	if len(known) == 0 {
		return []provider.Value{{Of: b.balancer.key}}
	}
	return lists.Map(known, func(ip string) provider.Value { return provider.Value{Known: ip} })
}

// checkNotTerraforms refuses a new load balancer beside Terraform's. Both would rely on
// the shared security group's rules, which Terraform removes with its last load balancer.
func (b *builder) checkNotTerraforms() error {
	if b.Record.Manager == model.Terraform || len(b.live.balancers) > 0 {
		return nil
	}
	for owner, own := range b.snapshot.owned {
		if len(own.balancers) == 0 || own.record().Manager != model.Terraform {
			continue
		}
		if !slices.ContainsFunc(b.intents, func(other model.Intent) bool { return other.Owner == owner && other.Err == nil && other.Adopt }) {
			return errors.New("this cluster has load balancers that Terraform manages, whose removal would cut this one off " +
				"from its members; export them together, or give them clusters of their own")
		}
	}
	return nil
}

// checkLeaving refuses to delete an NLB with somebody else's listener on it, or to give up an address that another spec names.
func (b *builder) checkLeaving() error {
	for _, lb := range lists.Without(b.live.balancers, []*balancer{b.kept}) {
		if foreign := lists.Without(lb.listeners, lb.ownListeners()); len(foreign) > 0 {
			return fmt.Errorf("%s is not ours, and would be deleted with its load balancer; delete it first", foreign[0].key)
		}
	}
	for _, lb := range b.live.balancers {
		for _, z := range lb.zones {
			if z.ip == "" || b.balancer.zoneAt(z.ip) != nil {
				continue
			}
			a := b.snapshot.elasticIPCalled(z.ip)
			leaving := sharing.Address{IP: z.ip, Ours: a == nil && z.privateIP == "" || a != nil && a.mark.ours, NamedBy: func(s *model.Spec) bool {
				return slices.ContainsFunc(references(s), func(reference string) bool { return reference == z.ip || a != nil && a.isCalled(reference) })
			}}
			if err := leaving.CheckLeaving(b.Intent, b.intents); err != nil {
				return err
			}
		}
	}
	return b.checkNamedAreKept()
}

// checkNamedAreKept refuses to release an Elastic IP that the withdrawn spec names, which one apply would have made the user's.
func (b *builder) checkNamedAreKept() error {
	if b.Withdrawn == nil || b.ReleaseAddress {
		return nil
	}
	for _, a := range b.live.elasticIPs {
		if slices.ContainsFunc(references(b.Withdrawn), a.isCalled) {
			return model.AddressErrorf("this would release %s, which it names; apply it first to keep that, or destroy it with --release-address",
				a.ip)
		}
	}
	return nil
}
