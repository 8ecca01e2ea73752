package alibaba

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider/backends"
	"github.com/ballast/ballast/internal/ptr"
	"github.com/ballast/ballast/internal/retry"
)

// healthSpacing keeps the polling of health to a small share of the API's rate limit.
const healthSpacing = 200 * time.Millisecond

// asCheck describes the health check to the engine.
func (h healthCheck) asCheck() backends.Check {
	if h == (healthCheck{}) {
		return backends.Check{}
	}
	return backends.Check{
		Protocol: strings.ToUpper(h.protocol), Port: max(int(h.port), 0), Path: strings.TrimSuffix(h.uri, "?"),
		Timeout:  time.Duration(h.timeout) * time.Second,
		Settling: backends.SettlingTime(h.interval, h.timeout, h.healthy, h.unhealthy),
	}
}

func (p *Provider) readHealth(ctx context.Context, balancerID string) ([]wireHealth, error) {
	reply, err := read[struct {
		BackendServers struct{ BackendServer []wireHealth }
	}](ctx, p, "DescribeHealthStatus", params{"LoadBalancerId": balancerID})
	return reply.BackendServers.BackendServer, err
}

// verdictsIn picks the listener's verdicts from the rows for its whole load
// balancer. A member of the default group has no port.
func (l *listener) verdictsIn(rows []wireHealth) backends.Verdicts {
	verdicts := backends.Verdicts{}
	for _, row := range rows {
		if row.ListenerPort != l.port || row.Protocol != l.protocol {
			continue
		}
		key := backends.MemberKey{ID: row.ServerID, Port: row.Port}
		if ptr.Value(l.group).isDefault {
			key.Port = 0
		}
		verdicts[key] = map[string]model.Health{"normal": model.Healthy, "abnormal": model.Unhealthy}[row.ServerHealthStatus]
	}
	return verdicts
}

// probe returns the means to read the members' health. It returns nil if the listener is nil, is stopped or has no check.
func (l *listener) probe() *backends.Probe {
	if l == nil || !l.open() || l.check == (healthCheck{}) {
		return nil
	}
	return &backends.Probe{
		Check: l.check.asCheck(), Key: l.key().Name, Spacing: healthSpacing,
		Read: func(ctx context.Context, _ []backends.Member) (backends.Verdicts, error) {
			id, err := l.placement.findBalancerID(ctx)
			if err != nil {
				return nil, err
			}
			rows, err := l.p.readHealth(ctx, id)
			return l.verdictsIn(rows), err
		},
	}
}

// findBalancerID returns the load balancer's ID. It looks the load balancer up by name if it was created after the observation.
func (pl *placement) findBalancerID(ctx context.Context) (string, error) {
	if pl.balancer.id != "" {
		return pl.balancer.id, nil
	}
	sameName, err := pl.balancer.p.listBalancers(ctx, params{"LoadBalancerName": pl.balancer.name})
	for _, b := range sameName {
		if b.LoadBalancerName == pl.balancer.name && pl.balancer.p.markIn(b.Tags.index()).isOf(pl.balancer.mark.owner) {
			return b.LoadBalancerID, nil
		}
	}
	return "", cmp.Or(err, retry.Errorf(retry.Absent, "%s does not exist", pl.balancer.name))
}

// probe judges each VM by its worst open port. It returns nil if no listener checks anything.
func (pl *placement) probe() *backends.Probe {
	checking := lists.Filter(pl.listeners, func(l *listener) bool { return l.group != nil && l.probe() != nil })
	if len(checking) == 0 {
		return nil
	}
	return &backends.Probe{
		Check: checking[0].check.asCheck(), Key: pl.name, Spacing: healthSpacing,
		Read: func(ctx context.Context, _ []backends.Member) (backends.Verdicts, error) {
			rows, err := pl.balancer.p.readHealth(ctx, pl.balancer.id)
			return worstVerdicts(checking, rows), err
		},
	}
}

func worstVerdicts(listeners []*listener, rows []wireHealth) backends.Verdicts {
	return backends.Worst(lists.Map(listeners, func(l *listener) backends.Verdicts {
		verdicts, byVM := l.verdictsIn(rows), backends.Verdicts{}
		for _, m := range l.group.members {
			vm := backends.MemberKey{ID: m.serverID}
			health := cmp.Or(verdicts[backends.MemberKey{ID: m.serverID, Port: m.port}], model.HealthUnknown)
			if health.WorseThan(byVM[vm]) {
				byVM[vm] = health
			}
		}
		return byVM
	}))
}
