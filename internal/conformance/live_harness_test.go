package conformance

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/sandbox"
	"github.com/ballast/ballast/internal/sandbox/gce"
	"github.com/ballast/ballast/internal/testing/kube"
)

var harnessSample = regexp.MustCompile(`^(add and remove a port|source ranges|members|internal|retained and taken back)$`)

// TestTheLiveHarness gives make test-live's harness a Cloud file with a sandbox's endpoint.
func TestTheLiveHarness(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs in real time")
	}
	t.Parallel()
	// They mostly wait, so they share one of the places that tests run in.
	var runs sync.WaitGroup
	for _, c := range []cloud{gceReserved(), azureByIP(), alibabaServerGroup(), awsNetwork()} {
		runs.Go(func() { t.Run(c.name, c.playLive) })
	}
	runs.Wait()
}

func (c cloud) playLive(t *testing.T) {
	h, file := c.serve(t)
	addresses := ""
	if c.spec.GCE != nil {
		addresses = "first,second"
		h.call("POST", gce.PathPrefix+gceRegional+"addresses", `{"name": "first"}`)
		h.call("POST", gce.PathPrefix+gceRegional+"addresses", `{"name": "second"}`)
	}
	before := h.Resources()
	a := openAccount(t, file, "vm-7,vm-6,vm-5,vm-4,vm-3,vm-2", addresses)
	// These run in real time, and TestScenarios has them all. A few of each kind test the harness.
	a.play(t.Context(), t, lists.Filter(allScenarios(), func(s scenario) bool {
		return harnessSample.MatchString(s.name) || addresses != "" && strings.Contains(s.name, "user")
	}))
	h.wantResources(before)
	// The scenarios' ports are low, and only root can bind those.
	if a.writes.Load() == 0 || a.watched.Load() == 0 && os.Geteuid() == 0 && runtime.GOOS == "linux" {
		t.Errorf("it saw %d writes, and watched %d ports", a.writes.Load(), a.watched.Load())
	}
}

// serve starts a sandbox with real sockets, and returns a file with its Cloud.
func (c cloud) serve(t *testing.T) (h *harness, file string) {
	listener, err := sandbox.Listen(t.Context(), "127.0.0.1:0")
	kube.Must(t, err)
	s, err := sandbox.New(t.Context(), sandbox.Options{VMs: 7})
	kube.Must(t, err)
	served := make(chan error)
	go func() { served <- s.Serve(t.Context(), listener) }()
	t.Cleanup(func() { kube.Must(t, <-served) })

	declared := v1.Cloud{Spec: c.spec}
	declared.APIVersion = v1.APIVersion
	declared.Kind = v1.KindCloud
	declared.Name = "live"
	text, err := json.Marshal(declared)
	kube.Must(t, err)
	file = filepath.Join(t.TempDir(), "cloud.json")
	kube.Must(t, os.WriteFile(file, []byte(strings.Replace(string(text), "127.0.0.1", listener.Addr().String(), 1)), 0o600))
	return &harness{TB: t, Sandbox: s, cloud: c}, file
}
