package gce

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/sync/errgroup"
	compute "google.golang.org/api/compute/v1"

	"github.com/ballast/ballast/internal/engine"
)

// healthReaders bounds one pool's reads, since the API answers for one VM at a time.
const healthReaders = 8

// Health implements engine.Snapshot.
func (s *snapshot) Health(ctx context.Context, owner engine.Owner) ([]engine.Backend, error) {
	if service := s.heldBy(owner).currentService(); service != nil {
		backends, err := service.health(ctx)
		return backends, cmp.Or(s.heldBy(owner).unread(), err)
	}
	pool := s.heldBy(owner).currentPool()
	if pool == nil {
		return nil, nil
	}
	backends := make([]engine.Backend, len(pool.members))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(healthReaders)
	for i, m := range pool.members {
		backends[i].Name = m.name
		group.Go(func() (err error) {
			backends[i].Health, err = pool.health(ctx, m)
			return err
		})
	}
	return backends, group.Wait()
}

func (t *targetPool) health(ctx context.Context, m member) (engine.Health, error) {
	if t.check == "" {
		return engine.Unchecked, nil
	}
	instance := &compute.InstanceReference{Instance: t.p.instanceLink(m)}
	reply, err := read(ctx, t.p.api.TargetPools.GetHealth(t.p.cloud.Project, t.p.cloud.Region, t.name, instance))
	switch {
	case engine.ClassOf(err) == engine.Absent:
		return engine.Unhealthy, nil
	case err != nil:
		return engine.HealthUnknown, err
	case len(reply.HealthStatus) == 0:
		return engine.HealthUnknown, nil
	}
	// There is one status for each forwarding rule.
	for _, status := range reply.HealthStatus {
		if status.HealthState == "HEALTHY" {
			return engine.Healthy, nil
		}
	}
	return engine.Unhealthy, nil
}

// successorGate holds a write back while it would take away the last healthy
// member of a live pool. It is nil if no write could.
func (t *targetPool) successorGate(staying, leaving []member, check checkSettings) *engine.Gate {
	if t.check == "" || len(staying) == 0 || len(leaving) == 0 {
		return nil
	}
	return engine.SuccessorGate(time.Duration(check.interval*check.healthy)*time.Second, func(ctx context.Context) (bool, error) {
		if healthy, err := t.anyHealthy(ctx, staying); healthy || err != nil {
			return healthy, err
		}
		healthy, err := t.anyHealthy(ctx, leaving)
		return !healthy, err
	})
}

func (t *targetPool) anyHealthy(ctx context.Context, members []member) (bool, error) {
	for _, m := range members {
		if health, err := t.health(ctx, m); health == engine.Healthy || err != nil {
			return err == nil, err
		}
	}
	return false, nil
}
