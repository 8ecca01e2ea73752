package azure

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/netrange"
	"github.com/ballast/ballast/internal/provider/backends"
	"github.com/ballast/ballast/internal/ptr"
)

// host is a VM or a scale-set node whose primary interface is in our virtual network.
type host struct {
	member
	// ipv6 is the same host at its IPv6 address, or nil.
	ipv6 *host
	tags map[string]*string
	// securityGroups lists the folded IDs of the groups on its subnet and its interface.
	securityGroups []string
	stopped, zonal bool

	// family identifies its availability set or scale set, or else the host. A family loses default outbound access together.
	family string
	// ownWayOut is set if it has a NAT gateway or a public IP. privateSubnet is set if its subnet gives no default outbound access.
	ownWayOut, privateSubnet bool
}

// scaleSetSegment comes before the scale set's name in a folded ID.
const scaleSetSegment = "/virtualmachinescalesets/"

func (m member) inScaleSet() bool { return strings.Contains(m.configuration, scaleSetSegment) }

type hosts struct {
	// all and byName have the hosts at their IPv4 addresses only.
	all []*host
	// byName holds each host under each of its names and IDs, in lower case.
	byName                map[string]*host
	byIP, byConfiguration map[string]*host
}

func newHosts(o *observation) *hosts {
	hs := &hosts{byName: map[string]*host{}, byIP: map[string]*host{}, byConfiguration: map[string]*host{}}
	subnets := map[string]armnetwork.SubnetPropertiesFormat{}
	for _, subnet := range ptr.Value(o.network.Properties).Subnets {
		subnets[fold(subnet.ID)] = ptr.Value(subnet.Properties)
	}
	primaries := map[string]*host{}
	for _, nic := range o.interfaces {
		vm := fold(ptr.Value(ptr.Value(nic.Properties).VirtualMachine).ID)
		if h := hostOf(nic, subnets); h != nil && vm != "" && (primaries[vm] == nil || ptr.Value(nic.Properties.Primary)) {
			primaries[vm] = h
		}
	}
	for _, vm := range o.machines {
		if h := primaries[fold(vm.ID)]; h != nil {
			h.name = fold(vm.Name)
			h.tags = vm.Tags
			h.zonal = len(vm.Zones) > 0
			properties := ptr.Value(vm.Properties)
			h.family = cmp.Or(fold(ptr.Value(properties.AvailabilitySet).ID), fold(ptr.Value(properties.VirtualMachineScaleSet).ID), fold(vm.ID))
			h.stopped = o.stopped[fold(vm.ID)]
			hs.add(h, fold(vm.ID), fold(properties.VMID))
		}
	}
	for _, set := range o.scaleSets {
		prefix := fold(ptr.Value(ptr.Value(ptr.Value(set.Properties).VirtualMachineProfile).OSProfile).ComputerNamePrefix)
		for id, h := range primaries {
			if number, ok := strings.CutPrefix(id, fold(set.ID)+"/virtualmachines/"); ok {
				h.name = fold(set.Name) + "_" + number
				h.tags = set.Tags
				h.zonal = len(set.Zones) > 0
				h.family = fold(set.ID)
				h.stopped = o.stopped[id]
				hs.add(h, id, computerName(prefix, number))
			}
		}
	}
	slices.SortFunc(hs.all, func(a, b *host) int { return cmp.Compare(a.name, b.name) })
	return hs
}

// computerName is what Kubernetes calls a scale set's node.
func computerName(prefix, number string) string {
	n, _ := strconv.ParseInt(number, 10, 64) // the API gives a number
	return fmt.Sprintf("%s%06s", prefix, strconv.FormatInt(n, 36))
}

// hostOf returns nil for an interface outside our network.
func hostOf(nic *armnetwork.Interface, subnets map[string]armnetwork.SubnetPropertiesFormat) *host {
	configurations := ptr.Value(nic.Properties).IPConfigurations
	for _, configuration := range configurations {
		properties := ptr.Value(configuration.Properties)
		subnet, inNetwork := subnets[fold(ptr.Value(properties.Subnet).ID)]
		if inNetwork && ptr.Value(properties.PrivateIPAddress) != "" && (ptr.Value(properties.Primary) || len(configurations) == 1) {
			failed := ptr.Value(nic.Properties.ProvisioningState) == stateFailed
			h := &host{
				member:         member{ip: *properties.PrivateIPAddress, configuration: fold(configuration.ID), failed: failed},
				securityGroups: []string{fold(ptr.Value(subnet.NetworkSecurityGroup).ID), fold(ptr.Value(nic.Properties.NetworkSecurityGroup).ID)},
				ownWayOut:      subnet.NatGateway != nil || properties.PublicIPAddress != nil,
				privateSubnet:  subnet.DefaultOutboundAccess != nil && !*subnet.DefaultOutboundAccess,
			}
			h.ipv6 = ipv6Of(configurations, h.member)
			return h
		}
	}
	return nil
}

// ipv6Of returns a host with only the member set, for an interface's IPv6 configuration. It is nil if there is none.
func ipv6Of(configurations []*armnetwork.InterfaceIPConfiguration, primary member) *host {
	for _, configuration := range configurations {
		if ip := canonical(ptr.Value(configuration.Properties).PrivateIPAddress); netrange.IsIPv6(ip) {
			return &host{member: member{ip: ip, primaryIP: primary.ip, configuration: fold(configuration.ID), failed: primary.failed}}
		}
	}
	return nil
}

func (hs *hosts) add(h *host, aliases ...string) {
	if second := h.ipv6; second != nil {
		m := second.member
		*second, m.name = *h, h.name
		second.member = m
		hs.byIP[m.ip], hs.byConfiguration[m.configuration] = second, second
	}
	hs.all = append(hs.all, h)
	hs.byIP[h.ip] = h
	hs.byConfiguration[h.configuration] = h
	for _, name := range append(aliases, h.name) {
		hs.byName[name] = h
	}
}

// named finds a host by name, resource ID, VM ID or Kubernetes provider ID, or returns nil.
func (hs *hosts) named(reference string) (*member, error) {
	if h := hs.byName[strings.ToLower(strings.TrimPrefix(reference, "azure://"))]; h != nil {
		return &h.member, nil
	}
	return nil, nil
}

func (hs *hosts) matching(selector map[string]string) []member {
	var members []member
	for _, h := range hs.all {
		if hasTags(h.tags, selector) {
			members = append(members, h.member)
		}
	}
	return members
}

// hasTags ignores the case of tags' names, as Azure does.
func hasTags(tags map[string]*string, selector map[string]string) bool {
	matches := 0
	for key, want := range selector {
		for name, tag := range tags {
			if strings.EqualFold(name, key) && ptr.Value(tag) == want {
				matches++
			}
		}
	}
	return matches == len(selector)
}

// membersOf returns a live pool's members, including members whose VM no longer exists.
func (hs *hosts) membersOf(item *armnetwork.BackendAddressPool) []member {
	var members []member
	properties := ptr.Value(item.Properties)
	for _, configuration := range properties.BackendIPConfigurations {
		id := fold(configuration.ID)
		nic, _, _ := strings.Cut(id, "/ipconfigurations/")
		members = append(members, cmp.Or(hs.byConfiguration[id], &host{member: member{name: lastName(nic), configuration: id}}).member)
	}
	if len(members) > 0 {
		return members
	}
	for _, address := range properties.LoadBalancerBackendAddresses {
		if ip := canonical(ptr.Value(address.Properties).IPAddress); ip != "" {
			// A deleted VM's name survives in the name of its entry.
			name := cmp.Or(strings.TrimSuffix(fold(address.Name), entrySuffix(ip)), ip)
			members = append(members, cmp.Or(hs.byIP[ip], &host{member: member{name: name, ip: ip}}).member)
		}
	}
	return members
}

// id identifies the member to the engine, alike in both families: by its host's IPv4 address. A deleted
// host in a NIC pool has no IP, and uses its IP configuration.
func (m member) id() string { return cmp.Or(m.primaryIP, m.ip, m.configuration) }

// idAt returns the id of the member that has an IP.
func (hs *hosts) idAt(ip string) string { return cmp.Or(ptr.Value(hs.byIP[ip]).id(), ip) }

func (hs *hosts) describe(m member) backends.Member {
	described := backends.Member{ID: m.id(), Name: m.name, Draining: m.down}
	switch h := hs.byIP[m.ip]; {
	case h == nil:
		described.State = backends.Gone
	case h.stopped:
		described.State = backends.Stopped
	}
	return described
}

func (hs *hosts) describeAll(members []member) []backends.Member {
	return lists.Map(members, hs.describe)
}
