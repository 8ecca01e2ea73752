package plan

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ballast/ballast/internal/model"
)

// Plan says what applying would do. After applying, it says what was done.
type Plan struct {
	Target model.Target
	// Digest changes whenever the target, the steps or the impacts do, but not with the members that a selector finds.
	Digest        string
	LoadBalancers []Outcome
	// Steps come after the steps that they wait for.
	Steps []Step
	// Live is the view of the cloud that it was made from.
	Live *Inventory

	// leftovers is the outcome for shared resources that no load balancer uses.
	leftovers Outcome
}

// Outcome is a plan's summary of one load balancer.
type Outcome struct {
	model.Owner
	// Endpoint is empty until the cloud has assigned something.
	Endpoint model.Endpoint
	Action   Action
	// Impact is the gravest of the Causes.
	Impact model.Impact
	Causes []model.Cause
	// Closes lists the ports that stop answering, and Admits the clients that are newly let in.
	Closes, Admits []string
	// AdoptedFrom names the controller or manager that it is taken over from, if it is.
	AdoptedFrom string
	// MovedFrom is the name that it had, if it is renamed. MovedTo is set on the declaration of that old name.
	MovedFrom, MovedTo model.Owner
	// SharedWith lists the other load balancers on its address. Retained lists the addresses that outlive it.
	SharedWith []model.Owner
	Retained   []string
	// MovesWith lists the sharers that are to give up their addresses. Unless all of them may, this one waits too.
	MovesWith []model.Owner
	// Harms lists the load balancers outside the plan that its impact also hits. It needs the consent for them too.
	Harms []model.Owner
	// Released is set if it is given up, and goes on serving.
	Released bool
	// Remains is set if the last look at the cloud found a part of it that this
	// manager has, or an operation that may yet make one.
	Remains   bool
	Resources []model.ResourceRef
	Warnings  []string
	// MissingVMs names the declared backends that could not join.
	MissingVMs []string
	Err        error

	// Current is where it serves before the plan is applied.
	Current  model.Endpoint
	Intent   model.Intent
	Approved *Approval
	// Advice holds the Warnings that the next round replaces.
	Advice []string
	// ManagerErr is why this manager may plan the load balancer but not apply it.
	ManagerErr error
	// OperationsRunning is set if operations were still running when it was planned.
	OperationsRunning bool
}

// Step is one write.
type Step struct {
	ID int
	// After lists the IDs of the steps that must succeed first.
	After   []int
	Action  Action
	Kind    string
	Name    string
	Reason  string
	Impact  model.Impact
	Changes []model.Change
	// Wait says what the step waits for, if that is backends to turn healthy or to drain.
	Wait string
	// Drain is the longest that it waits for open connections.
	Drain time.Duration
	// Owners lists the load balancers that the step is for.
	Owners []model.Owner
	Shared bool
	// Result is empty until the plan has been applied.
	Result Result
	Err    error

	edit string
}

// StepID identifies a step across plans, whose IDs differ.
type StepID struct {
	key    model.Key
	action Action
	edit   string
}

// Key identifies the step's resource.
func (s *Step) Key() model.Key { return model.Key{Kind: s.Kind, Name: s.Name} }

// Identity stays the same when the plan is made again.
func (s *Step) Identity() StepID { return StepID{s.Key(), s.Action, s.edit} }

// Action is what happens to a resource or a load balancer.
type Action string

// The values of Action.
const (
	NoAction Action = "none"
	Create   Action = "create"
	Update   Action = "update"
	Delete   Action = "delete"
)

// Result is what became of a step.
type Result string

// The values of Result.
const (
	Done    Result = "done"
	Failed  Result = "failed"
	Skipped Result = "skipped"
)

// Err joins the errors of everything in the plan.
func (p *Plan) Err() error {
	var errs []error
	for _, lb := range p.WithLeftovers() {
		if lb.Err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", lb.Owner, lb.Err))
		}
	}
	return errors.Join(errs...)
}

// SharedErr is the error, if any, that belongs to no load balancer.
func (p *Plan) SharedErr() error { return p.leftovers.Err }

// WithLeftovers returns a copy of the outcomes, followed by the outcome for unused shared resources.
func (p *Plan) WithLeftovers() []Outcome {
	return append(slices.Clone(p.LoadBalancers), p.leftovers)
}

// Add is the inverse of WithLeftovers, for one outcome.
func (p *Plan) Add(lb Outcome) {
	if lb.IsZero() {
		p.leftovers = lb
	} else {
		p.LoadBalancers = append(p.LoadBalancers, lb)
	}
}
