//go:build linux && long

package cli_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ballast/ballast/internal/testing/figures"
)

// These are benchmarks of real processes, and judge no time.
var measured = flag.String("figures", "", "measure the speed figures of this `binary`")

func manyServices(n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "---\n{apiVersion: v1, kind: Service, metadata: {name: web-%d}, "+
			"spec: {type: LoadBalancer, ports: [{port: 8080}]}}\n", i)
	}
	return text.String()
}

func (s *terminal) timed(program string, args ...string) float64 {
	s.Helper()
	started := time.Now()
	s.succeeds(program, args...)
	return time.Since(started).Seconds()
}

func TestFigureBesideOpenTofu(t *testing.T) {
	fifty := func() *module {
		m := newModuleOn(newCloud(t, "gce", 1))
		m.write("lb.yaml", manyServices(50))
		return m
	}
	ours, tuned, standard := fifty(), fifty(), fifty()
	provider := standard.read(filepath.Join(standard.folder, "provider.tf"))
	standard.write("provider.tf", strings.Replace(provider, "poll_interval", "# poll_interval", 1))
	tuned.export()
	standard.export()
	create := ours.timed(*measured, "apply", "--sandbox=gce", "--yes", "-f", "lb.yaml")
	plan := ours.timed(*measured, "plan", "--sandbox=gce", "--detailed-exitcode", "-f", "lb.yaml")
	compare := func(work string, own, theirs, target float64) {
		figures.Report(work, fmt.Sprintf("%.1f s; OpenTofu takes %.1f s", own, theirs), figures.AtLeast(theirs/own, target))
	}
	compare("Create 50, beside OpenTofu's defaults", create, standard.timed(standard.program, "apply", "-auto-approve"), 5)
	compare("Create 50, beside OpenTofu tuned", create, tuned.timed(tuned.program, "apply", "-auto-approve", "-parallelism=100"), 1)
	compare("No-op plan of those 50", plan, standard.timed(standard.program, "plan", "-detailed-exitcode"), 5)
}

// planCost is that of the ballast process alone.
type planCost struct{ reads, seconds, megabytes float64 }

// costOfANoOpPlan returns the cost of the middle one of three plans, by CPU time.
func costOfANoOpPlan(t *testing.T, services int) planCost {
	t.Helper()
	c := newCloud(t, "gce", 0)
	var names []string
	for i := len(c.VMs()); i < 200; i++ {
		names = append(names, fmt.Sprint("vm-", i+1))
	}
	c.must(c.AddVMs(names))
	s := c.newTerminal()
	s.write("lb.yaml", manyServices(services))
	s.succeeds(*measured, "apply", "--sandbox=gce", "--yes", "-f", "lb.yaml")
	var costs []planCost
	for range 3 {
		c.ClearCalls()
		command := exec.CommandContext(t.Context(), *measured, "plan", "--sandbox=gce", "--detailed-exitcode", "-f", "lb.yaml")
		command.Dir, command.Env = s.folder, s.env
		c.must(command.Start())
		peak := watchPeakMemory(command.Process.Pid)
		c.must(command.Wait())
		state := command.ProcessState
		costs = append(costs, planCost{float64(len(c.Calls())), (state.UserTime() + state.SystemTime()).Seconds(), <-peak})
	}
	slices.SortFunc(costs, func(a, b planCost) int { return cmp.Compare(a.seconds, b.seconds) })
	return costs[1]
}

// watchPeakMemory yields a process's peak in megabytes once it has ended. The figure that
// comes with its exit would include this far larger process, which it was forked from.
func watchPeakMemory(pid int) <-chan float64 {
	result := make(chan float64, 1)
	go func() {
		var kilobytes float64
		for range time.Tick(5 * time.Millisecond) {
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
			_, line, running := strings.Cut(string(status), "VmHWM:")
			if _, err := fmt.Sscan(line, &kilobytes); err != nil || !running {
				break
			}
		}
		result <- kilobytes / 1000
	}()
	return result
}

func TestFigureLargePlan(t *testing.T) {
	small, large := costOfANoOpPlan(t, 100), costOfANoOpPlan(t, 1000)
	const work = "No-op plan of 1,000 on 200 VMs: "
	figures.Report(work+"reads", fmt.Sprint(small.reads, " for 100"), figures.AtMost(large.reads, 50))
	figures.Report(work+"seconds of CPU", fmt.Sprintf("%.2f s for 100", small.seconds), figures.AtMost(large.seconds, 1.5))
	figures.Report(work+"MB", fmt.Sprintf("%.0f MB for 100", small.megabytes), figures.AtMost(large.megabytes, 250))
	figures.Report(work+"times the cost of 100", "The greatest of those three ratios",
		figures.AtMost(max(large.reads/small.reads, large.seconds/small.seconds, large.megabytes/small.megabytes), 12))
	huge := costOfANoOpPlan(t, 10000)
	figures.Report("No-op plan of 10,000: times the CPU of 1,000",
		fmt.Sprintf("%.1f s, %.0f MB and %.0f reads", huge.seconds, huge.megabytes, huge.reads), figures.AtMost(huge.seconds/large.seconds, 12))
}
