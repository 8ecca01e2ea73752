// Package generated_test checks that the files made from api/v1 are current.
package generated_test

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ballast/ballast/internal/kubetest"
)

var update = flag.Bool("update", false, "rewrite the generated files")

func TestGeneratedFilesAreCurrent(t *testing.T) {
	fresh := t.TempDir()
	command := exec.CommandContext(t.Context(), kubetest.Tool(t, "bin/controller-gen"), "object", "crd", "paths=./api/...", "output:dir="+fresh)
	command.Dir = kubetest.Root(t)
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	// The generator also makes a CRD of Cloud, which is only ever a file.
	for _, file := range []string{"api/v1/zz_generated.deepcopy.go", "deploy/chart/crds/ballast.dev_loadbalancers.yaml"} {
		want, err := os.ReadFile(filepath.Join(fresh, filepath.Base(file)))
		must(t, err)
		keepCurrent(t, file, want)
	}
	keepCurrent(t, schemaFile, editorSchema(t, fresh))
}

func keepCurrent(t *testing.T, file string, want []byte) {
	t.Helper()
	path := filepath.Join(kubetest.Root(t), file)
	if *update {
		must(t, os.WriteFile(path, want, 0o644))
	}
	got, _ := os.ReadFile(path) // a missing file differs too
	if diff := cmp.Diff(string(want), string(got)); diff != "" {
		t.Errorf("%s is out of date; run make generate:\n%s", file, diff)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
