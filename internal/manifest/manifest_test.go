package manifest_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/manifest"
)

const web = `apiVersion: ballast.dev/v1
kind: LoadBalancer
metadata:
  name: web
spec:
  ports:
    - port: 8080
  backends:
    selector: {tier: "1"}
  healthCheck:
    port: 8080
    interval: 10s
  protect: true
`

const webJSON = `{"apiVersion": "ballast.dev\/v1", "kind": "LoadBalancer", ` +
	`"metadata": {"name": "web", "annotations": {"a": "\ud83d\ude00"}},
	"spec": {"ports": [{"port": 8080}], "backends": {"selector": {"tier": "1"}}, "address": null,
	"healthCheck": {"port": 8080, "interval": "10s"}, "protect": true}}`

func load(text string) (*manifest.Input, error) {
	return manifest.Load([]string{"-"}, strings.NewReader(text))
}

func edited(from, to string) string { return strings.Replace(web, from, to, 1) }

func utf16(order unicode.Endianness, bom unicode.BOMPolicy) string {
	text, _ := unicode.UTF16(order, bom).NewEncoder().String(strings.ReplaceAll(web, "\n", "\r\n"))
	return text
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := v1.LoadBalancerSpec{
		Ports: []v1.Port{{Port: 8080}}, Backends: v1.Backends{Selector: map[string]string{"tier": "1"}}, Protect: true,
		HealthCheck: &v1.HealthCheck{Port: 8080, Interval: metav1.Duration{Duration: 10 * time.Second}},
	}
	for name, text := range map[string]string{
		"plain":             web,
		"CRLF":              strings.ReplaceAll(web, "\n", "\r\n"),
		"BOM":               "\uFEFF" + web,
		"joined BOMs":       "\uFEFF# first\n---\n\uFEFF" + web,
		"UTF-16":            utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16 big-endian": utf16(unicode.BigEndian, unicode.UseBOM),
		"BOM and Latin-1":   "\uFEFF# caf\xe9\n" + web,
		"Latin-1 comment":   "# caf\xe9\n" + web,
		"empty documents":   "---\n---\n# nothing\n---\n" + web + "---\n",
		"quoted port":       edited("port: 8080", `port: "8080"`),
		"unquoted label":    edited(`"1"`, "1"),
		"bare seconds":      edited("10s", "10"),
		"yes":               edited("true", "yes"),
		"alias":             strings.Replace(edited("port: 8080", "port: &p 8080"), "port: 8080", "port: *p", 1),
		"merge key":         edited("    port: 8080\n    interval", "    <<: {port: 8080, interval: 1s}\n    interval"),
		"from kubectl": edited("name: web", "name: web\n  creationTimestamp: 2026-01-02T03:04:05Z\n"+
			"  managedFields: [{x: y}]") + "status: {x: y}\n",
		"JSON":        webJSON,
		"JSON array":  "[" + webJSON + "]",
		"JSON stream": `{"kind": "ConfigMap", "apiVersion": "v1"}` + "\n" + webJSON,
		"List":        `{"apiVersion": "v1", "kind": "List", "items": [` + webJSON + `]}`,
	} {
		t.Run(name, func(t *testing.T) {
			input, err := load(text)
			if err != nil || len(input.Invalid) > 0 || len(input.LoadBalancers) != 1 {
				t.Fatalf("got %+v, %v", input, err)
			}
			if diff := cmp.Diff(want, input.LoadBalancers[0].Spec); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestUTF16WithoutAMarkIsRefused(t *testing.T) {
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		if _, err := load(utf16(order, unicode.IgnoreBOM)); err == nil || !strings.Contains(err.Error(), "save it as UTF-8") {
			t.Errorf("got %v", err)
		}
	}
}

func TestAnEmptyListIsNotAnAbsentOne(t *testing.T) {
	for value, wantNil := range map[string]bool{"[]": false, "": true} {
		input, err := load(edited(`selector: {tier: "1"}`, "instances: "+value))
		if err != nil || (input.LoadBalancers[0].Spec.Backends.Instances == nil) != wantNil {
			t.Errorf("instances: %s gives %+v, %v", value, input.LoadBalancers, err)
		}
	}
}

const service = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec:\n  type: LoadBalancer\n"

func TestFaultsOfOneLoadBalancer(t *testing.T) {
	for text, want := range map[string]string{
		edited("protect", "protcet"): `<stdin>:13: spec.protcet: unknown field; did you mean "protect"?`,
		edited("- port", "- prot"):   `<stdin>:7: spec.ports[0].prot: unknown field; did you mean "port"?`,
		edited("8080", "http"): `<stdin>:7: spec.ports[0].port: ` +
			`must be a whole number in range, with no leading zero, not "http"`,
		edited("8080", "080"):                             `no leading zero, not "080"`,
		edited("8080", "4294967376"):                      `must be a whole number in range`,
		edited("10s", "soon"):                             `<stdin>:12: spec.healthCheck.interval: must be a duration such as 5s, not "soon"`,
		web + "  sourceRanges: 10.0.0.0/8\n":              `<stdin>:14: spec.sourceRanges: must be a list, not "10.0.0.0/8"`,
		web + "  protect: false\n":                        `<stdin>:13: spec.protect: is set again on line 14`,
		web + "  tags: {a: b, a: c}\n":                    `<stdin>:14: spec.tags.a: is set again on line 14`,
		web + "  tags: {a: null, a: 'null'}\n":            `is set again`,
		strings.Replace(webJSON, "protect", "Protect", 1): `<stdin>:3: spec.Protect: unknown field; did you mean "protect"?`,
		service + "  loadBalancerSourceRange: [1.2.3.4]": `<stdin>:6: spec.loadBalancerSourceRange: ` +
			`unknown field; did you mean "loadBalancerSourceRanges"?`,
		strings.Replace(service, "type", "tpye", 1):        `did you mean "type"?`,
		strings.Replace(service, "Balancer", "Balance", 1): `<stdin>:5: spec.type: "LoadBalance" is not supported`,
	} {
		input, err := load(text)
		if err != nil || len(input.Invalid) != 1 {
			t.Errorf("want %s, got %v, %v", want, input.Invalid, err)
		}
		for owner, err := range input.Invalid {
			if got := input.Sources[owner].Locate(err).Error(); !strings.Contains(got, want) {
				t.Errorf("got  %s\nwant %s", got, want)
			}
		}
	}
}

func TestFaultsThatStopTheRun(t *testing.T) {
	var bomb strings.Builder
	bomb.WriteString("a0: &a0 [x]\n")
	for i := 1; i < 40; i++ {
		fmt.Fprintf(&bomb, "a%d: &a%d [*a%d, *a%d]\n", i, i, i-1, i-1)
	}
	for text, want := range map[string]string{
		web + "---\n" + web:                   "<stdin>:15: LoadBalancer default/web is defined twice, first at <stdin>:1",
		web + web:                             "<stdin>:14: apiVersion: is set twice in one object; is a --- missing?",
		edited("  ports", "\tports"):          "<stdin>:6: not valid YAML or JSON",
		edited("LoadBalancer", "Loadbalancr"): `did you mean "LoadBalancer"?`,
		edited("dev/v1", "dev/v2"):            "<stdin>:1: apiVersion: must be ballast.dev/v1",
		edited("ballast.dev/v1", ""):          "apiVersion: must be ballast.dev/v1",
		"apiVersion: v1\nkind: service":       "a Service has v1 and Service",
		"just words":                          "expected an object",
		bomb.String():                         "aliases expand to more than the limit",
		"a: &a [*a]":                          "inside its own anchor",
		strings.Repeat("[", 200) + strings.Repeat("]", 200): "nested deeper than the limit of 100",
		strings.Repeat("[", 1_000_000):                      "depth",
	} {
		if _, err := load(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got  %v\nwant %s", err, want)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestEndlessInputIsRefused(t *testing.T) {
	if _, err := manifest.Load([]string{"-"}, io.Reader(endless{})); err == nil || !strings.Contains(err.Error(), "64 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestOtherObjectsAreCountedAndSkipped(t *testing.T) {
	input, err := load(strings.Join([]string{
		"apiVersion: apps/v1\nkind: Deployment",
		"apiVersion: network.azure.example/v1\nkind: LoadBalancer",
		"apiVersion: serving.knative.dev/v1\nkind: Service",
		strings.Replace(service, "type: LoadBalancer", "futureField: x", 1),
		service + "  loadBalancerClass: example.com/lb",
		service + "  loadBalancerClass: ballast.dev/lb",
		"apiVersion: v1\nkind: NodeList\nitems: [{metadata: {name: a}, spec: {futureField: x}}]",
	}, "\n---\n"))
	if err != nil || input.Skipped != 5 || len(input.Services) != 1 || len(input.Nodes) != 1 {
		t.Errorf("got %+v, %v", input, err)
	}
}

func TestFolder(t *testing.T) {
	folder := t.TempDir()
	files := map[string]string{"a.YML": web, "b.json": strings.Replace(webJSON, "web", "b", 1), ".swap.yaml": "{", "notes.txt": "{"}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if input, err := manifest.Load([]string{folder}, nil); err != nil || len(input.LoadBalancers) != 2 {
		t.Errorf("got %+v, %v", input, err)
	}
	if _, err := manifest.Load([]string{t.TempDir()}, nil); err == nil {
		t.Error("an empty folder is accepted")
	}
}

func TestOnlyALiveFileGivesAServicesAddress(t *testing.T) {
	const svc = "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: LoadBalancer, ports: [{port: 80}]},\n" +
		"  status: {conditions: [{type: Ready}], loadBalancer: {ingress: [{ip: 192.0.2.7, newField: x}]}}}\n"
	live, err := manifest.LoadLive("-", strings.NewReader(svc))
	if err != nil || len(live.Invalid) > 0 || len(live.Services[0].Status.LoadBalancer.Ingress) != 1 {
		t.Fatalf("got %+v, %v", live, err)
	}
	if ip := live.Services[0].Status.LoadBalancer.Ingress[0].IP; ip != "192.0.2.7" {
		t.Errorf("the address is %q", ip)
	}
	if declared, err := load(svc); err != nil || len(declared.Services[0].Status.LoadBalancer.Ingress) > 0 {
		t.Errorf("got %+v, %v", declared, err)
	}
}
