package azure

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"
	"golang.org/x/sync/errgroup"

	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/ptr"
	"github.com/ballast/ballast/internal/retry"
)

// scaleSetReaders bounds the scale sets whose interfaces are listed at once.
const scaleSetReaders = 8

// optionalBound keeps a read that the observation can do without from delaying it for long.
const optionalBound = 15 * time.Second

// observation holds the API's replies. Operations are not listed: each object's provisioningState shows if it is being written.
type observation struct {
	balancers  []*armnetwork.LoadBalancer
	publicIPs  []*armnetwork.PublicIPAddress
	group      armnetwork.SecurityGroup
	network    armnetwork.VirtualNetwork
	interfaces []*armnetwork.Interface
	machines   []*armcompute.VirtualMachine
	scaleSets  []*armcompute.VirtualMachineScaleSet
	// stopped holds the folded IDs of the VMs and scale-set nodes that are known to be off.
	stopped map[string]bool
	zones   regionZones
	quotas  map[string]quota
}

// Observe implements provider.Provider.
func (p *Provider) Observe(ctx context.Context, focus provider.Focus) (provider.Snapshot, error) {
	o, err := p.readAll(ctx)
	if err != nil {
		return nil, err
	}
	s, err := newSnapshot(p, o).confirm(ctx, focus.Owners)
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (p *Provider) readAll(ctx context.Context) (*observation, error) {
	o := &observation{}
	subscription := "/subscriptions/" + p.cloud.Subscription
	providers := subscription + "/resourceGroups/" + p.cloud.ResourceGroup + "/providers/"
	var nodeInterfaces []*armnetwork.Interface
	power := &powerStates{p: p, stopped: map[string]bool{}}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		o.balancers, err = p.readBalancers(ctx, providers+"Microsoft.Network/loadBalancers")
		return err
	})
	group.Go(func() error { o.zones = p.readZones(ctx); return ctx.Err() })
	group.Go(func() error {
		o.quotas, _ = p.readQuotas(ctx) // quotas that cannot be read stop nothing
		return ctx.Err()
	})
	group.Go(func() error {
		return list(ctx, p, providers+"Microsoft.Network/networkInterfaces", networkVersion, &o.interfaces)
	})
	group.Go(func() error {
		return list(ctx, p, providers+"Microsoft.Compute/virtualMachines", computeVersion, &o.machines)
	})
	group.Go(func() error {
		return power.read(ctx, subscription+"/providers/Microsoft.Compute/virtualMachines", "statusOnly=true")
	})
	// The user's own IP may be in any resource group.
	group.Go(func() error {
		return list(ctx, p, subscription+"/providers/Microsoft.Network/publicIPAddresses", networkVersion, &o.publicIPs)
	})
	group.Go(func() (err error) {
		if err = list(ctx, p, providers+"Microsoft.Compute/virtualMachineScaleSets", computeVersion, &o.scaleSets); err == nil {
			nodeInterfaces, err = p.listNodes(ctx, o.scaleSets, power)
		}
		return err
	})
	group.Go(func() error {
		if err := get(ctx, p, "the Cloud's azure.securityGroup", p.securityGroupID(), &o.group); !provider.MayNotRead(p.firewalls, err) {
			return err
		}
		return nil
	})
	group.Go(func() error { return get(ctx, p, "the Cloud's azure.virtualNetwork", p.virtualNetworkID(), &o.network) })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	o.interfaces = append(o.interfaces, nodeInterfaces...)
	o.stopped = power.stopped
	return o, nil
}

func get[T any](ctx context.Context, p *Provider, what, id string, into *T) (err error) {
	*into, err = fetch[T](ctx, p, id)
	if err != nil {
		return fmt.Errorf("reading %s: %w", what, err)
	}
	return nil
}

// listNodes returns the interfaces of scale sets' nodes, and reads their power states.
// It leaves out flexible scale sets, whose nodes are ordinary VMs.
func (p *Provider) listNodes(
	ctx context.Context, sets []*armcompute.VirtualMachineScaleSet, power *powerStates,
) ([]*armnetwork.Interface, error) {
	interfaces := make([][]*armnetwork.Interface, len(sets))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(scaleSetReaders)
	for i, set := range sets {
		if ptr.Value(ptr.Value(set.Properties).OrchestrationMode) != armcompute.OrchestrationModeFlexible {
			group.Go(func() error {
				// A scale set that has no nodes answers 404.
				return retry.UnlessAbsent(list(ctx, p, ptr.Value(set.ID)+"/networkInterfaces", scaleSetNetworkVersion, &interfaces[i]))
			})
			group.Go(func() error { return power.read(ctx, ptr.Value(set.ID)+"/virtualMachines", "$expand=instanceView") })
		}
	}
	err := group.Wait()
	return slices.Concat(interfaces...), err
}

// inModel reports whether a scale set's model names a pool. It does so even while the set has no nodes.
func (o *observation) inModel(poolID string) bool {
	for _, set := range o.scaleSets {
		profile := ptr.Value(ptr.Value(ptr.Value(set.Properties).VirtualMachineProfile).NetworkProfile)
		for _, nic := range profile.NetworkInterfaceConfigurations {
			for _, configuration := range ptr.Value(nic.Properties).IPConfigurations {
				for _, pool := range ptr.Value(configuration.Properties).LoadBalancerBackendAddressPools {
					if strings.EqualFold(ptr.Value(pool.ID), poolID) {
						return true
					}
				}
			}
		}
	}
	return false
}
