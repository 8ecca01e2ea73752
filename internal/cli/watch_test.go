//go:build linux

package cli_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/sandbox"
	"github.com/ballast/ballast/internal/sandbox/calls"
	"github.com/ballast/ballast/internal/sandbox/world"
	"github.com/ballast/ballast/internal/testing/kube"
)

const watched = `{apiVersion: ballast.dev/v1, kind: LoadBalancer, metadata: {name: web}, spec: {
  ports: [{port: 8080}], backends: {selector: {role: web}, drain: 1s}, sourceRanges: [127.0.0.0/8]}}`

// watch is a running "apply --watch".
type watch struct {
	*cloud
	process       *exec.Cmd
	file, address string

	mu     sync.Mutex
	output bytes.Buffer
}

func (w *watch) Write(text []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.output.Write(text)
}

func (w *watch) log() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.output.String()
}

func startWatch(t *testing.T, name string) *watch {
	t.Helper()
	w := &watch{cloud: newCloud(t, name, 0), file: filepath.Join(t.TempDir(), "web.yaml")}
	w.save(watched)
	w.process = w.command("apply", w.file, "--watch", "200ms")
	w.process.Stdout, w.process.Stderr = w, w
	w.must(w.process.Start())
	w.address = w.awaitLog(`web  created  (\S+)`)[1] + ":8080"
	return w
}

// save replaces the file in one step.
func (w *watch) save(text string) {
	w.must(os.WriteFile(w.file+".new", []byte(text), 0o600))
	w.must(os.Rename(w.file+".new", w.file))
}

func (w *watch) awaitLog(pattern string) (match []string) {
	w.Helper()
	kube.Eventually(w, func() error {
		if match = regexp.MustCompile(pattern).FindStringSubmatch(w.log()); match == nil {
			return fmt.Errorf("the log has no %s:\n%s", pattern, w.log())
		}
		return nil
	})
	return match
}

func (w *watch) label(vm, role string) {
	_, err := w.PutVM(vm, world.VMEdit{Labels: map[string]string{"role": role}})
	w.must(err)
}

// awaitMembers keeps connecting until exactly these VMs answer. No connection may fail meanwhile.
func (w *watch) awaitMembers(want ...string) {
	w.Helper()
	kube.Eventually(w, func() error {
		var got []string
		for range 8 {
			answer, err := w.ask("tcp", w.locate("tcp", w.address))
			w.must(err)
			got = append(got, strings.Fields(answer)[0])
		}
		if !slices.Equal(lists.Set(got), lists.Set(want)) {
			return fmt.Errorf("%v answer, want %v:\n%s", got, want, w.log())
		}
		return nil
	})
}

// awaitReads waits for several intervals.
func (w *watch) awaitReads() {
	w.ClearCalls()
	kube.Eventually(w, func() error {
		if n := len(w.Calls()); n < 60 {
			return fmt.Errorf("only %d calls were made", n)
		}
		return nil
	})
}

func (w *watch) stop() {
	w.Helper()
	w.must(w.process.Process.Signal(syscall.SIGTERM))
	if err := w.process.Wait(); err != nil {
		w.Fatalf("%v:\n%s", err, w.log())
	}
}

func TestAWatchFollowsAFleet(t *testing.T) {
	t.Parallel()
	for _, name := range sandbox.CloudNames() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := startWatch(t, name)
			fleet := []string{"vm-1", "vm-2", "vm-3"}
			for _, next := range []string{"new-1", "new-2", "new-3"} {
				w.label(next, "web")
				w.label(fleet[0], "old")
				fleet = append(fleet[1:], next)
				w.awaitMembers(fleet...)
			}
			w.stop()
		})
	}
}

func TestAWatchKeepsItsGuards(t *testing.T) {
	t.Parallel()
	w := startWatch(t, "gce")
	quiet := w.log()
	w.awaitReads()
	writes := lists.Filter(w.Calls(), func(call calls.Call) bool { return call.Class == calls.Write })
	if len(writes) > 0 || w.log() != quiet {
		t.Fatalf("quiet intervals wrote %v, and logged %s", writes, strings.TrimPrefix(w.log(), quiet))
	}

	// Broken files, and an outage, leave it following the fleet.
	w.save("{")
	w.awaitLog("the last good input stays applied")
	w.label("vm-3", "old")
	w.awaitMembers("vm-1", "vm-2")
	w.save(strings.Replace(watched, "8080", "0", 1))
	w.awaitLog("its last good declaration stays applied")
	w.must(w.AddFault(calls.Fault{Class: calls.Read, Effect: calls.Deny, Count: 1 << 30}))
	w.awaitLog("nothing is changed until the cloud can be read")
	w.label("vm-3", "web")
	w.ClearFaults()
	w.awaitMembers("vm-1", "vm-2", "vm-3")

	w.save(strings.Replace(watched, ", sourceRanges: [127.0.0.0/8]", "", 1))
	w.awaitLog("its impact is exposes")
	w.awaitReads()
	w.stop()
	if n := strings.Count(w.log(), "its impact is exposes"); n != 1 {
		t.Errorf("the hold is logged %d times:\n%s", n, w.log())
	}
}
