package apply

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ballast/ballast/internal/engine/plan"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
)

// Options says how to apply.
type Options struct {
	// AllowDisruption applies load balancers whose impact is not NoImpact too.
	AllowDisruption bool
	// Allow does the same for these load balancers only.
	Allow []model.Owner
	// AtOnce says that the plan was made just now, so that its observation can serve the first round.
	AtOnce bool
	// Resync marks a routine check, which gives way to edits.
	Resync bool
	// Progress, if set, hears of each step. Calls do not overlap.
	Progress func(Event)
	// Planned, if set, is called with each load balancer's first plan. Finished is called with its
	// outcome, as soon as there is one. Calls for different load balancers may overlap.
	Planned, Finished func(plan.Outcome, []plan.Step)
	// Waiting, if set, is called when a load balancer serves and a step waits for backends to turn healthy.
	Waiting func(plan.Outcome, []plan.Step)
	// Moving, if set, is called with a load balancer's new address before any port of its old address
	// is closed. The port stays open until Moving returns, and for good if it fails.
	Moving func(context.Context, plan.Outcome) error
}

// Apply carries out a plan, and returns a copy that says what happened. It
// returns promptly when ctx ends, and leaves the cloud in a state that any later
// run can go on from.
func (runner *Runner) Apply(ctx context.Context, approved *plan.Plan, options Options) *plan.Plan {
	c := newRun(approved.Steps, options)
	c.seen = runner.reusable(approved, options)
	outcomes := approved.WithLeftovers()
	for i := range outcomes {
		lb := &outcomes[i]
		unapproved, harmed := options.notAllowed(lb.MovesWith), options.notAllowed(lb.Harms)
		switch {
		case lb.Err != nil && lb.Action == plan.NoAction:
		case lb.ManagerErr != nil:
			lb.Err = lb.ManagerErr
			lb.Warnings = slices.DeleteFunc(slices.Clone(lb.Warnings), func(w string) bool { return w == lb.ManagerErr.Error() })
		case lb.Impact != model.NoImpact && !options.allows(lb.Owner):
			lb.Err = disruptive(lb.Impact)
		case len(harmed) > 0:
			lb.Err = fmt.Errorf("%w: its pool also serves %s, and nobody has agreed for that one", model.ErrDisruptive, harmed[0])
		case len(unapproved) > 0:
			lb.Err = plan.AwaitsSharerError(unapproved[0])
		case lb.Action != plan.NoAction, lb.OperationsRunning, runner.queue.has(lb.Owner):
			c.addJob(runner, lb)
			continue
		}
		if lb.Err != nil {
			lb.Endpoint = lb.Current // nothing is written for it
		}
		c.skip(lb)
	}
	c.start(ctx)
	return runner.conclude(c, outcomes, approved.Digest)
}

func (o Options) allows(owner model.Owner) bool {
	return o.AllowDisruption || slices.Contains(o.Allow, owner)
}

func (o Options) notAllowed(owners []model.Owner) []model.Owner {
	return lists.Filter(owners, func(owner model.Owner) bool { return !o.allows(owner) })
}

// freshFor is how long after its start an observation can stand in for the next one.
const freshFor = 3 * time.Second

// reusable returns the view behind a plan if it is fresh and no job is at work, or else nil.
func (runner *Runner) reusable(approved *plan.Plan, options Options) *plan.Inventory {
	if live := approved.Live; options.AtOnce && live != nil && time.Since(live.Observed) < freshFor && runner.queue.idle() {
		return live
	}
	return nil
}

func (runner *Runner) conclude(c *run, outcomes []plan.Outcome, digest string) *plan.Plan {
	c.running.Wait()
	result := &plan.Plan{Target: runner.planner.Target, Digest: digest, Steps: c.log.close()}
	for _, lb := range outcomes {
		result.Add(lb)
	}
	return result
}

func disruptive(impact model.Impact) error {
	return fmt.Errorf("%w: its impact is %s", model.ErrDisruptive, impact)
}

// Start plans and applies without a review in between, as a controller does. The first plan of
// each load balancer counts as approved if the intent's Consent covers its impact.
//
// It returns at once, so the order of the calls decides which spec is the newest.
func (runner *Runner) Start(ctx context.Context, intents []model.Intent, options Options) (wait func() *plan.Plan) {
	// A resync also deletes unused shared resources, but not during other work: they
	// may be about to get their first user.
	if options.Resync && runner.queue.idle() {
		intents = append(slices.Clip(intents), model.Intent{})
	}
	c := newRun(nil, options)
	outcomes := make([]plan.Outcome, len(intents))
	for i, intent := range intents {
		outcomes[i] = plan.Outcome{Owner: intent.Owner, Action: plan.NoAction, Warnings: intent.Warnings, Err: intent.Err, Intent: intent}
		if intent.Err == nil || intent.Follow != nil {
			c.addJob(runner, &outcomes[i])
			continue
		}
		c.skip(&outcomes[i])
		if !options.Resync {
			runner.Halt(intent.Owner)
		}
		c.running.Go(func() { c.tell(options.Finished, outcomes[i]) })
	}
	c.start(ctx)
	return func() *plan.Plan { return runner.conclude(c, outcomes, "") }
}

// Halt ends the work on a load balancer, as a newer spec would. Writes in flight finish.
func (runner *Runner) Halt(owner model.Owner) {
	runner.queue.add(context.Background(), model.Intent{Owner: owner}, false).end()
}
