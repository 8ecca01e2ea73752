package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/engine/plan"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/ptr"
	"github.com/ballast/ballast/internal/terraform"
)

// ExportGraph plans the intents for an export. Nothing is adopted for it.
func ExportGraph(ctx context.Context, planner plan.Planner, observed *plan.Inventory, intents []model.Intent, asItIs bool) *plan.Graph {
	intents = slices.Clone(intents)
	for i := range intents {
		intents[i].Adopt = false
	}
	observed = observed.WithUpstream(ctx, intents)
	return planner.NewGraph(observed, lists.Map(intents, func(intent model.Intent) *plan.Item {
		return &plan.Item{Intent: forExport(planner.NewItem(intent, observed).Intent, asItIs)}
	}))
}

// NewExport lists the final resources in the result of ExportGraph, and has an outcome for each load balancer.
func NewExport(g *plan.Graph, intents []model.Intent, asItIs bool) (*terraform.Export, []plan.Outcome) {
	x := &exporter{
		Export:    &terraform.Export{Snapshot: g.Live.Snapshot, Live: asItIs, Managers: map[model.Owner]model.Manager{}},
		inventory: g.Live, retained: g.Live.RetainedAddresses(),
	}
	for owner, existing := range g.Live.Sides {
		x.Managers[owner] = existing.Record.Manager
	}
	all := make([]*exported, len(g.Items))
	for i, item := range g.Items {
		all[i] = &exported{Outcome: g.Outcome(item)}
		x.describe(g, all[i], item, intents[i])
		if len(all[i].sides) == 0 {
			all[i].sides = []*terraform.Exported{{Owner: item.Owner}}
		}
		x.LoadBalancers = append(x.LoadBalancers, all[i].sides...)
	}
	summaries := lists.Map(all, func(lb *exported) plan.Outcome {
		for _, side := range lb.sides {
			if lb.Err == nil {
				lb.leaveOutFirewalls(g, side)
				lb.Err = x.checkShared(side)
			}
		}
		for _, side := range lb.sides {
			if side.Err = lb.Err; lb.Err != nil {
				side.Parts = nil
			}
		}
		return lb.Outcome
	})
	return x.Export, summaries
}

// exporter fills in an export.
type exporter struct {
	*terraform.Export
	inventory *plan.Inventory
	retained  []plan.RetainedAddress
}

// exported is what an export says about one load balancer, and the resources that it has for it.
type exported struct {
	plan.Outcome
	sides []*terraform.Exported
}

// forExport plans an intent under the lifecycle Sync. Validate and Warn are
// allowed, since they suit what Terraform manages.
func forExport(intent model.Intent, asItIs bool) model.Intent {
	switch {
	case asItIs, intent.Err != nil:
	case intent.Release:
		intent.Err = errors.New("it is marked for release; export it with --import, or take the annotation away")
	case intent.Lifecycle == v1.LifecycleIgnore:
		intent.Err = errors.New("its lifecycle is Ignore, while Terraform would change it; export it with --import, or lift the brake")
	default:
		intent.Record.Manager = model.Terraform
	}
	intent.Lifecycle = v1.LifecycleSync
	intent.AsItIs = true
	return intent
}

func (x *exporter) describe(g *plan.Graph, lb *exported, item *plan.Item, declared model.Intent) {
	lb.Action = plan.NoAction
	lb.Impact = model.NoImpact
	lb.Released = false
	lb.Causes = nil
	lb.Closes = nil
	lb.Admits = nil
	if x.Live {
		lb.Warnings = slices.Clone(declared.Warnings)
		lb.Err = declared.Err
		x.describeLive(lb, item)
	} else {
		x.describeWanted(g, lb, item)
	}
	if operations := g.RunningOperations(item); len(operations) > 0 && lb.Err == nil {
		lb.Err = fmt.Errorf("operation %s on %s is still running; export again once it has ended", operations[0].ID, operations[0].Key)
	}
	if x.inventory.Balancers[lb.Owner].Adopted && lb.Err == nil {
		lb.Err = errors.New("it has parts that it adopted from an upstream controller, which the export does not describe")
	}
}

func (x *exporter) describeWanted(g *plan.Graph, lb *exported, item *plan.Item) {
	for _, s := range lists.Filter(item.Sides, func(s *plan.Side) bool { return s.Spec != nil }) {
		side := &terraform.Exported{Owner: s.Owner, Spec: s.Spec, Record: s.Record, IP: cmp.Or(s.Desired.Addresses...)}
		for _, r := range s.Desired.Resources {
			if wanted := g.Wanted[r.Key]; wanted != nil && !r.Temporary {
				side.Parts = append(side.Parts, *wanted)
			}
		}
		lb.sides = append(lb.sides, side)
	}
	lb.Err = cmp.Or(lb.Err, x.checkNotRetained(lb), checkSharersKnown(g, item))
	if existing, exists := x.inventory.Balancers[lb.Owner]; exists && existing.Record.Manager != model.Terraform {
		lb.warnf("it exists already, and its manager is %q; unless Terraform has imported it, export with --import first",
			existing.Record.Manager)
	}
	if lb.Err == nil && item.Impact != model.NoImpact {
		lb.Impact, lb.Causes = item.Impact, item.Causes
		lb.warnf("the impact of this change is %s, and Terraform does not ask about that: %s", item.Impact, model.DescribeCauses(item.Causes))
	}
}

// checkNotRetained refuses an unused address that another manager has retained. Terraform does not have it, and would make a second one.
func (x *exporter) checkNotRetained(lb *exported) error {
	for _, r := range x.retained {
		isOnIt := func(side *terraform.Exported) bool { return side.IP.Known == r.IP }
		if r.Manager != model.Terraform && len(r.UsedBy) == 0 && slices.ContainsFunc(lb.sides, isOnIt) {
			return fmt.Errorf("%s is retained by %q, and Terraform does not have it; apply and release this load balancer, "+
				"and then export it with --import", r.IP, r.Manager)
		}
	}
	return nil
}

// checkSharersKnown refuses to leave a shared address to others of Terraform's that are all missing
// from the input. If they are being removed, Terraform would release an address that could have stayed.
func checkSharersKnown(g *plan.Graph, item *plan.Item) error {
	if item.Spec == nil || item.Spec.SharedAddress != "" || item.Spec.Address != "" || item.Impact != model.NewAddress {
		return nil
	}
	own := g.Live.Balancers[item.Owner]
	sharers := lists.Filter(g.Live.LoadBalancers(), func(other provider.LiveLoadBalancer) bool {
		return other.Owner != item.Owner && own.Address() != "" && other.Address() == own.Address()
	})
	stays := func(other provider.LiveLoadBalancer) bool {
		return other.Record.Manager != model.Terraform || slices.ContainsFunc(g.Items, func(i *plan.Item) bool { return i.Owner == other.Owner })
	}
	if own.Record.Share == "" || len(sharers) == 0 || slices.ContainsFunc(sharers, stays) {
		return nil
	}
	return fmt.Errorf("it would leave %s to %s, which is not in the input; export that too, "+
		"or keep sharedAddress until Terraform has removed it", own.Address(), sharers[0].Owner)
}

func (x *exporter) describeLive(lb *exported, item *plan.Item) {
	existing, exists := x.inventory.Balancers[lb.Owner]
	if !exists && lb.Err == nil {
		lb.Err = errors.New("it does not exist, so there is nothing to import; apply it first, or export it without --import")
	}
	if lb.Err != nil {
		return
	}
	lb.Endpoint = existing.Endpoint
	lb.Resources = plan.References(x.inventory.UsedBy(lb.Owner))
	for _, live := range x.inventory.SidesOf(lb.Owner) {
		side := &terraform.Exported{Owner: live.Owner, Record: live.Record, IP: provider.Value{Known: live.Address()}}
		side.Parts = lists.Map(x.inventory.UsedBySide(live.Owner), ptr.Value)
		if item.Spec != nil {
			side.Spec = item.Spec.In(live.Owner.Family())
		}
		lb.sides = append(lb.sides, side)
	}
	if !item.Release && (item.Err != nil || len(item.Nodes) > 0) {
		lb.warnf("it differs from its declaration, and is exported as it is; \"ballast plan\" shows how")
	}
	if manager := existing.Record.Manager; manager != model.NoManager && manager != model.Terraform {
		lb.warnf("it is still managed by %q; release it and export again before Terraform imports it", manager)
	}
}

func (lb *exported) leaveOutFirewalls(g *plan.Graph, side *terraform.Exported) {
	side.Parts = slices.DeleteFunc(side.Parts, func(r provider.Resource) bool {
		live := g.Live.ByKey[r.Key]
		delegated := r.Firewall && (!model.Writes(g.Firewalls) || live != nil && live.IsForeign())
		if delegated {
			lb.warnf("%s is left out, since firewallLifecycle is %s", r.Key, g.Firewalls)
		}
		return delegated
	})
}

// checkShared keeps Terraform from taking what another manager's load balancer relies on.
func (x *exporter) checkShared(side *terraform.Exported) error {
	for _, r := range side.Parts {
		for _, user := range x.inventory.NeededBy[r.Key] {
			if !r.Shared || user.Owner.IsZero() {
				continue
			}
			if err := x.CheckSharing(r.Key, user.Owner); err != nil {
				return err
			}
		}
	}
	return nil
}

func (lb *exported) warnf(format string, args ...any) {
	lb.Warnings = append(lb.Warnings, fmt.Sprintf(format, args...))
}
