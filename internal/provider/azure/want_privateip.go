package azure

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/netrange"
	"github.com/ballast/ballast/internal/ptr"
)

// choosePrivateAddress gives the wanted site its subnet, and its address if that is known.
func (b *builder) choosePrivateAddress(at *site) error {
	subnet, err := b.chooseSubnet()
	if err != nil {
		return &model.FieldError{Field: "spec.azure.subnet", Message: err.Error()}
	}
	at.subnetID, at.address = ptr.Value(subnet.ID), cmp.Or(b.Placement.IP, b.Spec.Address)
	if at.address == "" {
		// Ask again for the address of a frontend that was deleted by hand, if that address is still free.
		lost := b.snapshot.rememberedAddress(b.live)
		if lost != "" && b.Spec.SharedAddress == "" && b.snapshot.siteAt(lost) == nil && b.checkPrivateAddress(subnet, lost) == nil {
			at.address = lost
		}
		return nil
	}
	if err := b.checkPrivateAddress(subnet, at.address); err != nil {
		return &model.FieldError{Field: "spec.address", Message: err.Error()}
	}
	return nil
}

// chooseSubnet goes by the spec, then by the address that the engine has chosen, then by the Cloud, then by the current address.
func (b *builder) chooseSubnet() (*armnetwork.Subnet, error) {
	name := b.Spec.Azure.Subnet
	if at := b.snapshot.siteAt(b.Placement.IP); at != nil {
		name = cmp.Or(name, lastName(at.subnetID))
	}
	if b.upstream == "" {
		name = cmp.Or(name, b.p.cloud.Subnet)
	}
	for _, own := range []*owned{b.live, b.snapshot.ownedBy(b.Owner.Base())} {
		if current := own.currentFrontend(); current != nil {
			name = cmp.Or(name, lastName(current.subnetID))
		}
	}
	subnet := lists.Find(b.snapshot.subnets, func(subnet *armnetwork.Subnet) bool { return strings.EqualFold(ptr.Value(subnet.Name), name) })
	switch {
	case name == "":
		return nil, errors.New("is needed for an internal load balancer; set it here or in the Cloud")
	case subnet == nil:
		return nil, fmt.Errorf("the network %s has no subnet %q", b.p.cloud.VirtualNetwork, name)
	case b.Owner.IPv6 && !hasIPv6(subnet):
		return nil, fmt.Errorf("the subnet %s has no IPv6 range", name)
	}
	return subnet, nil
}

func rangesOf(subnet armnetwork.Subnet) []string {
	properties := ptr.Value(subnet.Properties)
	return lists.NonEmpty(lists.Map(append(slices.Clone(properties.AddressPrefixes), properties.AddressPrefix), ptr.Value))
}

func (b *builder) checkPrivateAddress(subnet *armnetwork.Subnet, address string) error {
	switch ranges, at := netrange.OfFamily(rangesOf(*subnet), b.Owner.IPv6), b.snapshot.siteAt(address); {
	case !netrange.AnyOverlap([]string{address}, ranges):
		return fmt.Errorf("%s is not in the subnet %s (%s)", address, ptr.Value(subnet.Name), strings.Join(ranges, ", "))
	case at != nil && !at.isOurs() && !b.snapshot.isVacant(at) || b.snapshot.hosts.byIP[address] != nil:
		return fmt.Errorf("%s is in use", address)
	}
	return nil
}
