package aws

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider/backends"
	"github.com/ballast/ballast/internal/ptr"
	"github.com/ballast/ballast/internal/retry"
)

// healthSpacing keeps the polling of health to a small share of the API's rate limit.
const healthSpacing = 200 * time.Millisecond

// trafficPort has each member checked on its own port.
const trafficPort = "traffic-port"

// healthCheck is a target group's. Its times are in seconds.
type healthCheck struct {
	protocol, path string
	// port is 0 for each member's own.
	port                                  int32
	interval, timeout, healthy, unhealthy int32
}

func liveCheck(item elbtypes.TargetGroup) healthCheck {
	port, _ := strconv.ParseInt(ptr.Value(item.HealthCheckPort), 10, 32) // trafficPort gives 0
	h := healthCheck{
		protocol: string(item.HealthCheckProtocol), port: int32(port),
		interval: ptr.Value(item.HealthCheckIntervalSeconds), timeout: ptr.Value(item.HealthCheckTimeoutSeconds),
		healthy: ptr.Value(item.HealthyThresholdCount), unhealthy: ptr.Value(item.UnhealthyThresholdCount),
	}
	if h.protocol != tcp {
		h.path = ptr.Value(item.HealthCheckPath)
	}
	return h
}

func (h healthCheck) portText() string {
	if h.port == 0 && h.protocol != "" {
		return trafficPort
	}
	return model.WithUnit(h.port, "")
}

func (h healthCheck) input() *elb.ModifyTargetGroupInput {
	return &elb.ModifyTargetGroupInput{
		HealthCheckProtocol: elbtypes.ProtocolEnum(h.protocol), HealthCheckPort: new(h.portText()), HealthCheckPath: optional(h.path),
		HealthCheckIntervalSeconds: &h.interval, HealthCheckTimeoutSeconds: &h.timeout,
		HealthyThresholdCount: &h.healthy, UnhealthyThresholdCount: &h.unhealthy,
	}
}

func (h healthCheck) changesFrom(live healthCheck) (changes model.Changes) {
	changes.Add("healthCheck.protocol", live.protocol, h.protocol)
	changes.Add("healthCheck.port", live.portText(), h.portText())
	changes.Add("healthCheck.path", live.path, h.path)
	changes.Add("healthCheck.interval", model.WithUnit(live.interval, "s"), model.WithUnit(h.interval, "s"))
	changes.Add("healthCheck.timeout", model.WithUnit(live.timeout, "s"), model.WithUnit(h.timeout, "s"))
	changes.Add("healthCheck.healthyThreshold", model.WithUnit(live.healthy, ""), model.WithUnit(h.healthy, ""))
	changes.Add("healthCheck.unhealthyThreshold", model.WithUnit(live.unhealthy, ""), model.WithUnit(h.unhealthy, ""))
	return changes
}

// asCheck describes the health check to the engine.
func (h healthCheck) asCheck() backends.Check {
	return backends.Check{
		Protocol: h.protocol, Port: int(h.port), Path: h.path, Timeout: time.Duration(h.timeout) * time.Second,
		Settling: backends.SettlingTime(h.interval, h.timeout, h.healthy, h.unhealthy),
	}
}

// probe returns the means to read the health of some groups' members, or nil if there are no groups.
func (p *Provider) probe(groups []*targetGroup) *backends.Probe {
	if len(groups) == 0 {
		return nil
	}
	return &backends.Probe{
		Check: groups[0].check.asCheck(), Spacing: healthSpacing * time.Duration(len(groups)),
		Key: strings.Join(lists.Map(groups, func(g *targetGroup) string { return g.key.Name }), " "),
		Read: func(ctx context.Context, _ []backends.Member) (backends.Verdicts, error) {
			var all []backends.Verdicts
			for _, g := range groups {
				verdicts, err := p.readVerdicts(ctx, g)
				if err != nil {
					return nil, err
				}
				all = append(all, verdicts)
			}
			return backends.Worst(all), nil
		},
	}
}

// readVerdicts looks a group up by its name if it was created after the observation. A VM that is in it twice is judged by its better port.
func (p *Provider) readVerdicts(ctx context.Context, g *targetGroup) (backends.Verdicts, error) {
	arn := g.id
	if arn == "" {
		found, err := p.listTargetGroups(ctx, elb.DescribeTargetGroupsInput{Names: []string{g.key.Name}})
		if len(found) == 0 {
			return nil, cmp.Or(err, retry.Errorf(retry.Absent, "%s does not exist", g.key))
		}
		arn = groupARN(found[0])
	}
	items, err := p.listTargets(ctx, arn)
	verdicts := backends.Verdicts{}
	for _, item := range slices.DeleteFunc(items, isDraining) {
		key, health := keyOfTarget(item), healthOf(ptr.Value(item.TargetHealth))
		verdicts[key] = health
		key.Port = 0
		if known, seen := verdicts[key]; !seen || known.WorseThan(health) {
			verdicts[key] = health
		}
	}
	return verdicts, err
}

func healthOf(health elbtypes.TargetHealth) model.Health {
	switch {
	case health.State == elbtypes.TargetHealthStateEnumHealthy:
		return model.Healthy
	case health.State == elbtypes.TargetHealthStateEnumUnhealthy, health.State == elbtypes.TargetHealthStateEnumUnhealthyDraining,
		health.Reason == elbtypes.TargetHealthReasonEnumInvalidState:
		return model.Unhealthy
	}
	return model.HealthUnknown
}
