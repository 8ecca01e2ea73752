package alibaba

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ballast/ballast/internal/engine"
	"github.com/ballast/ballast/internal/lists"
)

// successorGrace is how long a new member has to turn healthy, beyond the time that its probes take.
const successorGrace = time.Minute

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

func (l *listener) ports() engine.Ports {
	return engine.Ports{Protocol: strings.ToUpper(l.protocol), From: int(l.port), To: int(l.port)}
}

// Inspect implements engine.Snapshot. Nothing in the cloud can keep out the probes.
func (s *snapshot) Inspect(owner engine.Owner) (inspection engine.Inspection) {
	for _, l := range s.heldBy(owner).openListeners() {
		inspection.Check = cmp.Or(inspection.Check, engine.DescribeCheck(strings.ToUpper(l.check.protocol), int(l.check.port), l.check.uri))
		guarded := strings.HasPrefix(l.access, "whitelist") && (l.acl == nil || len(l.acl.entries) > 0 && !slices.Contains(l.acl.entries, "0.0.0.0/0"))
		if l.site.host.addressType == internet && !guarded {
			inspection.Public = append(inspection.Public, l.ports())
		}
	}
	return inspection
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
	return &engine.Gate{
		For:   "a healthy successor",
		Bound: successorGrace + time.Duration(users[0].check.interval*users[0].check.healthy)*time.Second,
		Open: func(ctx context.Context) (bool, error) {
			vs, err := g.p.verdicts(ctx, g.site.host.id)
			return !slices.ContainsFunc(users, func(l *listener) bool {
				healthy := func(m member) bool { return vs.of(l, m) == engine.Healthy }
				return slices.ContainsFunc(leaving, healthy) && !slices.ContainsFunc(staying, healthy)
			}), err
		},
	}
}
