package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
)

const (
	// A job waits this long for the rest of its cohort before it starts a round.
	// Reading back is not urgent, so it waits longer and saves reads.
	workLinger     = time.Second
	readBackLinger = 5 * time.Second

	// settleBound and settleWaits bound the waits for operations that a job did
	// not start, or lost sight of.
	settleBound = 2 * time.Minute
	settleWaits = 30
)

var errFruitless = errors.New("no progress")

// job brings one load balancer to its intent.
type job struct {
	engine  *Engine
	cohort  *cohort
	intent  Intent
	limit   *limit
	outcome *LoadBalancer
	// unreviewed is set if nobody has seen a plan, so that the first round sets the limit.
	unreviewed bool

	// ctx aborts the job's writes. wanted, which ends no later, stops it from starting more.
	ctx, wanted context.Context

	// fewest is the least number of steps that any round has had, and fruitless
	// counts the rounds since it last fell.
	fewest, fruitless int
	waits             int
	// stuck is set once an operation has outlasted the wait for it.
	stuck error
	// failure is what went wrong in the last round. complete is set if nothing did.
	failure  error
	complete bool
	// denied lists the firewalls that are left to their owner after a refusal.
	denied []Key
}

func (j *job) run(ctx context.Context, turn *turn) {
	defer turn.end()
	defer j.engine.scheduler.leave(j)
	j.ctx, j.wanted, j.fewest = ctx, turn.wanted, math.MaxInt
	err := turn.wait()
	if err == nil {
		err = j.converge()
	}
	j.outcome.Err = err
}

// converge goes through rounds until one finds nothing to do.
func (j *job) converge() error {
	for {
		linger := workLinger
		if j.complete {
			linger = readBackLinger
		}
		r := j.engine.scheduler.join(j, linger)
		if r.err != nil {
			return j.stop(r.err)
		}
		if operations, ok := errors.AsType[unsettledError](r.entry.Err); ok {
			j.settle(operations)
			continue
		}
		if _, joint := errors.AsType[jointError](r.entry.Err); joint && j.awaitPeers(r) {
			continue
		}
		// A release is a controller's way out of a teardown that is stuck halfway.
		if j.unreviewed && errors.Is(r.entry.Err, errNoCarrier) {
			j.warn("it is incomplete and cannot record a release, so what is left is an orphan")
			return nil
		}
		if err := r.entry.failure(); err != nil {
			return j.stop(err)
		}
		j.takeIn(r)
		if len(r.tasks) == 0 {
			return errors.Join(j.stuck, r.entry.complaint)
		}
		if again := j.execute(r); !again {
			return errors.Join(j.stuck, j.failure, r.entry.complaint)
		}
	}
}

// prepare returns the job's entry for a round, and what its steps need of it.
// Both are copies, since the job may end while the scheduler still holds them.
func (j *job) prepare(live *inventory) (*entry, worker) {
	eng, approved, options := j.engine, j.limit, j.cohort.options
	stuck, fewest, exhausted := j.stuck != nil, j.fewest, j.fruitless >= fruitlessRounds-1
	vet := func(d *draft, e *entry) error {
		if err := eng.checkManager(d, e); err != nil {
			return err
		}
		if err := checkSettled(d.unfinished(e), stuck); err != nil {
			return err
		}
		switch {
		case exhausted && len(e.nodes) >= fewest:
			return errFruitless
		case approved != nil:
			return approved.check(e)
		case e.impact != NoImpact && !options.AllowDisruption:
			return disruptive(e.impact)
		}
		return nil
	}
	e := eng.newEntry(j.intent, live)
	e.limit, e.vet, e.denied = approved, vet, slices.Clone(j.denied)
	if approved == nil && !e.Owner.IsZero() && e.Spec == nil {
		eng.prepareDeparture(e, live)
	}
	return e, worker{ctx: j.ctx, wanted: j.wanted, ledger: j.cohort.ledger, resync: options.Resync, addOnly: stuck}
}

// settle waits for operations. If one outlasts the wait, the job still makes its
// additions, unless checkSettled objects, and then reports that operation.
func (j *job) settle(operations []Operation) {
	j.cohort.ledger.announce(waitingFor(operations[0]))
	ctx, cancel := context.WithTimeoutCause(j.wanted, settleBound, fmt.Errorf("waited %s", settleBound))
	defer cancel()
	j.stuck = waitForAll(ctx, operations)
	if j.waits++; j.stuck == nil && j.waits >= settleWaits {
		j.stuck = fmt.Errorf("something else keeps starting operations on %s", operations[0].Key)
	}
}

// awaitPeers pauses, and reports true, if jobs of the cohort that were not in a round are still at work.
func (j *job) awaitPeers(r round) bool {
	if j.waits++; !r.partial || j.waits >= settleWaits {
		return false
	}
	return Sleep(j.wanted, pause(j.waits)) == nil
}

// takeIn notes what a round has planned.
func (j *job) takeIn(r round) {
	summary := r.draft.summary(r.entry)
	first := j.limit == nil
	if first {
		j.limit, j.outcome.Impact = r.draft.limitOf(r.entry), summary.Impact
	}
	if j.outcome.Action == NoAction {
		j.outcome.Action, j.outcome.AdoptedFrom = summary.Action, summary.AdoptedFrom
	}
	j.outcome.Resources, j.outcome.Released, j.outcome.Remains = summary.Resources, summary.Released, j.engine.remains(r.draft, r.entry)
	if !j.intent.Deletes() {
		j.outcome.Address = summary.Address
	}
	outdated := func(warning string) bool { return slices.Contains(j.outcome.advice, warning) }
	j.outcome.Warnings, j.outcome.advice = slices.DeleteFunc(slices.Clone(j.outcome.Warnings), outdated), summary.advice
	if j.unreviewed {
		// The outcome is then a status, and keeps only the warnings that still hold.
		j.outcome.advice = summary.Warnings
	}
	j.warn(summary.Warnings...)
	j.cohort.ledger.replan(j.intent.Owner, r.entry.nodes)
	if first {
		j.cohort.tell(j.cohort.options.Planned, *j.outcome)
	}
	if len(r.tasks) < j.fewest {
		j.fewest, j.fruitless = len(r.tasks), 0
	} else {
		j.fruitless++
	}
}

// execute waits for a round's steps, and reports whether to go on to another round.
func (j *job) execute(r round) bool {
	result := j.collect(r.tasks)
	errs := result.errs
	if j.intent.Spec != nil {
		j.outcome.Address = r.values.Address(r.entry.design.Address)
	}
	j.failure, j.complete = errors.Join(errs...), !result.unfinished && len(errs) == 0
	switch {
	case j.complete:
		return j.stuck == nil && result.wrote && !result.left
	case j.wanted.Err() != nil:
		j.failure = j.stop(context.Cause(j.wanted))
		return false
	case j.stuck != nil, len(errs) > 0 && !slices.ContainsFunc(errs, worthReplanning):
		return false
	}
	_ = Sleep(j.wanted, pause(j.fruitless)) // if it is cut short, so is the next round
	return true
}

// stop returns the job's error when it can have no further round.
func (j *job) stop(cause error) error {
	_, exceeded := errors.AsType[exceededError](cause)
	switch {
	case errors.Is(cause, errFruitless):
		return cmp.Or(j.failure, errors.New("it still differs after repeated writes; something else may be changing it back"))
	case j.complete && exceeded:
		j.warn(cause.Error())
		return nil
	case j.complete:
		j.warn("every step was done, but the result was not confirmed: " + cause.Error())
		return nil
	case j.wanted.Err() != nil:
		return errors.Join(fmt.Errorf("not finished: %w", context.Cause(j.wanted)), j.failure)
	}
	return errors.Join(j.failure, cause)
}

func (j *job) warn(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(j.outcome.Warnings, warning) {
			j.outcome.Warnings = append(slices.Clip(j.outcome.Warnings), warning)
		}
	}
}
