package cli_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
)

func TestAnExportDoesNotDropARetainedAddress(t *testing.T) {
	t.Parallel()
	const declaration = `---
{apiVersion: ballast.dev/v1, kind: LoadBalancer, metadata: {name: %s},
  spec: {retainAddress: %t, exposure: %s, ports: [{port: %d}], backends: {instances: [vm-1], pool: all}}}
`
	other := fmt.Sprintf(declaration, "other", false, "External", 81)
	for _, cloud := range []string{"gce", "azure", "alibaba"} {
		for exposure, opposite := range map[string]string{"External": "Internal", "Internal": "External"} {
			t.Run(cloud+"/"+exposure, func(t *testing.T) {
				s := newCloud(t, cloud, 0).newTerminal()
				export := []string{"export", "terraform", "--sandbox", cloud, "-f", "lb.yaml", "--out", "out"}
				file := filepath.Join(s.folder, "out", "ballast.tf")
				s.write("lb.yaml", other+fmt.Sprintf(declaration, "web", true, exposure, 80))
				s.succeeds("ballast", export...)
				retaining := s.read(file)

				inputs := []string{other}
				if cloud == "azure" { // elsewhere the new address takes the old one's block, which prevent_destroy guards
					inputs = append(inputs, other+fmt.Sprintf(declaration, "web", true, opposite, 80))
				}
				for _, input := range inputs {
					s.write("lb.yaml", input)
					s.fails("retains an address of LoadBalancer default/web", "ballast", export...)
					if s.read(file) != retaining {
						t.Error("the refused export has changed the file")
					}
				}

				s.write("lb.yaml", other+fmt.Sprintf(declaration, "web", false, exposure, 80))
				s.succeeds("ballast", export...)
				s.write("lb.yaml", other)
				s.succeeds("ballast", export...)
			})
		}
	}
}

// exporting returns a function that exports one load balancer, given its metadata and the start of its spec, into the same folder.
func (s *terminal) exporting() func(metadata, spec string) (stderr string, err error) {
	return func(metadata, spec string) (string, error) {
		s.write("lb.yaml", fmt.Sprintf("{apiVersion: ballast.dev/v1, kind: LoadBalancer, metadata: {%s}, "+
			"spec: {%s, ports: [{port: 80}], backends: {instances: [vm-1]}}}", metadata, spec))
		_, stderr, err := s.execute("ballast", "export", "terraform", "--sandbox", s.name, "-f", "lb.yaml", "--out", "out")
		return stderr, err
	}
}

func TestAnExportFollowsARename(t *testing.T) {
	t.Parallel()
	for _, cloud := range []string{"gce", "azure", "alibaba", "aws"} {
		s := newCloud(t, cloud, 0).newTerminal()
		export := s.exporting()
		_, err := export("name: web", "protect: true")
		s.must(err)
		s.ballast("apply", "-f", "lb.yaml", "--yes", "--manager", "terraform")
		if stderr, err := export("name: shop, annotations: {ballast.dev/movedFrom: web}", "protect: true"); err != nil || stderr != "" {
			t.Errorf("%s: %v\n%s", cloud, err, stderr)
		}
	}
}

func TestAnExportDoesNotLeaveARetainedAddressForAnother(t *testing.T) {
	t.Parallel()
	s := newCloud(t, "gce", 0).newTerminal()
	export := s.exporting()
	_, err := export("name: web", "retainAddress: true")
	s.must(err)
	s.ballast("apply", "-f", "lb.yaml", "--yes", "--manager", "terraform")
	s.byHand(http.MethodPost, "/compute/v1/projects/sandbox/regions/us-central1/addresses", `{"name": "mine"}`)
	if stderr, _ := export("name: web", "retainAddress: true, address: mine"); !strings.Contains(stderr, "retains an address") {
		t.Error(stderr)
	}
}

func TestAnExportDoesNotMakeARetainedAddressAgain(t *testing.T) {
	t.Parallel()
	for _, cloud := range []string{"gce", "azure", "alibaba"} {
		s := newCloud(t, cloud, 0).newTerminal()
		export := s.exporting()
		_, err := export("name: web", "retainAddress: true")
		s.must(err)
		s.ballast("apply", "-f", "lb.yaml", "--yes")
		s.ballast("destroy", "web", "--yes")
		if stderr, err := export("name: web", "retainAddress: true"); err == nil || !strings.Contains(stderr, "--import") {
			t.Errorf("%s: %v\n%s", cloud, err, stderr)
		}
	}
}
