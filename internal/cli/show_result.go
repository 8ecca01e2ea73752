package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/ballast/ballast"
	"github.com/ballast/ballast/internal/lists"
)

// results returns the stream for text that people read. With -o json, standard output has only the JSON object.
func (a *app) results() *screen {
	if a.format == jsonFormat {
		return a.log
	}
	return a.out
}

// showResult says what was done and what was not, and ends with the addresses.
func showResult(out *screen, result *ballast.Plan) {
	if len(result.Steps) > 0 {
		out.line()
		showSummary(out, result)
	}
	var rows [][]span
	for _, lb := range result.LoadBalancers {
		state := plain("%s", pastTense(lb))
		switch {
		case isHeld(lb):
			state = plain("held").yellow()
		case lb.Err != nil:
			state = plain("failed").red()
		case isAbsent(lb):
			state = plain("not there")
		}
		row := []span{plain("%s", lb.Owner), state}
		if lb.Address+lb.Hostname != "" && (lb.Action != ballast.Delete || lb.Err != nil) {
			row = append(row, plain("%s", strings.TrimSpace(strings.Join(lb.Addresses, " ")+" "+lb.Hostname)).bold())
		} else if len(lb.Retained) > 0 {
			row = append(row, plain("%s is retained; --release-address frees it", strings.Join(lb.Retained, " and ")))
		}
		rows = append(rows, row)
	}
	out.table(rows)
}

// isHeld reports whether a load balancer was left as it is for want of consent.
func isHeld(lb ballast.Outcome) bool { return errors.Is(lb.Err, ballast.ErrDisruptive) }

// isAbsent reports whether a load balancer neither exists nor is to be made.
func isAbsent(lb ballast.Outcome) bool {
	return lb.Action == ballast.NoAction && len(lb.Resources) == 0
}

// showSummary says how far the steps got. It lists them only if a failure has left them part done.
func showSummary(out *screen, result *ballast.Plan) {
	steps := func(r ballast.Result) int {
		return countIf(result.Steps, func(step ballast.Step) bool { return step.Result == r })
	}
	done, failed, skipped := steps(ballast.Done), steps(ballast.Failed), steps(ballast.Skipped)
	onlyHeld := failed == 0 && result.SharedErr() == nil &&
		!slices.ContainsFunc(result.LoadBalancers, func(lb ballast.Outcome) bool { return lb.Err != nil && !isHeld(lb) })
	switch {
	case result.Err() == nil:
		out.line(plain("Complete: %s done.", lists.Count(done, "step")).green().bold())
	case onlyHeld && done == 0:
		out.line(plain("Held until you agree. Nothing was changed.").yellow().bold())
	case onlyHeld:
		out.line(plain("Partly held until you agree. Steps: %d done, %d held.", done, skipped).yellow().bold())
	case done+failed == 0:
		out.line(plain("Nothing was changed: see the errors.").red().bold())
	default:
		showSteps(out, result, "Done:", ballast.Done)
		showSteps(out, result, "Failed:", ballast.Failed)
		showSteps(out, result, "Not started:", ballast.Skipped)
		out.line(plain("Incomplete: see the errors. Steps: %d done, %d failed, %d not started.", done, failed, skipped).red().bold())
		if failed > 0 {
			out.line(plain("Running it again is safe, and goes on from here."))
		}
	}
}

// showSteps lists the steps that have one result. Their reasons tell apart the steps on one resource.
func showSteps(out *screen, result *ballast.Plan, heading string, which ballast.Result) {
	for _, step := range result.Steps {
		if step.Result != which {
			continue
		}
		if heading != "" {
			out.line(plain("%s", heading).bold())
			heading = ""
		}
		out.line(plain("  %s %s %s", step.Action, step.Kind, step.Name), plain("  # %s", step.Reason).faint())
	}
}

// showWarnings prints a plan's warnings, except any that earlier has too. earlier may
// be nil. A warning that many load balancers have is shown once.
func (a *app) showWarnings(plan, earlier *ballast.Plan) {
	var warnings []string
	owners := map[string][]string{}
	for i, lb := range plan.LoadBalancers {
		for _, warning := range lb.Warnings {
			if earlier != nil && slices.Contains(earlier.LoadBalancers[i].Warnings, warning) {
				continue
			}
			if owners[warning] == nil {
				warnings = append(warnings, warning)
			}
			owners[warning] = append(owners[warning], lb.String())
		}
	}
	for _, warning := range warnings {
		a.log.warning("%s: %s", lists.Abridge(owners[warning], 3), warning)
	}
}

// showErrors prints a plan's errors, and returns how many there are. An error of the shared resources counts as one.
func (a *app) showErrors(plan *ballast.Plan) (failed int) {
	for _, lb := range append(slices.Clone(plan.LoadBalancers), ballast.Outcome{Err: plan.SharedErr()}) {
		if lb.Err != nil {
			a.log.errors(lb.String(), lb.Err)
			failed++
		}
	}
	return failed
}
