package aws

import (
	"context"
	"slices"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/provider/backends"
	"github.com/ballast/ballast/internal/ptr"
	"github.com/ballast/ballast/internal/retry"
)

// The attributes of a target group that Ballast sets.
const (
	drainSeconds     = "deregistration_delay.timeout_seconds"
	drainEndsInCut   = "deregistration_delay.connection_termination.enabled"
	preserveClientIP = "preserve_client_ip.enabled"
	proxyProtocol    = "proxy_protocol_v2.enabled"
	stickiness       = "stickiness.enabled"
)

// unusedBound is how long a target group may count as in use after its listener has left it.
const unusedBound = 30 * time.Second

// targetGroup holds the members of one port number.
type targetGroup struct {
	part
	protocol string
	// port is the group's default, and cannot be changed. Each member has a port of its own, which can.
	port       int32
	check      healthCheck
	attributes attributes
	members    []backends.Member

	// balancerARNs is set on a live group that a listener uses.
	balancerARNs []string
	// beforeLeaving, on a wanted group, returns the wait that has to pass before members leave.
	beforeLeaving func() *backends.Wait
}

func (s *snapshot) liveTargetGroup(item elbtypes.TargetGroup) *targetGroup {
	arn, o := groupARN(item), s.observed
	return &targetGroup{
		part:     s.p.livePart(kindTargetGroup, ptr.Value(item.TargetGroupName), arn, o.tags[arn]),
		protocol: string(item.Protocol), port: ptr.Value(item.Port), check: liveCheck(item), attributes: o.attributes[arn],
		members: s.vms.liveMembers(o.targets[arn]), balancerARNs: item.LoadBalancerArns,
	}
}

// Create implements provider.Body.
func (g *targetGroup) Create() []provider.Edit {
	edit := provider.Edit{Write: provider.Call(g.create)}
	edit.Changes.Add("protocol", "", g.protocol)
	edit.Changes = append(edit.Changes, g.check.changesFrom(healthCheck{})...)
	// A create takes no attributes. All are set afterwards, so that nothing depends on AWS's defaults.
	return g.creation(edit, g.Update(&targetGroup{part: g.asCreated(), check: g.check})...)
}

func (g *targetGroup) create(ctx context.Context, _ *provider.Values) (provider.Output, error) {
	// A list may lack a namesake, and a create that returns one may put our tags on it.
	found, err := g.p.listTargetGroups(ctx, elb.DescribeTargetGroupsInput{Names: []string{g.key.Name}})
	if retry.UnlessAbsent(err) != nil {
		return provider.Output{}, err
	}
	if len(found) > 0 {
		return provider.Output{ID: groupARN(found[0])}, g.checkCreated(ctx, groupARN(found[0]), doubtBound)
	}
	check := g.check.input()
	reply, err := call(ctx, g.p, g.p.elb.CreateTargetGroup, &elb.CreateTargetGroupInput{
		Name: &g.key.Name, Protocol: elbtypes.ProtocolEnum(g.protocol), Port: &g.port, VpcId: &g.p.cloud.VPC,
		TargetType: elbtypes.TargetTypeEnumInstance, Tags: g.allTags().forELB(),
		HealthCheckProtocol: check.HealthCheckProtocol, HealthCheckPort: check.HealthCheckPort, HealthCheckPath: check.HealthCheckPath,
		HealthCheckIntervalSeconds: check.HealthCheckIntervalSeconds, HealthCheckTimeoutSeconds: check.HealthCheckTimeoutSeconds,
		HealthyThresholdCount: check.HealthyThresholdCount, UnhealthyThresholdCount: check.UnhealthyThresholdCount,
	})
	if err != nil {
		return provider.Output{}, err
	}
	arn := groupARN(append(reply.TargetGroups, elbtypes.TargetGroup{})[0])
	return provider.Output{ID: arn}, g.checkCreated(ctx, arn, lagBound)
}

// Update implements provider.Body.
func (g *targetGroup) Update(live provider.Body) []provider.Edit {
	return updates(&g.part, g.diff, live)
}

func (g *targetGroup) diff(live *targetGroup) []provider.Edit {
	return slices.Concat(g.tagEdits(&live.part), g.checkEdits(live.check), g.attributeEdits(live.attributes), g.memberEdits(live.members))
}

func (g *targetGroup) checkEdits(live healthCheck) []provider.Edit {
	if g.check == live {
		return nil
	}
	return []provider.Edit{{Name: "check", Changes: g.check.changesFrom(live), Write: g.call(func(ctx context.Context, arn string) error {
		in := g.check.input()
		in.TargetGroupArn = &arn
		return errorOf(write(ctx, g.p, g.p.elb.ModifyTargetGroup, in))
	})}}
}

func (g *targetGroup) attributeEdits(live attributes) []provider.Edit {
	changed, changes := g.attributes.changesFrom(live)
	if len(changed) == 0 {
		return nil
	}
	list := pairs(changed, func(key, value *string) elbtypes.TargetGroupAttribute {
		return elbtypes.TargetGroupAttribute{Key: key, Value: value}
	})
	return []provider.Edit{{Name: "attributes", Changes: changes, Write: g.call(func(ctx context.Context, arn string) error {
		in := &elb.ModifyTargetGroupAttributesInput{TargetGroupArn: &arn, Attributes: list}
		return errorOf(write(ctx, g.p, g.p.elb.ModifyTargetGroupAttributes, in))
	})}}
}

// Rewrite implements provider.RecordHolder. A group that is about to go needs no new name, since its NLB outlasts it.
func (g *targetGroup) Rewrite(record model.Record) []provider.Edit {
	if g.tags[tagManager] == string(record.Manager) {
		return nil
	}
	return g.rewriteBrief(record)
}

// Delete implements provider.Body.
func (g *targetGroup) Delete() []provider.Edit {
	return append(g.markBeforeLeaving(), g.deletion(provider.Edit{Write: g.call(func(ctx context.Context, arn string) error {
		return repeatWhile(ctx, unusedBound, isInUse, func() error {
			return errorOf(call(ctx, g.p, g.p.elb.DeleteTargetGroup, &elb.DeleteTargetGroupInput{TargetGroupArn: &arn}))
		})
	})}))
}
