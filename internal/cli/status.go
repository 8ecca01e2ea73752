package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ballast/ballast"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/manifest"
)

func (a *app) statusCommand() *cobra.Command {
	var input inputFlags
	var target targetFlags
	var detailed bool
	command := &cobra.Command{
		Use:   "status [NAME...]",
		Short: "List the cluster's load balancers with their backends' health",
		Long: "List the cluster's load balancers with their backends' health, from the cloud alone.\n" +
			"Only a Cloud is taken from the -f files.",
		RunE: func(command *cobra.Command, args []string) error {
			return a.status(command.Context(), &input, &target, args, detailed)
		},
	}
	input.addFiles(command)
	target.add(command)
	a.addFormatFlag(command)
	command.Flags().BoolVar(&detailed, "detailed-exitcode", false, "exit with 2 if a load balancer has fewer healthy backends than minHealthy")
	return command
}

func (a *app) status(ctx context.Context, f *inputFlags, target *targetFlags, args []string, detailedExitCode bool) error {
	names, err := parseNames(args)
	if err != nil {
		return err
	}
	input, err := manifest.Load(f.files, a.stdin)
	if err != nil {
		return err
	}
	s, err := a.open(ctx, target, input)
	if err != nil {
		return err
	}
	overview, err := within(ctx, &s.budget, func(ctx context.Context) (ballast.Overview, error) { return s.Overview(ctx, names...) })
	statuses := overview.LoadBalancers
	a.report = reportOverview(s.Target(), overview)
	if err != nil {
		return err
	}
	if a.format == textFormat {
		showTarget(a.out, s)
		if len(statuses) > 0 || len(names) == 0 {
			showStatuses(a.out, statuses)
		}
		showRetained(a.out, overview.Retained)
	}
	addresses := slices.Concat(lists.Map(statuses, func(status ballast.Status) []string { return status.Addresses })...)
	a.showUnboundPorts(a.findMovedPorts(ctx, s, addresses).unbound)
	failed := false
	for _, status := range statuses {
		a.log.errors(status.Owner.String()+": reading health", status.Err)
		failed = failed || status.Err != nil
	}
	if !failed && detailedExitCode && slices.ContainsFunc(statuses, tooFewHealthy) {
		return exitStatus(exitChanges)
	}
	return failedIf(failed)
}

func tooFewHealthy(status ballast.Status) bool { return status.Healthy() < status.MinHealthy }

func showStatuses(out *screen, statuses []ballast.Status) {
	if len(statuses) == 0 {
		out.line(plain("The cluster has no load balancers."))
		return
	}
	headings := []string{"KIND", "NAME", "ADDRESS", "PORTS", "MANAGER", "BACKENDS"}
	rows := [][]span{lists.Map(headings, func(heading string) span { return plain("%s", heading).bold() })}
	for _, status := range statuses {
		manager := status.Manager
		if status.Protect {
			manager += " (protected)"
		}
		rows = append(rows, []span{
			plain("%s", status.Owner.Kind), plain("%s/%s", status.Owner.Namespace, status.Owner.Name),
			plain("%s", describeAddress(status)), plain("%s", cmp.Or(strings.Join(status.Ports, ","), "none")),
			plain("%s", manager), describeBackends(status.Backends),
		})
	}
	out.table(rows)
	for _, status := range lists.Filter(statuses, func(status ballast.Status) bool { return len(status.Problems) > 0 }) {
		out.line()
		out.line(plain("%s", status.Owner).bold())
		if tooFewHealthy(status) {
			out.line(plain("  it has %d healthy backends, and needs %d", status.Healthy(), status.MinHealthy).red())
		}
		for _, problem := range status.Problems {
			out.line(plain("  %s", problem).yellow())
		}
	}
}

func describeAddress(status ballast.Status) string {
	var remarks []string
	if status.Hostname != "" {
		remarks = append(remarks, status.Hostname)
	}
	if status.SharedAddress != "" {
		remarks = append(remarks, "shared as "+status.SharedAddress)
	} else if len(status.SharedWith) > 0 {
		remarks = append(remarks, "shared")
	}
	if status.RetainAddress {
		remarks = append(remarks, "retained")
	}
	text := cmp.Or(strings.Join(status.Addresses, ","), "none")
	if len(remarks) > 0 {
		text += " (" + strings.Join(remarks, ", ") + ")"
	}
	return text
}

func showRetained(out *screen, retained []ballast.RetainedAddress) {
	if len(retained) == 0 {
		return
	}
	out.line()
	out.line(plain("Retained addresses").bold(),
		plain(", which the cloud may charge for. Free one with: ballast destroy --release-address ADDRESS"))
	out.table(lists.Map(retained, func(r ballast.RetainedAddress) []span {
		row := []span{plain("  %s", r.Address), plain("%s", fullName(r.Owner)), plain("%s", r.Manager)}
		if len(r.UsedBy) > 0 {
			row = append(row, plain("in use by %s", listNames(r.UsedBy)))
		}
		return row
	}))
}

// describeBackends counts the healthy backends, and names the others. If all are healthy, it names them.
func describeBackends(backends []ballast.Backend) span {
	var healthy, others []string
	for _, backend := range backends {
		if backend.Health == ballast.Healthy {
			healthy = append(healthy, backend.Name)
		} else {
			others = append(others, backend.Name+" "+string(cmp.Or(backend.Health, ballast.HealthUnknown)))
		}
	}
	summary := fmt.Sprintf("%d of %d healthy", len(healthy), len(backends))
	switch {
	case len(backends) == 0:
		return plain("none").red()
	case countIf(backends, func(b ballast.Backend) bool { return b.Health == ballast.Unchecked }) == len(backends):
		names := lists.Map(backends, func(b ballast.Backend) string { return b.Name })
		return plain("%d unchecked (%s)", len(backends), lists.Abridge(names, 3))
	case len(others) == 0:
		return plain("%s (%s)", summary, lists.Abridge(healthy, 3)).green()
	}
	return plain("%s (%s)", summary, lists.Abridge(others, 3)).yellow()
}
