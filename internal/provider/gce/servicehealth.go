package gce

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	compute "google.golang.org/api/compute/v1"

	"github.com/ballast/ballast/internal/engine"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/ptr"
)

// proxyGrace is how long Google's front ends are given to learn of a new proxy.
const proxyGrace = 5 * time.Minute

type verdicts map[member]engine.Health

func (vs verdicts) anyHealthy(members []member) bool {
	return slices.ContainsFunc(members, func(m member) bool { return vs[m] == engine.Healthy })
}

// probed asks about each group that the service has now. One that is gone has none.
func (s *backendService) probed(ctx context.Context) (verdicts, error) {
	current, err := s.get(ctx)
	if err != nil {
		return nil, engine.UnlessAbsent(err)
	}
	verdicts := verdicts{}
	for _, backend := range current.Backends {
		reply, err := s.groupHealth(ctx, &compute.ResourceGroupReference{Group: backend.Group})
		if refusal, ok := errors.AsType[*apiError](err); ok && (refusal.class() == engine.Absent || refusal.says("'group'")) {
			continue // it was detached just now
		}
		if err != nil {
			return nil, err
		}
		// There is one status for each forwarding rule.
		for _, status := range reply.HealthStatus {
			instance := parseLink(status.Instance)
			if m := (member{instance.location, instance.name}); status.HealthState == "HEALTHY" {
				verdicts[m] = engine.Healthy
			} else {
				verdicts[m] = cmp.Or(verdicts[m], engine.Unhealthy)
			}
		}
	}
	return verdicts, nil
}

func (s *backendService) groupHealth(ctx context.Context, group *compute.ResourceGroupReference) (*compute.BackendServiceGroupHealth, error) {
	if s.global {
		return read(ctx, s.p.api.BackendServices.GetHealth(s.p.cloud.Project, s.name, group))
	}
	return read(ctx, s.p.api.RegionBackendServices.GetHealth(s.p.cloud.Project, s.p.cloud.Region, s.name, group))
}

func (s *backendService) health(ctx context.Context) ([]engine.Backend, error) {
	verdicts, err := s.probed(ctx)
	return lists.Map(s.members(), func(m member) engine.Backend {
		return engine.Backend{Name: m.name, Health: cmp.Or(verdicts[m], engine.HealthUnknown)}
	}), err
}

// successorAmong holds a write back while it would take away the last healthy member
// of one of our services. Of those with one check, it asks one. It is nil if no write could.
func (s *snapshot) successorAmong(services []*backendService, staying, leaving []member) *engine.Gate {
	if len(staying) == 0 || len(leaving) == 0 {
		return nil
	}
	var asked []*backendService
	var probing int64
	for _, service := range services {
		h := s.heldBy(service.mark.owner())
		if !service.ours || !slices.Contains(h.servingServices(), service) ||
			slices.ContainsFunc(asked, func(other *backendService) bool { return other.check == service.check }) {
			continue
		}
		check := ptr.Value(lists.Find(slices.Concat(h.checks, s.nodes.checks), func(c *healthCheck) bool { return c.link() == service.check }))
		asked, probing = append(asked, service), max(probing, check.interval*check.healthy)
	}
	return engine.SuccessorGate(time.Duration(probing)*time.Second, func(ctx context.Context) (bool, error) {
		for _, service := range asked {
			verdicts, err := service.probed(ctx)
			if err != nil || verdicts.anyHealthy(leaving) && !verdicts.anyHealthy(staying) {
				return false, err
			}
		}
		return true, nil
	})
}

// proxyGate keeps the old address serving until a new proxy has a healthy member.
// Unlike passthrough, a proxy sends nothing before that.
func (d *designer) proxyGate(b *blueprint) *engine.Gate {
	if !d.proxied() || len(d.pool.members) == 0 || len(b.rules) == 0 || len(d.rulesOnFrontend()) == len(d.live.rules) {
		return nil
	}
	open := lists.Filter(b.services, func(service *backendService) bool {
		return slices.ContainsFunc(b.rules, func(rule *forwardingRule) bool { return rule.target.name == service.name })
	})
	return &engine.Gate{For: "the proxy to have a healthy backend", Bound: proxyGrace, Open: func(ctx context.Context) (bool, error) {
		for _, service := range open {
			if verdicts, err := service.probed(ctx); err != nil || !verdicts.anyHealthy(d.pool.members) {
				return false, err
			}
		}
		return true, nil
	}}
}
