package aws

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider/naming"
	"github.com/ballast/ballast/internal/ptr"
)

// references returns the addresses that a spec names.
func references(s *model.Spec) []string {
	return lists.NonEmpty(strings.Split(s.Address, ","))
}

func (s *snapshot) elasticIPCalled(reference string) *elasticIP {
	return lists.Find(s.elasticIPs, func(a *elasticIP) bool { return a.isCalled(reference) })
}

func (b *builder) wantsElasticIPs() bool { return ptr.Value(b.Spec.AWS.ElasticIPs) && !b.isInternal() }

// placePrivateIPs gives each named IP to the zone of its subnet. Unless the subnets are stated, the IP also chooses the subnet.
func (b *builder) placePrivateIPs(zones []zone) ([]zone, error) {
	for _, reference := range references(b.Spec) {
		ip, _ := netip.ParseAddr(reference) // a name is in no subnet
		n := lists.Find(b.snapshot.subnets, func(n *subnet) bool { return n.cidr.Contains(ip) })
		if n == nil {
			return nil, model.AddressErrorf("%q is not an IP in a subnet of %s, which an internal load balancer needs", reference, b.p.cloud.VPC)
		}
		z := findZone(zones, func(z zone) bool { return z.name == n.zone })
		switch {
		case len(b.Spec.AWS.Subnets) > 0 && ptr.Value(z).subnet != n.id:
			return nil, model.AddressErrorf("%s is in %s, which is not among aws.subnets", reference, n.id)
		case ptr.Value(z).ip != "":
			return nil, model.AddressErrorf("%s and %s are both in %s, and a load balancer has one address in each zone", z.ip, reference, n.zone)
		case z == nil:
			zones = append(zones, zone{name: n.zone})
			z = &zones[len(zones)-1]
		}
		z.subnet, z.privateIP, z.ip = n.id, reference, reference
	}
	return zones, nil
}

// placePublicIPs gives the zones the named addresses, and the others what they have or Elastic IPs of ours.
func (b *builder) placePublicIPs(zones []zone, live *balancer) error {
	named := references(b.Spec)
	if len(named) > len(zones) {
		return model.AddressErrorf("names %d addresses, and the load balancer has %d zones", len(named), len(zones))
	}
	var unplaced []zone
	for i, reference := range named {
		address, err := b.publicAddress(reference)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(slices.Concat(zones, unplaced), func(z zone) bool { return z.ip == address.ip }) {
			return model.AddressErrorf("names %s twice", address.ip)
		}
		z := findZone(zones, func(z zone) bool { return z.name == ptr.Value(live.zoneAt(address.ip)).name })
		if len(b.Spec.AWS.Subnets) == len(named) {
			z = &zones[i]
		}
		if z == nil {
			unplaced = append(unplaced, address)
		} else {
			z.ip, z.allocation = address.ip, address.allocation
		}
	}
	for _, address := range unplaced {
		z := zoneForNewAddress(zones, live)
		z.ip, z.allocation = address.ip, address.allocation
	}
	for i := range zones {
		if zones[i].ip == "" {
			b.placeUnnamed(&zones[i], ptr.Value(live.zoneNamed(zones[i].name)))
		}
	}
	return nil
}

// zoneForNewAddress prefers a new zone, which loses nothing, and then one whose Elastic IP is no longer named.
func zoneForNewAddress(zones []zone, live *balancer) *zone {
	return cmp.Or(
		findZone(zones, func(z zone) bool { return z.ip == "" && live.zoneNamed(z.name) == nil }),
		findZone(zones, func(z zone) bool { return z.ip == "" && ptr.Value(live.zoneNamed(z.name)).allocation != "" }),
		findZone(zones, func(z zone) bool { return z.ip == "" }),
	)
}

// publicAddress resolves a reference to an Elastic IP, or to the address that AWS has chosen for one of the owner's zones.
func (b *builder) publicAddress(reference string) (zone, error) {
	switch found := lists.Filter(b.snapshot.elasticIPs, func(a *elasticIP) bool { return a.isCalled(reference) }); {
	case len(found) > 1:
		return zone{}, model.AddressErrorf("both %s and %s are called %q; name one by its IP", found[0].ip, found[1].ip, reference)
	case len(found) == 1 && found[0].mark.id != "" && found[0].mark.id != b.mark.id:
		return zone{}, model.AddressErrorf("%s belongs to %s", found[0].ip, b.snapshot.describeOwner(&found[0].part))
	case len(found) == 1:
		return zone{ip: found[0].ip, allocation: found[0].id}, nil
	}
	switch holder := b.snapshot.balancerAt(reference); {
	case holder == nil:
		return zone{}, model.AddressErrorf("there is no Elastic IP %q in %s", reference, b.p.cloud.Region)
	case !slices.Contains(b.live.balancers, holder):
		return zone{}, model.AddressErrorf("%s belongs to %s", reference, b.snapshot.describeOwner(&holder.part))
	case holder.internal:
		return zone{}, model.AddressErrorf("%s is a private address, and the load balancer is to be public", reference)
	}
	b.warnings.Addf("%s is not an Elastic IP, so it cannot outlast this load balancer", reference)
	return zone{ip: reference}, nil
}

// placeUnnamed chooses the address of a zone for which the spec names none. Taking the field away is no reason to move.
func (b *builder) placeUnnamed(z *zone, live zone) {
	isOurs := slices.ContainsFunc(b.live.elasticIPs, func(a *elasticIP) bool { return a.id == live.allocation })
	switch ours := b.live.elasticIPIn(z.name); {
	case live.allocation != "" && !isOurs && b.Spec.Address == "":
		z.ip, z.allocation = live.ip, live.allocation
	case b.wantsElasticIPs() && ours != nil:
		z.ip, z.allocation = ours.ip, ours.id
	case b.wantsElasticIPs():
		z.pending = model.Key{Kind: kindElasticIP, Name: longName(b.stem, z.name)}
	case b.Spec.Address != "":
		b.warnings.Addf("spec.address has fewer addresses than it has zones, so AWS chooses the others")
	}
}

func (b *builder) chooseElasticIPs() {
	for _, z := range b.balancer.zones {
		if live := lists.Find(b.live.elasticIPs, func(a *elasticIP) bool { return a.id == z.allocation }); live != nil {
			b.elasticIPs = append(b.elasticIPs, &elasticIP{
				part: b.wantPart(kindElasticIP, live.key.Name, b.mark.brief()), zone: live.zone, ip: live.ip,
				handedOver: slices.ContainsFunc(references(b.Spec), live.isCalled),
			})
		} else if z.pending != (model.Key{}) {
			b.elasticIPs = append(b.elasticIPs, &elasticIP{part: b.wantPart(kindElasticIP, z.pending.Name, b.mark.brief()), zone: z.name})
		}
	}
}

func (s *snapshot) balancerAt(ip string) *balancer {
	return lists.Find(s.balancers, func(lb *balancer) bool {
		return lb.zoneAt(ip) != nil && (!lb.internal || s.observed.tags[lb.id] != nil)
	})
}

// describeOwner says whose a resource is, for an error.
func (s *snapshot) describeOwner(r *part) string {
	switch {
	case r.mark.ours:
		return s.names.Current(r.mark.owner).String()
	case r.mark.id != "":
		return naming.Namer{}.Current(r.mark.owner).String() + " of another cluster"
	}
	return r.key.String() + ", which is not ours"
}

// checkAddressesFree refuses an address that a zone is to get, and that something else holds or that AWS cannot give it.
func (b *builder) checkAddressesFree() error {
	for _, z := range b.balancer.zones {
		if z.ip == "" || ptr.Value(b.kept.zoneNamed(z.name)) == z {
			continue
		}
		holder := b.snapshot.balancerAt(z.ip)
		switch {
		case holder != nil && !slices.Contains(b.live.balancers, holder):
			return model.AddressErrorf("%s is in use by %s", z.ip, b.snapshot.describeOwner(&holder.part))
		case holder != nil && (holder != b.kept || holder.zoneAt(z.ip).name != z.name || z.allocation == "" && z.privateIP == ""):
			return model.AddressErrorf("%s cannot move while %s has it in %s; undo the edit, or destroy the load balancer first",
				z.ip, holder.key, holder.zoneAt(z.ip).name)
		}
		if err := b.checkUnclaimed(z.ip); err != nil {
			return err
		}
	}
	return nil
}

// checkUnclaimed refuses an Elastic IP that an earlier spec of the plan names, or that is on an interface other than
// an NLB's. The interface of an NLB that is not listed belongs to a deleted one, and will let go.
func (b *builder) checkUnclaimed(ip string) error {
	a := b.snapshot.elasticIPCalled(ip)
	isHolder := func(nic ec2types.NetworkInterface) bool { return ptr.Value(nic.NetworkInterfaceId) == a.interfaceID }
	if a != nil && a.interfaceID != "" && !slices.ContainsFunc(b.snapshot.observed.interfaces, isHolder) {
		return model.AddressErrorf("%s is in use by %s", ip, a.interfaceID)
	}
	names := func(reference string) bool { return reference == ip || a != nil && a.isCalled(reference) }
	for _, other := range b.intents {
		if other.Owner == b.Owner {
			break
		}
		if other.Spec != nil && other.Err == nil && slices.ContainsFunc(references(other.Spec), names) {
			return model.AddressErrorf("%s also names %s, and an address serves one load balancer on AWS", other.Owner, ip)
		}
	}
	return nil
}
