package alibaba

import (
	"cmp"
	"context"
	"slices"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/provider/backends"
	"github.com/ballast/ballast/internal/retry"
)

// membersPerCall is the documented limit.
const membersPerCall = 20

// group is the vServer group of one listener, or a load balancer's default group.
type group struct {
	p         *Provider
	placement *placement
	// isDefault is set on the default group. It has no ID, name or tags, and its members have no port.
	isDefault bool
	// adopted is set if upstream made the group. markedByOtherCluster is set if another cluster has adopted it.
	adopted, markedByOtherCluster bool
	id, name                      string
	// suffix follows the placement's name in plans.
	suffix   string
	mark     mark
	tags     tags
	declared declaredTags
	// holdsRecord is set if it stores the record, as a guest's groups do. Once set, it stays.
	// The default group stores it in the load balancer's tags.
	holdsRecord bool
	members     []member
	// removalWait is set on a wanted group.
	removalWait waitFunc
	// allPortsWait, on a wanted group, holds its removals until every open port can do without the members that leave.
	allPortsWait *backends.Wait
	// longerDrains is set on a wanted group. It has the listeners whose new drain time has to be in force before a member leaves.
	longerDrains []*listener
}

func (g *group) key() model.Key {
	if g.isDefault {
		return model.Key{Kind: kindDefaultGroup, Name: g.placement.name}
	}
	return model.Key{Kind: kindGroup, Name: g.placement.name + g.suffix}
}

// users lists our live listeners that send to a live group.
func (g *group) users() []*listener {
	return lists.Filter(g.placement.listeners, func(l *listener) bool { return l.group == g })
}

// Create implements provider.Body. The default group always exists, so creating it
// only tags the load balancer to say that it is ours.
func (g *group) Create() []provider.Edit {
	if g.isDefault {
		claim := provider.Edit{Write: provider.DoWith(func(ctx context.Context, values *provider.Values) error {
			id := g.placement.balancerID(values)
			return g.p.tag(ctx, id, balancerType, id, g.claimTags())
		})}
		return append([]provider.Edit{claim}, g.additions(g.members, &group{})...)
	}
	first := g.members[:min(len(g.members), membersPerCall)]
	var c model.Changes
	c.AddList("members", nil, labels(first))
	write := func(ctx context.Context, values *provider.Values) (output provider.Output, err error) {
		balancerID := g.placement.balancerID(values)
		err = g.p.withLock(ctx, balancerID, func() error {
			output.ID, err = g.create(ctx, balancerID, first)
			return err
		})
		return output, err
	}
	create := provider.Edit{Changes: append(c, g.declared.changes()...), Write: provider.Call(write)}
	return append([]provider.Edit{create}, g.additions(g.members[len(first):], &group{})...)
}

func (g *group) create(ctx context.Context, balancerID string, members []member) (string, error) {
	existing, err := g.p.listGroups(ctx, balancerID)
	if err != nil {
		return "", err
	}
	for _, other := range existing {
		if other.VServerGroupName == g.name && g.p.markIn(other.Tags.index()).isOf(g.mark.owner) {
			g.p.unlistedGroups.note(other.VServerGroupID)
			return "", retry.Errorf(retry.Conflict, "it exists already, as %s", other.VServerGroupID)
		}
	}
	created, err := send[wireGroup](ctx, g.p, "CreateVServerGroup", g.declared.onto(g.tagsOver(nil)).params().with(params{
		"LoadBalancerId": balancerID, "VServerGroupName": g.name, "BackendServers": encodeMembers(members),
	}))
	g.p.unlistedGroups.note(created.VServerGroupID)
	return created.VServerGroupID, explainQuota(err)
}

// Update implements provider.Body. The same VM on another port is another member,
// so a new target port joins before the old port leaves.
func (g *group) Update(body provider.Body) []provider.Edit {
	live := body.(*group)
	edits := slices.Concat(g.recording(live), g.reweighings(live), g.additions(without(g.members, live.members), live))
	edits = append(edits, g.declared.edits(g.p, tagTarget{live.placement.balancer.id, groupType, live.id}, live.tags)...)
	leaving := without(live.members, g.members)
	wait := backends.JoinWaits(g.allPortsWait, g.removalWait(g.members, leaving))
	free, waiting := backends.Split(wait, leaving, func(m member) backends.Member { return backends.Member{ID: m.serverID} })
	return slices.Concat(edits, live.removals(free, nil), live.removals(waiting, wait))
}

// OfMembers implements provider.MemberHolder.
func (*group) OfMembers(field string) bool { return field == "members" }

func (g *group) additions(joining []member, live *group) []provider.Edit {
	var edits []provider.Edit
	for batch := range slices.Chunk(joining, membersPerCall) {
		var c model.Changes
		c.AddList("members", nil, labels(batch))
		edits = append(edits, provider.Edit{Name: "add " + batch[0].String(), Reason: "backends join", Changes: c, Write: g.changeMembers(
			func(ctx context.Context, ref groupRef) error { return ref.admit(ctx, batch, g, live) },
		)})
	}
	return edits
}

func (g *group) reweighings(live *group) []provider.Edit {
	var edits []provider.Edit
	uneven := lists.Filter(live.members, func(m member) bool { return m.weight != fullWeight })
	for batch := range slices.Chunk(without(g.members, without(g.members, uneven)), membersPerCall) {
		edits = append(edits, provider.Edit{
			Name: "weigh " + batch[0].String(), Reason: "resets weights, so that every backend gets an equal share",
			Changes: model.Changes{{Field: "weight of " + lists.Abridge(labels(batch), membersPerCall), To: number(fullWeight)}},
			Write:   g.changeMembers(func(ctx context.Context, ref groupRef) error { return ref.reweigh(ctx, batch) }),
		})
	}
	return edits
}

func (g *group) removals(leaving []member, wait *backends.Wait) []provider.Edit {
	var edits []provider.Edit
	for batch := range slices.Chunk(leaving, membersPerCall) {
		var c model.Changes
		c.AddList("members", labels(batch), nil)
		edits = append(edits, provider.Edit{
			Name: "remove " + batch[0].String(), Reason: "backends leave", Changes: c, Removes: labels(batch), Wait: wait,
			Write: g.changeMembers(func(ctx context.Context, ref groupRef) error { return ref.remove(ctx, batch) }),
		})
	}
	return edits
}

// changeMembers returns a Call that runs a change of members under the load balancer's lock.
func (g *group) changeMembers(change func(context.Context, groupRef) error) provider.Call {
	return provider.DoWith(func(ctx context.Context, values *provider.Values) error {
		ref := groupRef{p: g.p, balancerID: g.placement.balancerID(values), groupID: g.idIn(values)}
		return g.p.withLock(ctx, ref.balancerID, func() error { return change(ctx, ref) })
	})
}

// idIn resolves the ID of a group that may be created by the same plan.
func (g *group) idIn(values *provider.Values) string {
	if g.isDefault {
		return ""
	}
	return cmp.Or(g.id, values.Output(g.key()).ID)
}

// emptying returns the edits that have to come before the deletion.
func (g *group) emptying() []provider.Edit {
	if g.isDefault {
		return g.removals(g.members, nil)
	}
	return nil
}

// Delete implements provider.Body.
func (g *group) Delete() []provider.Edit {
	balancerID := g.placement.balancer.id
	return append(g.emptying(), provider.Edit{Write: provider.Do(func(ctx context.Context) error {
		if g.isDefault {
			ps := params{"ResourceType": balancerType, "ResourceId.1": balancerID, "TagKey.1": tagDefaultGroup}
			return g.p.writeTo(ctx, balancerID, "UntagResources", ps)
		}
		return g.p.writeTo(ctx, balancerID, "DeleteVServerGroup", params{"VServerGroupId": g.id})
	})})
}
