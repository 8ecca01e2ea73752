package alibaba

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/ballast/ballast/internal/engine"
	"github.com/ballast/ballast/internal/lists"
)

// verdicts is what a load balancer says of each member of each listener.
type verdicts []wireHealth

func (p *Provider) verdicts(ctx context.Context, balancerID string) (verdicts, error) {
	reply, err := read[struct {
		BackendServers struct{ BackendServer verdicts }
	}](ctx, p, "DescribeHealthStatus", params{"LoadBalancerId": balancerID})
	return reply.BackendServers.BackendServer, err
}

func (vs verdicts) of(l *listener, m member) engine.Health {
	if l.check == (healthCheck{}) {
		return engine.Unchecked
	}
	for _, v := range vs {
		if v.ListenerPort == l.port && v.Protocol == l.protocol && v.ServerID == m.serverID && v.Port == cmp.Or(m.port, l.backendPort) {
			return cmp.Or(map[string]engine.Health{"normal": engine.Healthy, "abnormal": engine.Unhealthy}[v.ServerHealthStatus], engine.HealthUnknown)
		}
	}
	return engine.HealthUnknown
}

// Health implements engine.Snapshot. A backend is as healthy as its worst open port.
func (s *snapshot) Health(ctx context.Context, owner engine.Owner) ([]engine.Backend, error) {
	h := s.heldBy(owner)
	if len(h.sites) == 0 {
		return nil, nil
	}
	vs, err := s.p.verdicts(ctx, h.sites[0].host.id)
	fromBest := []engine.Health{"", engine.Unchecked, engine.Healthy, engine.HealthUnknown, engine.Unhealthy}
	worst := map[string]int{}
	for _, g := range h.sites[0].groups {
		for _, m := range g.members {
			worst[m.name] = max(worst[m.name], 0)
			for _, l := range lists.Filter(g.users(), (*listener).open) {
				worst[m.name] = max(worst[m.name], slices.Index(fromBest, vs.of(l, m)))
			}
		}
	}
	return lists.Map(slices.Sorted(maps.Keys(worst)), func(name string) engine.Backend {
		return engine.Backend{Name: name, Health: cmp.Or(fromBest[worst[name]], engine.HealthUnknown)}
	}), cmp.Or(h.sites[0].host.unread, err)
}

// successorGate holds a removal from a live group back while it would take away
// the last healthy member of one of its listeners.
func (g *group) successorGate(staying, leaving []member) *engine.Gate {
	if len(staying) == 0 || len(leaving) == 0 {
		return nil
	}
	users := lists.Filter(g.users(), (*listener).open)
	if len(users) == 0 {
		return nil
	}
	return engine.SuccessorGate(time.Duration(users[0].check.interval*users[0].check.healthy)*time.Second, func(ctx context.Context) (bool, error) {
		vs, err := g.p.verdicts(ctx, g.site.host.id)
		return !slices.ContainsFunc(users, func(l *listener) bool {
			healthy := func(m member) bool { return vs.of(l, m) == engine.Healthy }
			return slices.ContainsFunc(leaving, healthy) && !slices.ContainsFunc(staying, healthy)
		}), err
	})
}
