package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ballast/ballast"
	"github.com/ballast/ballast/internal/changetext"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
)

// longestCreatedList limits the items shown of a new resource's list. An update's list is
// shown whole, since every item that comes or goes is worth reviewing.
const longestCreatedList = 10

func showTarget(out *screen, s *session) {
	out.line(plain("Target: %s", s.describe()).bold())
	out.line()
}

// groupSteps separates the steps of each load balancer from the steps on shared resources.
func groupSteps(plan *ballast.Plan) (own map[ballast.Ref][]ballast.Step, shared []ballast.Step) {
	own = map[ballast.Ref][]ballast.Step{}
	for _, step := range plan.Steps {
		if step.Shared {
			shared = append(shared, step)
		} else {
			own[step.Owners[0]] = append(own[step.Owners[0]], step)
		}
	}
	return own, shared
}

func showPlan(out *screen, s *session, plan *ballast.Plan) {
	showTarget(out, s)
	own, shared := groupSteps(plan)
	for _, lb := range plan.LoadBalancers {
		// A load balancer that changes only through shared resources is named under "Shared resources".
		if len(own[lb.Owner]) > 0 || lb.Impact != ballast.NoImpact || lb.Action == ballast.Delete {
			showLoadBalancer(out, lb, own[lb.Owner])
		}
	}
	if len(shared) > 0 {
		out.line(plain("Shared resources").bold())
		for _, step := range shared {
			showStep(out, step)
		}
		out.line()
	}
	showTotals(out, plan)
}

func showLoadBalancer(out *screen, lb ballast.Outcome, steps []ballast.Step) {
	heading := []span{plain("%s will be %s", lb.Owner, pastTense(lb)).bold()}
	if lb.Address != "" {
		heading = append(heading, plain(" (%s)", strings.Join(lb.Addresses, ", ")))
	}
	out.line(heading...)
	for _, step := range steps {
		showStep(out, step)
	}
	if len(lb.SharedWith) > 0 {
		out.line(plain("  Shares its address with: %s", listNames(lb.SharedWith)))
	}
	if len(lb.Retained) > 0 {
		out.line(plain("  Retains: %s", strings.Join(lb.Retained, ", ")))
	}
	if len(lb.Closes) > 0 {
		out.line(plain("  Closes: %s", strings.Join(lb.Closes, ", ")).yellow())
	}
	if len(lb.Admits) > 0 {
		out.line(plain("  Admits: %s", strings.Join(lb.Admits, ", ")).yellow())
	}
	for _, cause := range lb.Causes {
		out.line(plain("  Impact: "), plain("%s. %s.", cause.Impact, strings.ToUpper(cause.Text[:1])+cause.Text[1:]).red().bold())
	}
	if len(lb.Causes) == 0 {
		out.line(plain("  Impact: "), describeHarmless(lb))
	}
	out.line()
}

func listNames(refs []ballast.Ref) string {
	return lists.Abridge(lists.Map(refs, ballast.Ref.String), 5)
}

func describeHarmless(lb ballast.Outcome) span {
	switch {
	case lb.Action == ballast.Delete && lb.Address == "":
		return plain("none beyond what was asked for.")
	case lb.Action == ballast.Delete:
		return plain("none beyond what was asked for. It stops serving.")
	case lb.Action == ballast.Create:
		return plain("none.")
	}
	return plain("none. Its address stays, and the ports that remain keep answering.")
}

func showStep(out *screen, step ballast.Step) {
	out.line(plain("  "), symbol(step.Action), plain(" %s %s", step.Kind, step.Name), plain("  # %s", step.Reason).faint())
	width := 0
	for _, change := range step.Changes {
		width = max(width, len(change.Field)+1)
	}
	for _, change := range step.Changes {
		out.line(append([]span{plain("      %-*s ", width, change.Field+":")}, describeChange(step.Action, change)...)...)
	}
	if step.Wait != "" {
		out.line(plain("      waits for %s", step.Wait).faint())
	}
	if step.Shared && len(step.Owners) > 0 && !slices.ContainsFunc(step.Owners, isAddress) {
		users := lists.Map(step.Owners, func(ref ballast.Ref) string { return ref.Namespace + "/" + ref.Name })
		out.line(plain("      for %s", strings.Join(users, ", ")).faint())
	}
}

func describeChange(action ballast.Action, change ballast.Change) []span {
	switch action {
	case ballast.Create:
		return []span{plain("%s", lists.Abridge(strings.Split(change.To, ", "), longestCreatedList))}
	case ballast.Delete:
		return []span{plain("%s", change.From)}
	default:
		return lists.Map(changetext.Parts(change.From, change.To), colourPart)
	}
}

func colourPart(part changetext.Part) span {
	text := plain("%s", part.Text)
	switch part.Kind {
	case changetext.Added:
		return text.green()
	case changetext.Removed:
		return text.red()
	case changetext.Arrow:
		return text.yellow()
	default:
		return text
	}
}

func symbol(action ballast.Action) span {
	switch action {
	case ballast.Create:
		return plain("+").green()
	case ballast.Delete:
		return plain("-").red()
	default:
		return plain("~").yellow()
	}
}

// isAddress reports whether a Ref stands for a retained address that was named by its IP.
func isAddress(ref ballast.Ref) bool { return ref.Kind == model.ShareKind }

func pastTense(lb ballast.Outcome) string {
	switch {
	case isAddress(lb.Owner):
		return "freed"
	case lb.Released:
		return "released"
	case lb.AdoptedFrom != "":
		return "adopted from " + lb.AdoptedFrom
	case !lb.MovedFrom.IsZero():
		return "renamed from " + lb.MovedFrom.String()
	case lb.Action == ballast.NoAction:
		return "unchanged"
	}
	return string(lb.Action) + "d"
}

func showTotals(out *screen, plan *ballast.Plan) {
	failed := countIf(plan.LoadBalancers, func(lb ballast.Outcome) bool { return lb.Err != nil })
	unchanged := countIf(plan.LoadBalancers, func(lb ballast.Outcome) bool {
		return lb.Err == nil && lb.Action == ballast.NoAction && !isAbsent(lb)
	})
	var notes string
	if unchanged > 0 {
		notes += fmt.Sprintf(" %s unchanged.", lists.Count(unchanged, "load balancer"))
	}
	if failed > 0 {
		notes += fmt.Sprintf(" %s failed.", lists.Count(failed, "load balancer"))
	}
	out.line(plain("Digest: %s", plan.Digest).faint())
	if len(plan.Steps) == 0 {
		out.line(plain("No changes.").bold(), plain("%s", notes))
		return
	}
	steps := func(action ballast.Action) int {
		return countIf(plan.Steps, func(step ballast.Step) bool { return step.Action == action })
	}
	totals := plain("Plan: %d to create, %d to update, %d to delete.", steps(ballast.Create), steps(ballast.Update), steps(ballast.Delete))
	out.line(totals.bold(), plain("%s", notes))
}

func countIf[T any](items []T, counts func(T) bool) int {
	return len(lists.Filter(items, counts))
}
