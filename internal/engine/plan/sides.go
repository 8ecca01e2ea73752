package plan

import (
	"cmp"
	"errors"
	"slices"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/netrange"
	"github.com/ballast/ballast/internal/provider"
)

// A provider builds each family of a load balancer as a load balancer by itself: a side. This
// file splits an item into its sides for the provider, and joins what the provider says of them.

// Side is one family of an item.
type Side struct {
	// Intent has no Spec if the side is to go, which it may while the other side stays.
	model.Intent
	Desired provider.Desired

	item *Item
	// target is the live address that it is to be on. It is nil if the provider has to find or allocate one.
	target *provider.Address
	// sharers lists the changing sides that give its sharedAddress, itself included.
	sharers []*Side
	// takesOver is set if it becomes the owner of a retained address.
	takesOver bool
}

// SidesOf lists the live sides of a load balancer, IPv4 first.
func (inv *Inventory) SidesOf(owner model.Owner) []provider.LiveLoadBalancer {
	var sides []provider.LiveLoadBalancer
	for _, side := range owner.Sides() {
		if live, exists := inv.Sides[side]; exists {
			sides = append(sides, live)
		}
	}
	return sides
}

func joinSides(sides []provider.LiveLoadBalancer) provider.LiveLoadBalancer {
	all := sides[0]
	all.Owner = all.Owner.Base()
	for _, other := range sides[1:] {
		all.Addresses = slices.Concat(all.Addresses, other.Addresses)
		all.Hostname = cmp.Or(all.Hostname, other.Hostname)
		all.Ports = netrange.NewPortSet(slices.Concat(all.Ports, other.Ports)...)
		all.Record.Protect = all.Record.Protect || other.Record.Protect
		all.Record.Retain = all.Record.Retain || other.Record.Retain
		all.Record.Alias = model.LatestAlias(all.Record.Alias, other.Record.Alias)
	}
	return all
}

// Serving describes the side that stands for a load balancer's members. That is IPv4, unless only IPv6 serves.
func (inv *Inventory) Serving(owner model.Owner) provider.Serving {
	first, hasFirst := inv.Sides[owner]
	if second, exists := inv.Sides[owner.In(v1.IPv6)]; exists && (!hasFirst || len(first.Ports) == 0 && len(second.Ports) > 0) {
		owner = second.Owner
	}
	return inv.Snapshot.Serving(owner)
}

// RunningOperations lists the operations of both sides. It leaves out operations that only wait for a drain.
func (inv *Inventory) RunningOperations(owner model.Owner) []provider.Operation {
	operations := inv.Snapshot.RunningOperations(owner)
	if !owner.IsZero() {
		operations = slices.Concat(operations, inv.Snapshot.RunningOperations(owner.In(v1.IPv6)))
	}
	return lists.Filter(operations, func(op provider.Operation) bool { return !op.Drains })
}

// split returns the sides that an item has or wants.
func (g *Graph) split(item *Item) []*Side {
	var sides []*Side
	for _, owner := range item.Owner.Sides() {
		live, exists := g.Live.Sides[owner]
		s := &Side{Intent: item.Intent, item: item}
		s.Owner, s.Claimed = owner, g.Claimed
		if owner.IPv6 {
			s.Release, s.HandsBack = false, false // no upstream controller takes it back
		}
		wanted := item.wants(owner.Family())
		switch {
		case item.MembersOnly && exists:
			s.Spec = new(*item.Spec.In(owner.Family()))
			s.Spec.Ports, s.Record = item.Spec.Ports, live.Record
		case item.MembersOnly:
			continue
		case wanted:
			s.Spec = item.Spec.In(owner.Family())
			s.Record.Closed = item.Spec.Closes(owner.Family())
			// It stays set when ports start again, since the record may be written before the firewall.
			s.Record.Restricted = len(s.Spec.SourceRanges) > 0 && (len(s.Spec.OpenPorts()) == 0 || live.Record.Restricted)
		case exists, item.Spec == nil && (!owner.IPv6 || item.ReleaseAddress):
			s.Spec, s.Follow, s.Release, s.HandsBack = nil, nil, false, false
		default:
			continue
		}
		sides = append(sides, s)
	}
	return sides
}

func (item *Item) wants(family v1.IPFamily) bool {
	return item.Spec != nil && item.Spec.Has(family) && (family == v1.IPv4 || item.noIPv6 == nil)
}

// describe asks the provider what the items want.
func (g *Graph) describe() bool {
	var sides []*Side
	for _, item := range g.Items {
		item.reset()
		if !item.Owner.IsZero() && (!item.Release || item.HandsBack) {
			item.Sides = g.split(item)
			sides = append(sides, item.Sides...)
		}
	}
	g.place(sides)
	for i, desired := range g.Live.Describe(lists.Map(sides, func(s *Side) model.Intent { return s.Intent })) {
		sides[i].Desired = desired
	}
	g.checkSharers(sides)
	complete := true
	for _, item := range g.Items {
		if item.Err == nil && g.doesWithoutIPv6(item) {
			complete = false
		} else if item.Err == nil && len(item.Sides) > 0 {
			item.Desired = g.join(item)
		}
	}
	return complete && g.each(func(item *Item) error { return item.Desired.Err })
}

// reset forgets what an earlier attempt at the graph has worked out.
func (item *Item) reset() {
	item.Nodes, item.Sides = nil, nil
	item.assessment = assessment{}
	item.CheckWatch = nil
	item.placed = placed{}
	if item.Err == nil && item.only == nil {
		item.advice, item.DriftErr = nil, nil
	}
}

func (s *Side) failure() error { return cmp.Or(s.Err, s.Desired.Err) }

// doesWithoutIPv6 drops the IPv6 side of an item that only prefers it, if that side cannot be built.
func (g *Graph) doesWithoutIPv6(item *Item) bool {
	_, exists := g.Live.Sides[item.Owner.In(v1.IPv6)]
	if exists || len(item.Sides) < 2 || item.Spec == nil || !item.Spec.IPv6IsOptional || item.Sides[0].failure() != nil {
		return false
	}
	item.noIPv6 = item.Sides[1].failure()
	if item.noIPv6 != nil {
		item.Warnings = append(slices.Clip(item.Warnings), model.IPv4OnlyWarning+item.noIPv6.Error())
	}
	return item.noIPv6 != nil
}

// join returns what an item's sides want together.
func (g *Graph) join(item *Item) provider.Desired {
	sides := lists.Filter(item.Sides, func(s *Side) bool { return !errors.Is(s.failure(), provider.ErrNothingToFollow) })
	if len(sides) == 0 {
		return provider.Desired{Err: provider.ErrNothingToFollow}
	}
	// The members and the check are the same on both sides. They are taken from a side that will serve, if there is one.
	all := cmp.Or(lists.Find(sides, func(s *Side) bool { return s.Spec != nil && !s.Record.Closed }), sides[0]).Desired
	all.Resources, all.Addresses, all.Neighbours, all.Gaps, all.Warnings, all.Err = nil, nil, nil, nil, nil, nil
	for _, s := range sides {
		s.addTo(&all)
	}
	if item.only != nil {
		all.Resources = slices.DeleteFunc(all.Resources, func(r provider.Resource) bool { return !item.only[r.Key] })
	}
	if item.MembersOnly {
		live := g.Live.Balancers[item.Owner]
		all.Hostname = live.Hostname
		all.Addresses = lists.Map(live.Addresses, func(ip string) provider.Value { return provider.Value{Known: ip} })
	}
	return all
}

func (s *Side) addTo(all *provider.Desired) {
	earlier := all.Resources
	for _, r := range s.Desired.Resources {
		if !r.Shared {
			r.Owner = s.Owner
		}
		if i := slices.IndexFunc(earlier, func(other provider.Resource) bool { return other.Key == r.Key }); i >= 0 {
			all.Resources[i].Needs = slices.Concat(all.Resources[i].Needs, r.Needs)
		} else {
			all.Resources = append(all.Resources, r)
		}
	}
	if s.Spec != nil {
		all.Addresses = append(all.Addresses, s.Desired.Addresses...)
		all.Hostname = cmp.Or(all.Hostname, s.Desired.Hostname)
	}
	all.Neighbours = append(all.Neighbours, lists.Filter(s.Desired.Neighbours, func(n provider.Neighbour) bool {
		return n.Owner.Base() != s.Owner.Base()
	})...)
	all.Gaps = append(all.Gaps, s.Desired.Gaps...)
	for _, warning := range s.Desired.Warnings {
		all.Warnings.Add(warning)
	}
	all.Err = cmp.Or(all.Err, s.failure())
}

// side returns the item's side that a resource belongs to, or nil.
func (item *Item) side(owner model.Owner) *Side {
	return lists.Find(item.Sides, func(s *Side) bool { return s.Owner == owner })
}

// sideIntents splits intents as planning them will.
func (inv *Inventory) sideIntents(intents []model.Intent) []model.Intent {
	g := Graph{Live: inv}
	var all []model.Intent
	for _, intent := range intents {
		if intent.Release {
			all = append(all, intent)
			continue
		}
		for _, s := range g.split(&Item{Intent: intent}) {
			all = append(all, s.Intent)
		}
	}
	return all
}

// recordOf returns the record to store with one side.
func (item *Item) recordOf(owner model.Owner) model.Record {
	if s := item.side(owner); s != nil {
		return s.Record
	}
	return item.Record
}
