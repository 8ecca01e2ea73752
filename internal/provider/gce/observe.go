package gce

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	compute "google.golang.org/api/compute/v1"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/retry"
)

// observation holds the API's answers, one list for each kind. The lists have what
// is global, and what is in our region and its zones.
type observation struct {
	started        time.Time
	operations     []*compute.Operation
	addresses      []*compute.Address
	rules          []*compute.ForwardingRule
	pools          []*compute.TargetPool
	services       []*compute.BackendService
	proxies        []*compute.TargetTcpProxy
	legacyChecks   []*compute.HttpHealthCheck
	checks         []*compute.HealthCheck
	firewalls      []*compute.Firewall
	instances      []*compute.Instance
	instanceGroups []*compute.InstanceGroup
	endpointGroups []*compute.NetworkEndpointGroup
	// subnets is empty if we may not list subnetworks.
	subnets []*compute.Subnetwork
	// groups has the zonal groups of both kinds. readGroups says whose members are read.
	groups []*group
	// cannotPatchFirewalls is set if the role is known to lack compute.firewalls.get, which a patch needs.
	cannotPatchFirewalls bool
	// firewallsUnread is set if listing them was refused, and the firewall lifecycle allows for that.
	firewallsUnread bool
	policies        policyRead

	// mu guards the fields below while the lists are read.
	mu sync.Mutex
	// down lists the zones that some list could not reach. zones has all of the region's, if some list has named even empty ones.
	down, zones []string
}

func (o *observation) noteZones(zones []string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.zones = lists.Set(o.zones, zones)
}

func (o *observation) noteDown(zone string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.down = lists.Set(o.down, []string{zone})
}

// Observe implements provider.Provider.
func (p *Provider) Observe(ctx context.Context, focus provider.Focus) (provider.Snapshot, error) {
	// Operations are read first. Otherwise an operation could end between the read of its resource and
	// the read of operations, and nothing would show that the view is stale.
	o := &observation{started: time.Now()}
	if err := p.listOperations(ctx, o); err != nil {
		return nil, err
	}
	if err := inParallel(ctx, o, p.listFrontends, p.listBalancers, p.listBackends, p.listNetwork); err != nil {
		return nil, err
	}
	o.instances = lists.Filter(o.instances, func(vm *compute.Instance) bool { return !slices.Contains(o.down, parseLink(vm.SelfLink).zone()) })
	listed := o.index()
	p.memory.noteLists(listed, o.down)
	if err := p.rereadWritten(ctx, o, listed); err != nil {
		return nil, err
	}
	o.cannotPatchFirewalls = p.cannotPatchFirewalls(ctx, o)
	s, err := p.completeSnapshot(ctx, o, focus)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// cannotPatchFirewalls asks only if one of our allows is strong, since a plan then patches it although no spec has changed.
func (p *Provider) cannotPatchFirewalls(ctx context.Context, o *observation) bool {
	strong := lists.Find(o.firewalls, func(f *compute.Firewall) bool {
		_, ours := p.marks.IDIn(f.Name)
		return ours && f.Priority == strongPriority && strings.HasSuffix(f.Name, allowSuffix)
	})
	if strong == nil {
		return false
	}
	_, err := p.get(ctx, parseLink(strong.SelfLink))
	return retry.ClassOf(err) == retry.Denied
}
