package apply

import (
	"cmp"
	"slices"

	"github.com/ballast/ballast/internal/engine/plan"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
)

// notePlan copies what a round has planned into the job's outcome.
func (j *job) notePlan(r round) {
	summary := r.graph.Outcome(r.item)
	if summary.Action == plan.Delete {
		j.place.markDeleting()
		j.intent.Successor = model.Owner{} // once it is gone, that is not because it has moved
	}
	first := j.approved == nil
	if first {
		j.approved = r.graph.ApprovalOf(r.item)
		j.intent.Joins, j.intent.Passes, j.intent.Keeps = summary.Intent.Joins, summary.Intent.Passes, summary.Intent.Keeps
		j.outcome.Impact = summary.Impact
		j.outcome.Causes = summary.Causes
		j.outcome.Closes = summary.Closes
		j.outcome.Admits = summary.Admits
		j.outcome.Err = r.item.HeldBack
		j.creates = summary.Action == plan.Create && j.runner.planner.Manager.IsController()
		j.hadAddress = !summary.Endpoint.IsZero()
	}
	j.live = r.graph.Live
	j.checkWatch = cmp.Or(j.checkWatch, r.item.CheckWatch)
	if j.outcome.Action == plan.NoAction {
		j.outcome.Action, j.outcome.AdoptedFrom = summary.Action, summary.AdoptedFrom
	}
	j.outcome.MovedFrom = cmp.Or(j.outcome.MovedFrom, summary.MovedFrom)
	j.outcome.MovedTo = summary.MovedTo
	if first || !j.intent.Deletes() {
		j.outcome.Retained = nil // a deletion's later rounds no longer see the families that have gone
	}
	j.outcome.Retained = slices.Concat(j.outcome.Retained, lists.Without(summary.Retained, j.outcome.Retained))
	if len(r.tasks) > 0 || !j.intent.Deletes() {
		j.outcome.SharedWith = summary.SharedWith
	}
	j.outcome.Resources = summary.Resources
	j.outcome.Released = summary.Released
	j.outcome.Remains = r.graph.Remains(r.item)
	if !j.intent.Deletes() {
		j.outcome.Endpoint = summary.Endpoint
	}
	outdated := func(warning string) bool { return slices.Contains(j.outcome.Advice, warning) }
	j.outcome.Warnings = slices.DeleteFunc(slices.Clone(j.outcome.Warnings), outdated)
	j.outcome.Advice = summary.Advice
	if j.unreviewed {
		// A controller shows the outcome as a status, so it keeps only the warnings that still hold.
		j.outcome.Advice = lists.Without(summary.Warnings, r.item.Desired.Warnings.Lasting().Texts())
	}
	j.warn(summary.Warnings...)
	j.outcome.MissingVMs = summary.MissingVMs
	j.run.log.replan(j.intent.Owner, r.item.Nodes)
	if first && !j.withdrawing {
		j.run.tell(j.run.options.Planned, *j.outcome)
	}
	if len(r.tasks) < j.fewestSteps {
		j.fewestSteps = len(r.tasks)
		j.roundsWithoutProgress = 0
	} else {
		j.roundsWithoutProgress++
	}
}

func (j *job) warn(warnings ...string) {
	for _, warning := range warnings {
		if !slices.Contains(j.outcome.Warnings, warning) {
			j.outcome.Warnings = append(slices.Clip(j.outcome.Warnings), warning)
		}
	}
}
