package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"time"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/engine/plan"
	"github.com/ballast/ballast/internal/engine/report"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/provider/backends"
	"github.com/ballast/ballast/internal/terraform"
)

// healthBurst lets Health read this far ahead of the pace that backends.Probe.Spacing sets.
const healthBurst = 20 * time.Second

// Managed lists the load balancers of which this manager has any part.
func (eng *Engine) Managed(ctx context.Context) ([]model.Owner, error) {
	live, err := eng.ObserveSoon(ctx, provider.Focus{})
	if err != nil {
		return nil, err
	}
	ours := func(owner model.Owner) bool { return eng.planner.Manager.Covers(live.Balancers[owner].Record.Manager) }
	return lists.Filter(live.Owners(), ours), nil
}

// Status describes the cluster's load balancers that choose picks, whoever manages them. It also lists all retained addresses.
func (eng *Engine) Status(
	ctx context.Context, named []model.Owner, choose func(*plan.Inventory) ([]provider.LiveLoadBalancer, error),
) ([]report.Status, []plan.RetainedAddress, error) {
	live, err := eng.Observe(ctx, provider.Focus{All: true, Owners: named})
	if err != nil {
		return nil, nil, err
	}
	chosen, err := choose(live)
	if err != nil {
		return nil, nil, err
	}
	return report.Statuses(ctx, live, chosen), live.RetainedAddresses(), nil
}

// Health gives the status of each owner's load balancer in turn, as of the latest observation.
// It reads only health, and spreads those reads so that they leave room for other work.
// If the latest observation has left out an owner's members, or is too old to explain a lack of verdicts, it makes
// one for all the owners.
func (eng *Engine) Health(ctx context.Context, owners []model.Owner) iter.Seq[report.Status] {
	return func(yield func(report.Status) bool) {
		reader := backends.NewReader(report.PassLifetime)
		reader.Pace = eng.healthPace
		observe := sync.OnceValues(func() (*plan.Inventory, error) { return eng.ObserveSoon(ctx, provider.Focus{Owners: owners}) })
		for _, owner := range owners {
			live := eng.Latest()
			if live != nil && errors.Is(live.Serving(owner).Err, provider.ErrOutOfFocus) {
				focused, _ := observe() // after a failure, the status says that the members were not read
				live = cmp.Or(focused, live)
			}
			if live == nil || ctx.Err() != nil {
				return
			}
			status, exists := statusIn(ctx, live, owner, reader)
			// A VM that is gone has no verdict, and only an observation tells it from a new one.
			if exists && status.Undecided() && time.Since(live.Observed) > report.PassLifetime {
				if fresh, err := observe(); err == nil {
					status, exists = statusIn(ctx, fresh, owner, reader)
				}
			}
			if exists && !yield(status) {
				return
			}
		}
	}
}

func statusIn(ctx context.Context, live *plan.Inventory, owner model.Owner, reader *backends.Reader) (report.Status, bool) {
	lb, exists := live.Balancers[owner]
	if !exists {
		return report.Status{}, false
	}
	return report.StatusOf(ctx, live, lb, reader), true
}

// AwaitHealthy waits until each load balancer that an apply has left serving has one healthy
// backend, or its minHealthy if it states that. When ctx ends, or a stated healthTimeout runs
// out, the others get an Err in the result.
func (eng *Engine) AwaitHealthy(ctx context.Context, result *plan.Plan) {
	var waiting []*plan.Outcome
	var focus provider.Focus
	for i := range result.LoadBalancers {
		if lb := &result.LoadBalancers[i]; lb.Err == nil && lb.Intent.Spec != nil && lb.Intent.Lifecycle != v1.LifecycleIgnore {
			waiting = append(waiting, lb)
			focus.Owners = append(focus.Owners, lb.Owner)
		}
	}
	if len(waiting) == 0 {
		return
	}
	live, err := eng.Observe(ctx, focus)
	if err == nil {
		defer eng.Waiting(focus.Owners, "backends to turn healthy")()
		waiting, err = report.PollHealth(ctx, live, waiting)
	}
	for _, lb := range waiting {
		state := "it is applied, but no backend was seen healthy"
		if lb.Err != nil {
			state = lb.Err.Error()
		}
		lb.Err = fmt.Errorf("%s: %w", state, err)
	}
}

// Audit reads the cloud as Plan does, and never writes. others are the Services
// that exist and that are not Ballast's to serve.
func (eng *Engine) Audit(ctx context.Context, intents, others []model.Intent) (*report.Audit, error) {
	g, err := eng.awaitOperations(ctx, provider.Focus{All: true}, func(live *plan.Inventory) (*plan.Graph, error) {
		return report.AuditGraph(eng.planner, live, intents), nil
	})
	if err != nil {
		return nil, err
	}
	return report.NewAudit(ctx, g, intents, others), nil
}

// Export reads the cloud as Plan does, and returns the resources that the intents want under
// the manager Terraform. With asItIs, it returns the resources that they have. It never writes.
func (eng *Engine) Export(ctx context.Context, intents []model.Intent, asItIs bool) (*terraform.Export, []plan.Outcome, error) {
	g, err := eng.awaitOperations(ctx, provider.FocusOn(intents...), func(live *plan.Inventory) (*plan.Graph, error) {
		return report.ExportGraph(ctx, eng.planner, live, intents, asItIs), nil
	})
	if err != nil {
		return nil, nil, err
	}
	export, outcomes := report.NewExport(g, intents, asItIs)
	return export, outcomes, nil
}
