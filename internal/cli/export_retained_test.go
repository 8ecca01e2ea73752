package cli_test

import (
	"fmt"
	"path/filepath"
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
