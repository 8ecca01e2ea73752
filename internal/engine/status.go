package engine

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
)

// healthReaders bounds the load balancers whose health is read at once.
const healthReaders = 8

// Status is a load balancer as the cloud alone shows it.
type Status struct {
	Owner   Owner
	Manager string
	Protect bool
	Address string
	// Ports lists what is open, as in "TCP/80" or "UDP/5000-5010".
	Ports     []string
	Resources []ResourceRef
	Backends  []Backend
	// Problems explains why backends get no traffic, if any do not.
	Problems []string
	// Err is set if health could not be read.
	Err error
}

// Status describes the cluster's load balancers that choose picks, whoever manages them.
func (eng *Engine) Status(ctx context.Context, choose func([]Holding) ([]Holding, error)) ([]Status, error) {
	live, err := eng.scheduler.observe(ctx)
	if err != nil {
		return nil, err
	}
	holdings, err := choose(slices.Clone(live.Holdings()))
	if err != nil {
		return nil, err
	}
	slices.SortFunc(holdings, func(a, b Holding) int { return a.Owner.Compare(b.Owner) })
	statuses := make([]Status, len(holdings))
	var group errgroup.Group
	group.SetLimit(healthReaders)
	for i, holding := range holdings {
		group.Go(func() error {
			backends, err := live.Health(ctx, holding.Owner)
			statuses[i] = Status{
				Owner: holding.Owner, Manager: string(holding.Record.Manager), Protect: holding.Record.Protect, Address: holding.Address, Ports: holding.Ports,
				Resources: references(live.usedBy(holding.Owner)), Backends: backends, Err: UnlessAbsent(err),
			}
			if err == nil {
				statuses[i].Problems = diagnose(holding, backends, live.Inspect(holding.Owner))
			} else if statuses[i].Err == nil {
				statuses[i].Problems = []string{"a part of it was deleted while it was being read; look again"}
			}
			return nil
		})
	}
	return statuses, group.Wait()
}
