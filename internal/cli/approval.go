package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/ballast/ballast"
)

// approvalFlags say what may be done without asking.
type approvalFlags struct {
	yes, allowDisruption bool
	expect               string
	wait                 bool
}

func (f *approvalFlags) addConsent(command *cobra.Command) {
	command.Flags().BoolVarP(&f.yes, "yes", "y", false, "do not ask")
	command.Flags().StringVar(&f.expect, "expect", "", "refuse unless the plan has this `digest`")
}

func (f *approvalFlags) add(command *cobra.Command) {
	f.addConsent(command)
	command.Flags().BoolVar(&f.allowDisruption, "allow-disruption", false, "with --yes, also make changes whose impact is not none")
}

func (a *app) approve(ctx context.Context, s *session, plan *ballast.Plan, f *approvalFlags) (ballast.ApplyOptions, error) {
	options := ballast.ApplyOptions{AllowDisruption: f.allowDisruption, WaitHealthy: f.wait}
	if f.expect != "" && f.expect != plan.Digest {
		return options, fmt.Errorf("the plan's digest is %s, not the expected %s, so nothing was changed; review the plan again", plan.Digest, f.expect)
	}
	if f.yes {
		return options, nil
	}
	if file, ok := a.stdin.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		a.showErrors(plan)
		return options, errors.New("there is no terminal to ask on, so nothing was changed; pass --yes to go ahead without the question")
	}
	if len(plan.Steps) == 0 {
		return options, nil
	}
	// A person who has read the impact and says yes has allowed it.
	options.AllowDisruption = true
	a.showErrors(plan)
	return options, a.ask(ctx, s, plan)
}

func (a *app) ask(ctx context.Context, s *session, plan *ballast.Plan) error {
	question := []span{plain("Target: %s. Make these changes", s.describe()).bold()}
	if slices.ContainsFunc(plan.LoadBalancers, func(lb ballast.Outcome) bool { return lb.Impact != ballast.NoImpact }) {
		question = append(question, plain(", which disrupt traffic").red().bold())
	}
	a.log.write(a.log.colours, "\n"+render(append(question, plain("? [y/N] ").bold())...))
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(a.stdin).ReadString('\n') // no answer is a no
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-ctx.Done():
		a.log.line()
	}
	return errors.New("not approved, so nothing was changed")
}

func explainHeldBack(result *ballast.Plan) {
	for i := range result.LoadBalancers {
		if lb := &result.LoadBalancers[i]; errors.Is(lb.Err, ballast.ErrDisruptive) {
			lb.Err = fmt.Errorf("%w; pass --allow-disruption to go ahead", lb.Err)
		}
	}
}
