package aws

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/provider/backends"
	"github.com/ballast/ballast/internal/ptr"
	"github.com/ballast/ballast/internal/retry"
)

const (
	membersField = "targets"
	// targetBatch is how many targets one call registers or deregisters.
	targetBatch = 200
	// lateArrivals is how long AWS may go on sending new connections to a member that has been deregistered.
	lateArrivals = 2 * time.Minute
	// drainSlack is how much longer than its group's delay a member is waited for.
	drainSlack = 3 * time.Minute
)

// deregistrationDelay returns the delay that gives a member's last connection its drain time too.
func deregistrationDelay(drain time.Duration) time.Duration {
	if drain == 0 {
		return 0
	}
	return min(drain+lateArrivals, time.Hour)
}

func isDraining(item elbtypes.TargetHealthDescription) bool {
	return ptr.Value(item.TargetHealth).State == elbtypes.TargetHealthStateEnumDraining
}

func keyOfTarget(item elbtypes.TargetHealthDescription) backends.MemberKey {
	return backends.MemberKey{ID: ptr.Value(ptr.Value(item.Target).Id), Port: ptr.Value(ptr.Value(item.Target).Port)}
}

func keyOf(m backends.Member) backends.MemberKey { return backends.MemberKey{ID: m.ID, Port: m.Port} }

// liveMembers leaves out a draining member whose VM is not running, since that has no connections to finish.
func (vs *vms) liveMembers(items []elbtypes.TargetHealthDescription) (members []backends.Member) {
	for _, item := range items {
		key := keyOfTarget(item)
		m := vs.byIDOrStub(key.ID).member(key.Port)
		if vs.byID[key.ID] == nil && ptr.Value(item.TargetHealth).Reason == elbtypes.TargetHealthReasonEnumInvalidState {
			m.State = backends.Gone
		}
		if m.Draining = isDraining(item); !m.Draining || m.State == backends.Running {
			members = append(members, m)
		}
	}
	return sortMembers(members)
}

// without returns the members whose VM and port are not among others.
func without(members, others []backends.Member) []backends.Member {
	present := make(map[backends.MemberKey]bool, len(others))
	for _, m := range others {
		present[keyOf(m)] = true
	}
	return lists.Filter(members, func(m backends.Member) bool { return !present[keyOf(m)] })
}

func describeMembers(members []backends.Member) []string {
	return lists.Map(members, func(m backends.Member) string { return fmt.Sprintf("%s:%d", m.Name, m.Port) })
}

func targetsOf(members []backends.Member) []elbtypes.TargetDescription {
	return lists.Map(members, func(m backends.Member) elbtypes.TargetDescription {
		return elbtypes.TargetDescription{Id: &m.ID, Port: &m.Port}
	})
}

// OfMembers implements provider.MemberHolder.
func (*targetGroup) OfMembers(field string) bool { return field == membersField }

// memberEdits adds members first. Those that leave then go in two lots: at once, and once enough others are healthy.
func (g *targetGroup) memberEdits(live []backends.Member) (edits []provider.Edit) {
	serving := backends.Staying(live)
	if joining := without(g.members, serving); len(joining) > 0 {
		edit := provider.Edit{Name: "register", Reason: "members join"}
		edit.Changes.AddList(membersField, nil, describeMembers(joining))
		edit.Write = g.call(func(ctx context.Context, arn string) error { return g.register(ctx, arn, joining) })
		edits = append(edits, edit)
	}
	if leaving := without(serving, g.members); len(leaving) > 0 {
		wait := g.beforeLeaving()
		free, delayed := backends.Split(wait, leaving, func(m backends.Member) backends.Member { return m })
		edits = slices.Concat(edits, g.departure("deregister", free, nil), g.departure("hand over", delayed, wait))
	}
	return append(edits, g.departure("drain", without(without(live, serving), g.members), nil)...)
}

// register leaves out the members that AWS refuses, so that they hold up no others. The next plan tries
// those again or says why not. It fails only if it has registered none.
func (g *targetGroup) register(ctx context.Context, arn string, joining []backends.Member) error {
	var refusals []error
	for batches := slices.Collect(slices.Chunk(joining, targetBatch)); len(batches) > 0; batches = batches[1:] {
		batch := batches[0]
		_, err := write(ctx, g.p, g.p.elb.RegisterTargets, &elb.RegisterTargetsInput{TargetGroupArn: &arn, Targets: targetsOf(batch)})
		switch half := len(batch) / 2; {
		case err == nil:
		case !hasCode(err, codeInvalidTarget):
			return err
		case half > 0:
			batches = append(batches, batch[:half], batch[half:])
		default:
			refusals = append(refusals, fmt.Errorf("%s: %w", batch[0].Name, err))
		}
	}
	if len(refusals) == len(joining) {
		return errors.Join(refusals...)
	}
	return nil
}

// departure returns the edit that takes members out and waits for their connections. For those that are draining already, it only waits.
func (g *targetGroup) departure(name string, leaving []backends.Member, wait *backends.Wait) []provider.Edit {
	if len(leaving) == 0 {
		return nil
	}
	registered, draining := backends.Staying(leaving), backends.NeedingDrain(leaving)
	edit := provider.Edit{Name: name, Reason: "members leave", Wait: wait, Phase: provider.Last}
	edit.Removes = lists.Map(registered, func(m backends.Member) string { return fmt.Sprintf("%s:%d", m.ID, m.Port) })
	edit.Changes.AddList(membersField, describeMembers(leaving), nil)
	if len(draining) > 0 && g.drainTime() > 0 {
		edit.Drain = &backends.Drain{Members: draining, Time: g.drainTime(), Stage: backends.InCloud}
	}
	edit.Write = g.call(func(ctx context.Context, arn string) error {
		for batch := range slices.Chunk(registered, targetBatch) {
			in := &elb.DeregisterTargetsInput{TargetGroupArn: &arn, Targets: targetsOf(batch)}
			reply, err := call(ctx, g.p, g.p.elb.DeregisterTargets, in)
			if err != nil {
				return err
			}
			accepted(ctx, reply.ResultMetadata)
		}
		return g.awaitDrained(ctx, arn, draining)
	})
	return []provider.Edit{edit}
}

func (g *targetGroup) drainTime() time.Duration {
	seconds, _ := strconv.Atoi(g.attributes[drainSeconds]) // Ballast or AWS has written it
	return time.Duration(seconds) * time.Second
}

// awaitDrained returns once the group no longer lists some members. One that has been registered again is not waited for.
func (g *targetGroup) awaitDrained(ctx context.Context, arn string, members []backends.Member) error {
	if len(members) == 0 {
		return nil
	}
	keys, started := lists.Map(members, keyOf), time.Now()
	return retry.OutcomeUnknown(poll(ctx, g.drainTime()+drainSlack, func() error {
		items, err := g.p.listTargets(ctx, arn)
		items = lists.Filter(items, func(item elbtypes.TargetHealthDescription) bool {
			return isDraining(item) || time.Since(started) < lagBound
		})
		if len(lists.Common(keys, lists.Map(items, keyOfTarget))) > 0 {
			return pendingError("its members are still draining")
		}
		return err
	}))
}
