//go:build long

package cli_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/ballast/ballast/internal/testing/kube"
)

// TestGcloud builds a target-pool load balancer as Google's guides do, and takes it down again.
func TestGcloud(t *testing.T) {
	program := kube.Tool(t, "google-cloud-sdk/bin/gcloud")
	s := newCloud(t, "gce", 0).newTerminal()
	s.env = append(s.env, "CLOUDSDK_CORE_DISABLE_PROMPTS=1", "CLOUDSDK_PYTHON="+filepath.Join(filepath.Dir(program), "python3"))
	gcloud := func(line string) string {
		t.Helper()
		return strings.TrimSpace(s.succeeds(program, strings.Fields("compute "+line)...))
	}
	parts := []struct{ collection, flags string }{
		{"addresses", ""},
		{"firewall-rules", "--allow tcp:8080 --target-tags sandbox"},
		{"http-health-checks", "--port 8080 --request-path /healthz"},
		{"target-pools", "--http-health-check web"},
		{"forwarding-rules", "--ports 8080 --address web --target-pool web"},
	}
	for _, part := range parts {
		gcloud(part.collection + " create web " + part.flags)
		if listed := gcloud(part.collection + " list"); !strings.Contains(listed, "\nweb ") {
			t.Errorf("%s list: %s", part.collection, listed)
		}
		if described := gcloud(part.collection + " describe web"); !strings.Contains(described, "\nname: web\n") {
			t.Errorf("%s describe: %s", part.collection, described)
		}
	}
	if listed := gcloud("instances list --filter labels.role=web --format value(name)"); listed != "vm-1\nvm-2\nvm-3" {
		t.Errorf("instances list: %s", listed)
	}
	gcloud("target-pools add-instances web --instances vm-1 --instances-zone us-central1-a")
	if health := gcloud("target-pools get-health web"); !strings.Contains(health, "healthState: HEALTHY") {
		t.Errorf("get-health: %s", health)
	}
	address := gcloud("addresses list --filter name=web --format value(address)")
	if answer, err := s.ask("tcp", s.locate("tcp", address+":8080")); answer != "vm-1 8080" {
		t.Errorf("it answers %q, %v", answer, err)
	}
	s.fails("already being used", program, "compute", "target-pools", "delete", "web")
	for i := range parts {
		gcloud(parts[len(parts)-1-i].collection + " delete web")
	}
	s.expectNothingLeft()
}
