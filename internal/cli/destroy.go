package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ballast/ballast"
	"github.com/ballast/ballast/internal/manifest"
)

type destroyFlags struct {
	input                       inputFlags
	target                      targetFlags
	approval                    approvalFlags
	all, dryRun, releaseAddress bool
}

func (a *app) destroyCommand() *cobra.Command {
	var f destroyFlags
	command := &cobra.Command{
		Use:   "destroy (-f FILE | NAME... | --all)",
		Short: "Remove load balancers",
		Long: "Remove load balancers with all that Ballast made for them, and release their addresses.\n" +
			"A NAME is name or namespace/name. An address of your own is never released,\n" +
			"and a retained one only with --release-address. A NAME may then be the IP, to free only that.",
		RunE: func(command *cobra.Command, args []string) error { return a.destroy(command.Context(), &f, args) },
	}
	f.input.addFiles(command)
	f.target.add(command)
	f.target.addManager(command)
	f.approval.add(command)
	a.addFormatFlag(command)
	command.Flags().BoolVar(&f.all, "all", false, "remove every load balancer that this manager has in the cluster")
	command.Flags().BoolVar(&f.releaseAddress, "release-address", false,
		"also free a retained address, of a load balancer that may be gone already")
	command.Flags().BoolVar(&f.dryRun, "dry-run", false, "only show the plan")
	return command
}

func (a *app) destroy(ctx context.Context, f *destroyFlags, args []string) error {
	input, err := manifest.Load(f.input.files, a.stdin)
	if err != nil {
		return err
	}
	selection, err := selectToDestroy(input, args, f.all)
	if err != nil {
		return err
	}
	selection.ReleaseAddress = f.releaseAddress
	s, err := a.open(ctx, &f.target, input)
	if err != nil {
		return err
	}
	plan, err := within(ctx, &s.budget, func(ctx context.Context) (*ballast.Plan, error) { return s.PlanDestroy(ctx, selection) })
	if err != nil {
		return err
	}
	if f.dryRun {
		return a.preview(s, plan, false)
	}
	return a.applyPlan(ctx, s, plan, &f.approval)
}

// selectToDestroy returns the load balancers that the command line chooses. It needs only the
// names and lifecycles in the input, so an invalid spec does not stop it.
func selectToDestroy(input *manifest.Input, args []string, all bool) (ballast.Selection, error) {
	ways := slices.DeleteFunc([]bool{len(input.Sources) > 0, len(args) > 0, all}, func(used bool) bool { return !used })
	if len(ways) != 1 {
		return ballast.Selection{}, errors.New("say what to destroy in exactly one way: load balancers in -f files, names, or --all")
	}
	names, err := parseNames(args)
	inFiles := ballast.Request{LoadBalancers: input.LoadBalancers, Services: input.Services, Invalid: invalidIn(input)}
	return ballast.Selection{Names: names, Declared: inFiles, All: all}, errors.Join(err, (&declared{Input: input}).checkIdentified())
}
