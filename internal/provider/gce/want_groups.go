package gce

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider/backends"
	"github.com/ballast/ballast/internal/provider/naming"
)

const (
	// maxInternalMembers is how many VMs an internal load balancer sends to.
	maxInternalMembers = 250
	maxGroups          = 50
)

// zonalKey identifies one pool's groups of one kind.
type zonalKey struct {
	owner model.Owner
	kind  string
}

// zonalPool holds one pool's groups of one kind. All of the pool's users in a plan share it.
type zonalPool struct {
	zonalKey
	members []member
	live    []*group
	wanted  []*group
	// leaving lists the live groups' members that are not wanted.
	leaving []member
	// waits has each user's wait for the members that leave.
	waits []*backends.Wait
	// effect is worked out once every load balancer has made its choices.
	effect *neighbourEffect
}

// poolOwner returns the owner that the groups' marks name.
func (b *builder) poolOwner() model.Owner {
	if b.live.adoption.Groups != "" && b.groupKind() == kindInstanceGroup && !b.hasOwnNodes() {
		return b.live.adoption.poolOwner()
	}
	return cmp.Or(b.Spec.SharedPool(b.Owner.Namespace), b.Owner).In(b.Owner.Family())
}

// hasOwnNodes reports whether it is a Service that does not have the same Nodes as the others.
func (b *builder) hasOwnNodes() bool {
	return b.Owner.Kind == model.ServiceKind && b.Spec.Backends.Pool != model.NodePool && !b.HandsBack
}

// groupKind returns the kind of group that the spec calls for, or else the kind in use. The default is endpoint groups.
func (b *builder) groupKind() string {
	switch service := b.live.currentService(); {
	case b.Owner.IPv6:
		// Its members may be fewer than those of IPv4, and a VM cannot be in a second instance group.
	case b.proxied(), b.Spec.GCE.Groups == v1.GCEInstanceGroup:
		return kindInstanceGroup
	case b.hasOwnNodes() && !b.MembersOnly:
		// Its Nodes may be in the instance groups of the other Services.
	case b.Spec.GCE.Groups == "" && service != nil && !service.global && len(service.backends) > 0:
		return service.backends[0].key().Kind
	}
	return kindEndpointGroup
}

func (s *snapshot) groupsOf(key zonalKey) []*group {
	return lists.Filter(s.groups, func(g *group) bool { return g.kind == key.kind && g.belongsTo(key.owner) })
}

// chooseGroups attaches a group wherever there are members, and in each named zone.
func (b *builder) chooseGroups() error {
	if b.builtAs == v1.GCETargetPool {
		return nil
	}
	key := zonalKey{b.poolOwner(), b.groupKind()}
	if err := b.checkGroupsRead(key); err != nil {
		return err
	}
	b.pool = b.zonal[key]
	if b.pool == nil {
		b.pool = b.newZonalPool(key)
		b.zonal[key] = b.pool
	} else if b.live.adoption.Groups != "" && !slices.Equal(b.pool.members, b.vms.existing(b.members)) {
		const message = "another load balancer has adopted the same instance groups, and declares other backends"
		return &model.FieldError{Field: "spec.backends", Message: message}
	}
	b.attached = lists.Filter(b.pool.wanted, func(g *group) bool { return len(g.members) > 0 })
	for _, zone := range lists.Without(b.zones(), b.vms.down) {
		if slices.ContainsFunc(b.attached, func(g *group) bool { return g.zone == zone }) {
			continue
		}
		if known := b.snapshot.observed.zones; len(known) > 0 && !slices.Contains(known, zone) {
			return model.FieldErrorf("spec.gce.zones", "there is no zone %s; the region has %s", zone, lists.Abridge(known, 10))
		}
		subnet, err := b.subnetForEmptyGroup(zone)
		if err != nil {
			return err
		}
		b.attached = append(b.attached, b.wantGroup(b.pool, zone, subnet))
	}
	if n := len(b.pool.members); b.frontend.internal() && n > maxInternalMembers {
		b.warnings.Addf("it has %d backends, and an internal load balancer sends to only %d of them", n, maxInternalMembers)
	}
	if err := checkGroupSizes(b.attached); err != nil {
		return err
	}
	return b.checkOneGroupEach()
}

func checkGroupSizes(groups []*group) error {
	if len(groups) > maxGroups {
		return fmt.Errorf("it needs %d groups, one for each zone and subnetwork, and a backend service takes %d", len(groups), maxGroups)
	}
	for _, g := range groups {
		switch n := len(g.members); {
		case g.kind == kindInstanceGroup && n > maxInstanceGroup:
			return fmt.Errorf("it has %d backends in %s, and an instance group takes %d; endpoint groups take more", n, g.zone, maxInstanceGroup)
		case n > maxEndpointGroup:
			return fmt.Errorf("it has %d backends in %s, and an endpoint group takes %d", n, g.zone, maxEndpointGroup)
		}
	}
	return nil
}

// checkGroupsRead fails if a group that could affect this load balancer was not read.
func (b *builder) checkGroupsRead(key zonalKey) error {
	for _, g := range b.snapshot.groups {
		couldConflict := g.kind == kindInstanceGroup && key.kind == kindInstanceGroup && len(g.users) > 0
		if g.readErr != nil && (g.belongsTo(key.owner) || couldConflict) {
			return g.readErr
		}
	}
	return nil
}

func (b *builder) newZonalPool(key zonalKey) *zonalPool {
	pool := &zonalPool{zonalKey: key, members: b.vms.existing(b.members), live: b.snapshot.groupsOf(key)}
	pool.leaving = lists.Without(membersOf(pool.live), pool.members)
	for _, m := range pool.members {
		g := b.wantGroup(pool, m.zone, b.vms.byMember[m].subnet)
		g.members = append(g.members, m)
	}
	slices.SortFunc(pool.wanted, func(x, y *group) int { return cmp.Compare(x.key().Name, y.key().Name) })
	return pool
}

// wantGroup returns a pool's group for a zone and a subnetwork. A zero subnet matches any.
func (b *builder) wantGroup(pool *zonalPool, zone string, subnet link) *group {
	fits := func(g *group) bool {
		return g.zone == zone && (subnet == link{} || g.subnet == link{} || g.subnet == subnet)
	}
	if g := lists.Find(pool.wanted, fits); g != nil {
		return g
	}
	m := b.p.marks.mark(pool.owner, b.Record.Manager)
	if pool.owner.IsPool() {
		m.Manager = ""
	}
	kindSuffix := map[string]string{kindInstanceGroup: "-ig", kindEndpointGroup: "-neg"}[pool.kind]
	name := b.p.marks.Stem(pool.owner) + kindSuffix + strings.TrimPrefix(zone, b.p.cloud.Region)
	g := &group{object: b.p.wantedObject(pool.kind, naming.Free(name, keysOf(slices.Concat(pool.live, pool.wanted))), m), subnet: subnet}
	if live := lists.Find(pool.live, func(g *group) bool { return fits(g) && !slices.Contains(keysOf(pool.wanted), g.key()) }); live != nil {
		g.name = live.name
		g.shared = live.shared
	}
	g.zone, g.vms = zone, b.vms
	pool.wanted = append(pool.wanted, g)
	return g
}

// subnetForEmptyGroup returns the zero link if any subnetwork will do. Only a new endpoint group needs a subnetwork.
func (b *builder) subnetForEmptyGroup(zone string) (link, error) {
	inZone := func(g *group) bool { return g.zone == zone }
	if b.pool.kind == kindInstanceGroup || slices.ContainsFunc(slices.Concat(b.pool.live, b.pool.wanted), inZone) {
		return link{}, nil
	}
	return b.defaultSubnet()
}

// checkOneGroupEach refuses to put a VM in a second load-balanced instance group.
func (b *builder) checkOneGroupEach() error {
	if b.pool.kind != kindInstanceGroup {
		return nil
	}
	for _, g := range b.attached {
		for _, other := range b.snapshot.groups {
			if other.kind != kindInstanceGroup || other.zone != g.zone || other.name == g.name || !b.staysInUse(other) {
				continue
			}
			if both := lists.Common(g.members, other.members); len(both) > 0 {
				return b.groupConflict(both[0], other, fmt.Sprintf("which %s uses", other.users[0].key()))
			}
		}
		for _, m := range g.members {
			if other := cmp.Or(b.groupOf[m], g); other != g {
				return b.groupConflict(m, other, "which is in this input too")
			}
		}
	}
	for _, g := range b.attached {
		for _, m := range g.members {
			b.groupOf[m] = g
		}
	}
	return nil
}

// staysInUse reports whether some backend service will go on using a live group.
func (b *builder) staysInUse(g *group) bool {
	return slices.ContainsFunc(g.users, func(user *backendService) bool {
		intent, planned := b.intents[user.mark.owner()]
		if !user.ours || !planned || intent.Err != nil || intent.MembersOnly {
			return true
		}
		other := &builder{Intent: intent, live: b.snapshot.ownedBy(intent.Owner)}
		return !intent.Deletes() && other.poolOwner() == g.mark.owner() &&
			intent.Spec.GCE.Type != v1.GCETargetPool && intent.Spec.GCE.Groups != v1.GCEEndpointGroup
	})
}

func (b *builder) groupConflict(m member, other *group, relation string) error {
	remedy := "set gce.groups to EndpointGroup"
	if b.proxied() {
		remedy = "use gce.type BackendService, whose endpoint groups have no such limit"
	}
	if other.ours && other.mark.Namespace != "" && b.pool.owner.Namespace != "" {
		remedy = "give both load balancers the same backends.pool, or " + remedy
	}
	return model.FieldErrorf("spec.backends",
		"a VM can be in only one load-balanced instance group, and %s is in %s, %s; %s", m.name, other.nameWithOwner(), relation, remedy)
}
