package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	v1 "github.com/ballast/ballast/api/v1"
)

// planSettleBound is how long planning waits for operations that are still
// running. It is short because it delays the whole plan, not one load balancer.
const planSettleBound = 30 * time.Second

// Config sets up an Engine.
type Config struct {
	Provider Provider
	Target   Target
	// Manager is who the engine writes as.
	Manager Manager
	// Firewalls is the lifecycle of firewalls. It defaults to Sync.
	Firewalls v1.Lifecycle
	// Concurrency bounds the writes in flight. Zero means DefaultConcurrency.
	Concurrency int
	// Waiting, if set, hears when planning waits for an operation.
	Waiting func(Event)
}

// Engine plans and applies on one target. It is safe for concurrent use, and
// has no goroutines while it has no work.
type Engine struct {
	target    Target
	manager   Manager
	scheduler *scheduler
	turns     *turns
	waiting   func(Event)
}

// New returns an engine.
func New(config Config) *Engine {
	turns := &turns{latest: map[Owner]*turn{}}
	return &Engine{
		target:    config.Target,
		manager:   config.Manager,
		waiting:   config.Waiting,
		scheduler: &scheduler{provider: config.Provider, firewalls: config.Firewalls, writer: newWriter(config.Concurrency, turns.editing)},
		turns:     turns,
	}
}

// Request says what to plan.
type Request struct {
	Intents []Intent
	// More, if set, derives further intents from the load balancers that exist.
	More func(holdings []Holding) ([]Intent, error)
}

// Plan reads the cloud and returns the steps that would satisfy the request. It
// never writes. One load balancer's error is in the plan, and spoils no other's part.
func (eng *Engine) Plan(ctx context.Context, request Request) (*Plan, error) {
	d, err := eng.settle(ctx, request.More != nil, func() (*draft, error) { return eng.preview(ctx, request) })
	if err != nil {
		return nil, err
	}
	return eng.present(d), nil
}

// settle drafts again until no operation is left to wait for. See allUnfinished for unseen.
func (eng *Engine) settle(ctx context.Context, unseen bool, preview func() (*draft, error)) (*draft, error) {
	settling, cancel := context.WithTimeout(ctx, settleTime(ctx))
	defer cancel()
	for {
		d, err := preview()
		if err != nil {
			return nil, err
		}
		operations := slices.DeleteFunc(d.allUnfinished(unseen), Operation.overdue)
		if len(operations) == 0 || settling.Err() != nil {
			return d, nil
		}
		if eng.waiting != nil {
			eng.waiting(waitingFor(operations[0]))
		}
		if waitForAll(settling, operations) != nil {
			cancel()
		}
	}
}

// settleTime leaves most of a short deadline to the load balancers that wait for nothing.
func settleTime(ctx context.Context) time.Duration {
	if deadline, bounded := ctx.Deadline(); bounded {
		return min(planSettleBound, time.Until(deadline)/3)
	}
	return planSettleBound
}

// overdue operations are left to their own load balancer's job to wait for.
func (op Operation) overdue() bool {
	return !op.Started.IsZero() && time.Since(op.Started) > planSettleBound
}

func waitingFor(op Operation) Event {
	return Event{Phase: Waiting, Step: Step{Kind: op.Key.Kind, Name: op.Key.Name}, Note: "an operation that is still running"}
}

func (eng *Engine) preview(ctx context.Context, request Request) (*draft, error) {
	live, err := eng.scheduler.observe(ctx)
	if err != nil {
		return nil, err
	}
	intents := slices.Clone(request.Intents)
	if request.More != nil {
		more, err := request.More(live.Holdings())
		if err != nil {
			return nil, err
		}
		intents = append(intents, more...)
	}
	slices.SortStableFunc(intents, func(a, b Intent) int { return a.Owner.Compare(b.Owner) })
	live = live.withLegacies(ctx, intents)
	var entries []*entry
	for _, intent := range append(intents, Intent{}) {
		entries = append(entries, eng.newEntry(intent, live))
	}
	return newDraft(live, eng.scheduler.firewalls, entries), nil
}

// allUnfinished lists the operations to wait for before the draft can be trusted.
// With unseen, those include the ones that could bring a new load balancer to light.
func (d *draft) allUnfinished(unseen bool) []Operation {
	var operations []Operation
	if unseen {
		operations = slices.Clone(d.live.Unfinished(Owner{}))
	}
	for _, e := range d.entries {
		operations = append(operations, d.unfinished(e)...)
	}
	return operations
}

// waitForAll waits one by one, which takes as long as the slowest.
func waitForAll(ctx context.Context, operations []Operation) error {
	seen := map[string]bool{}
	for _, op := range operations {
		identity := op.Key.String() + " " + op.ID
		if seen[identity] {
			continue
		}
		seen[identity] = true
		if err := op.Wait(ctx); err != nil {
			return fmt.Errorf("operation %s on %s has not finished: %w", op.ID, op.Key, err)
		}
	}
	return nil
}

func (eng *Engine) present(d *draft) *Plan {
	plan := &Plan{Target: eng.target}
	for _, e := range d.entries {
		lb := d.summary(e)
		lb.limit = d.limitOf(e)
		lb.Remains = eng.remains(d, e)
		if lb.refusal = eng.checkManager(d, e); lb.refusal != nil {
			lb.Warnings = append(lb.Warnings, lb.refusal.Error())
		}
		for _, op := range d.unfinished(e) {
			lb.unsettled = true
			lb.Warnings = append(lb.Warnings, fmt.Sprintf("operation %s on %s is still running, so these steps may change", op.ID, op.Key))
		}
		plan.add(lb)
	}
	for _, n := range d.nodes {
		plan.Steps = append(plan.Steps, n.Step)
	}
	plan.Digest = digest(plan.Target, plan.Steps)
	return plan
}

// Options says how to apply.
type Options struct {
	// AllowDisruption lets load balancers through whose impact is not NoImpact.
	AllowDisruption bool
	// Resync marks a routine check, which gives way to edits.
	Resync bool
	// Progress, if set, hears of each step. Calls do not overlap.
	Progress func(Event)
	// Planned, if set, hears of each load balancer's first round, and Finished of
	// its outcome, as soon as there is one. Calls for different ones may overlap.
	Planned, Finished func(LoadBalancer, []Step)
}

// Apply carries out a plan, and returns a copy that says what happened. It
// returns promptly when ctx ends, and leaves the cloud in a state that any later
// run can go on from.
func (eng *Engine) Apply(ctx context.Context, plan *Plan, options Options) *Plan {
	c := newCohort(plan.Steps, options)
	outcomes := plan.everything()
	for i := range outcomes {
		lb := &outcomes[i]
		switch {
		case lb.Err != nil && lb.Action == NoAction:
		case lb.refusal != nil:
			lb.Err = lb.refusal
			lb.Warnings = slices.DeleteFunc(slices.Clone(lb.Warnings), func(w string) bool { return w == lb.refusal.Error() })
		case lb.Impact != NoImpact && !options.AllowDisruption:
			lb.Err = disruptive(lb.Impact)
		case lb.Action != NoAction, lb.unsettled, eng.turns.taken(lb.Owner):
			c.enlist(eng, lb)
			continue
		}
		c.sideline(lb)
	}
	c.start(ctx)
	return eng.conclude(c, outcomes, plan.Digest)
}

func (eng *Engine) conclude(c *cohort, outcomes []LoadBalancer, digest string) *Plan {
	c.running.Wait()
	result := &Plan{Target: eng.target, Digest: digest, Steps: c.ledger.close()}
	for _, lb := range outcomes {
		result.add(lb)
	}
	return result
}

func disruptive(impact Impact) error {
	return fmt.Errorf("%w: its impact is %s", ErrDisruptive, impact)
}
