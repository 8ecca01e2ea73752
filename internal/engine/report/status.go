// Package report derives read-only views from an observation: status, health, audits and exports.
package report

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/ballast/ballast/internal/engine/plan"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/netrange"
	"github.com/ballast/ballast/internal/parallel"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/provider/backends"
	"github.com/ballast/ballast/internal/ptr"
	"github.com/ballast/ballast/internal/retry"
)

const (
	// healthReaders bounds the load balancers whose health is read at once.
	healthReaders = 8
	// PassLifetime is how long a pass over many load balancers reuses one answer about health.
	PassLifetime = 30 * time.Second
)

// Status is a load balancer as the cloud alone shows it.
type Status struct {
	Owner   model.Owner
	Manager string
	Protect bool
	// RetainAddress and SharedAddress are as recorded. SharedWith lists the other load balancers on its address.
	RetainAddress bool
	SharedAddress string
	SharedWith    []model.Owner
	model.Endpoint
	// Ports lists what is open, as in "TCP/80" or "UDP/5000-5010".
	Ports     []string
	Resources []model.ResourceRef
	Backends  []model.Backend
	// MinHealthy is how many of the Backends have to be healthy.
	MinHealthy int
	// Problems explains why backends get no traffic, if any do not.
	Problems []string
	// Err is set if health could not be read.
	Err error
}

// Undecided reports whether too few backends are healthy, and some of the others have no verdict.
func (s *Status) Undecided() bool {
	healthy := lists.Filter(s.Backends, func(b model.Backend) bool { return b.Health.Serves() })
	return len(s.Ports) > 0 && len(healthy) < max(s.MinHealthy, 1) &&
		slices.ContainsFunc(s.Backends, func(b model.Backend) bool { return b.Health == model.HealthUnknown })
}

// Statuses describes some load balancers, in the order of their names.
func Statuses(ctx context.Context, live *plan.Inventory, balancers []provider.LiveLoadBalancer) []Status {
	slices.SortFunc(balancers, func(a, b provider.LiveLoadBalancer) int { return a.Owner.Compare(b.Owner) })
	shared := backends.NewReader(PassLifetime)
	return parallel.Map(ctx, healthReaders, balancers, func(ctx context.Context, existing provider.LiveLoadBalancer) Status {
		return StatusOf(ctx, live, existing, shared)
	})
}

// StatusOf reads one load balancer's health, and explains it. A backend counts as healthy only if it is so in every family that serves.
func StatusOf(ctx context.Context, inv *plan.Inventory, existing provider.LiveLoadBalancer, shared *backends.Reader) Status {
	sides := servingSides(inv, existing.Owner)
	status := healthOf(ctx, inv, sides[0], shared)
	for _, side := range sides[1:] {
		status.add(healthOf(ctx, inv, side, shared))
	}
	record := existing.Record
	status.Owner, status.Manager, status.Protect = existing.Owner, string(record.Manager), record.Protect
	status.RetainAddress, status.SharedAddress, status.SharedWith = record.Retain, record.Share, inv.SharersOf(existing.Owner)
	status.Endpoint = existing.Endpoint
	status.Ports = lists.Map(existing.Ports, netrange.Ports.String)
	status.Resources = plan.References(inv.UsedBy(existing.Owner))
	return status
}

// servingSides lists a load balancer's sides, without one that its source ranges close.
func servingSides(inv *plan.Inventory, owner model.Owner) []provider.LiveLoadBalancer {
	sides := inv.SidesOf(owner)
	if open := lists.Filter(sides, func(side provider.LiveLoadBalancer) bool { return !side.Record.Closed }); len(open) > 0 {
		return open
	}
	return sides
}

// add takes in the health of the IPv6 side.
func (s *Status) add(ipv6 Status) {
	s.Err = cmp.Or(s.Err, ipv6.Err)
	for _, problem := range lists.Without(ipv6.Problems, s.Problems) {
		s.Problems = append(s.Problems, "over IPv6, "+problem)
	}
	failing := map[string]model.Health{}
	for _, backend := range ipv6.Backends {
		if !backend.Health.Serves() {
			failing[backend.Name] = backend.Health
		}
	}
	for i, backend := range s.Backends {
		if backend.Health.Serves() {
			s.Backends[i].Health = cmp.Or(failing[backend.Name], backend.Health)
		}
	}
}

// healthOf returns the part of a status that is about one side's backends.
func healthOf(ctx context.Context, inv *plan.Inventory, existing provider.LiveLoadBalancer, shared *backends.Reader) Status {
	serving, inspection := inv.Snapshot.Serving(existing.Owner), inv.Inspect(existing.Owner)
	if len(inspection.Blocked) > 0 {
		shared = shared.Alone() // a firewall may block the probes of this load balancer only
	}
	verdicts, err := shared.ReadAll(ctx, serving.Pool())
	err = cmp.Or(serving.Err, err)
	status := Status{
		Backends: lists.Map(serving.Members, func(m backends.Member) model.Backend {
			return model.Backend{Name: m.Name, Health: verdicts.Of(m)}
		}),
		Err: retry.UnlessAbsent(err),
	}
	if len(existing.Ports) > 0 {
		status.MinHealthy = existing.Record.MinHealthy.Of(max(len(backends.Staying(serving.Members)), 1), existing.Owner)
	}
	if err == nil {
		status.Problems = append(diagnose(existing, serving, verdicts, inspection), inspection.Problems...)
	} else if status.Err == nil {
		status.Problems = []string{"a part of it was deleted while it was being read; look again"}
	}
	return status
}

// diagnose explains why some or all of a load balancer's backends get no traffic.
func diagnose(existing provider.LiveLoadBalancer, s provider.Serving, verdicts backends.Verdicts, inspection provider.Inspection) []string {
	switch {
	case len(existing.Ports) == 0:
		return []string{"no port is open; apply it, unless all are meant to be stopped"}
	case len(s.Members) == 0:
		return []string{"it has no backends; check that its selector, instances or Nodes name VMs in the Cloud's network"}
	}
	return backends.Diagnose(s.Members, verdicts, ptr.Value(s.Probe).Check, inspection.Blocked)
}
