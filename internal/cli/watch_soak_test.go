//go:build linux && long

package cli_test

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"
)

var soak = flag.Duration("soak", 10*time.Minute, "run a watch under churn for this long")

// TestWatchSoak compares the process's memory in the second and the last quarter of a run under churn.
func TestWatchSoak(t *testing.T) {
	w := startWatch(t, "azure")
	var peaks [4]int
	rounds := 0
	for started := time.Now(); time.Since(started) < *soak; rounds++ {
		quarter, name := int(4*time.Since(started) / *soak), fmt.Sprint("new-", rounds)
		w.label(name, "web")
		w.awaitMembers("vm-1", "vm-2", "vm-3", name)
		w.label(name, "old")
		w.awaitMembers("vm-1", "vm-2", "vm-3")
		w.DeleteVM(name)
		w.ClearCalls()
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", w.process.Process.Pid))
		w.must(err)
		kilobytes, err := strconv.Atoi(regexp.MustCompile(`RssAnon:\s+(\d+)`).FindStringSubmatch(string(status))[1])
		w.must(err)
		peaks[min(quarter, 3)] = max(peaks[min(quarter, 3)], kilobytes)
	}
	w.stop()
	t.Logf("%d VMs came and went; the most memory in each quarter was %v kB", rounds, peaks)
	if peaks[3] > peaks[1]*6/5 {
		t.Error("it grows")
	}
}
