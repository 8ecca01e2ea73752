//go:build long

package cli_test

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ballast/ballast/internal/sandbox/traffic"
)

// nlb is what the status says of a load balancer on AWS.
type nlb struct {
	Name, Manager, Hostname string
	Addresses               []string
}

// nlbs returns the load balancers by name, and checks their manager.
func (m *module) nlbs(manager string) map[string]nlb {
	m.Helper()
	all := map[string]nlb{}
	for _, lb := range decode[struct{ LoadBalancers []nlb }](m.terminal, m.ballast("status", "-o", "json")).LoadBalancers {
		if lb.Manager != manager || len(lb.Addresses) == 0 {
			m.Fatalf("want the manager %q and some addresses: %+v", manager, lb)
		}
		lb.Manager = ""
		all[lb.Name] = lb
	}
	return all
}

func (m *module) expectTrafficInEveryZone(all map[string]nlb, flows ...flow) {
	m.Helper()
	for _, f := range flows {
		for _, address := range all[f.name].Addresses {
			m.expectTraffic(map[string]string{f.name: address}, []flow{f})
		}
	}
}

func (m *module) expectShutOut(client, address string) {
	m.Helper()
	endpoint := traffic.Endpoint{Protocol: "tcp", Address: netip.MustParseAddrPort(address)}
	for _, target := range m.Route(netip.MustParseAddr(client), endpoint).Targets {
		if !target.Blocked {
			m.Errorf("%s, which is outside the source ranges, reaches %s", client, target.VM)
		}
	}
}

func TestAWSExportIsBuilt(t *testing.T) {
	t.Parallel() // the provider spends minutes in fixed pauses
	m := newModule(t, "aws")
	m.declareAWS()
	fresh := m.export()
	m.tofu("fmt", "-check", "-diff")
	m.tofu("apply", "-auto-approve", "-parallelism=30")
	all := m.nlbs("terraform")
	hostnames := map[string]string{"web": all["web"].Hostname, "plain": all["plain"].Hostname, "internal": all["internal"].Hostname}
	if diff := cmp.Diff(hostnames, m.outputs()); diff != "" {
		t.Errorf("the outputs are not the DNS names:\n%s", diff)
	}
	if !slices.Contains(all["internal"].Addresses, m.chosenIP()) {
		t.Errorf("%v lacks the chosen IP", all["internal"])
	}
	m.expectTrafficInEveryZone(all,
		flow{"web", "tcp", "8080", "8081"}, flow{"web", "tcp", "5353", "5353"}, flow{"web", "udp", "5353", "5353"},
		flow{"plain", "tcp", "8080", "8080"}, flow{"plain", "udp", "5353", "5353"}, flow{"internal", "tcp", "8080", "8080"})
	m.expectShutOut("127.9.0.1", all["web"].Addresses[0]+":8080")
	if diff := cmp.Diff(fresh, m.export()); diff != "" {
		t.Errorf("the export has changed:\n%s", diff)
	}
	m.expectAgreement()

	// One moves to another Network Load Balancer, and one gains a zone and keeps its name.
	m.declareAWS("sessionAffinity: ClientIP", "exposure: Internal", "subnets: [", "subnets: [subnet-f000000000000000c, ")
	m.fails(`managed by "terraform"`, "ballast", "apply", "--sandbox", "aws", "-f", "lb.yaml", "--yes")
	m.export()
	m.tofu("apply", "-auto-approve", "-parallelism=30")
	edited := m.nlbs("terraform")
	if lb := edited["internal"]; lb.Hostname != hostnames["internal"] || len(lb.Addresses) != 3 {
		t.Errorf("want %s in three zones: %v", hostnames["internal"], lb)
	}
	m.expectTrafficInEveryZone(edited, flow{"plain", "tcp", "8080", "8080"}, flow{"internal", "tcp", "8080", "8080"})
	m.expectAgreement()
	m.tofu("destroy", "-auto-approve", "-parallelism=30")
	m.expectNothingLeft()
}

func TestAWSExportIsHandedOver(t *testing.T) {
	t.Parallel()
	m := newModule(t, "aws")
	m.declareAWS()
	m.ballast("apply", "-f", "lb.yaml", "--yes")
	before := m.nlbs("cli")
	m.customiseAWS()
	m.ballast("release", "--yes", "web", "plain", "internal")
	m.planImports()
	m.ClearCalls()
	m.tofu("apply", "imports")
	if i := slices.IndexFunc(m.Calls(), isWrite); i >= 0 {
		t.Errorf("the import wrote: %v", m.Calls()[i])
	}
	m.expectAgreement()

	m.export()
	if log := m.tofu("apply", "-auto-approve"); !strings.Contains(log, " 0 added") || !strings.Contains(log, " 0 destroyed") {
		t.Errorf("recording the new manager took more than updates:\n%s", log)
	}

	// These replace members, a range and a target group that a listener uses, and change a check, tags and a stopped port.
	m.declareAWS("[vm-1, vm-2]", "[vm-1, vm-3]", "targetPort: 8081", "targetPort: 8082", "127.7.0.0/24", "127.8.0.0/24",
		"{protocol: HTTP, port: 9000, path: /healthz}", "{protocol: TCP, port: 9000}", ", stage: test", "", ", stopped: true", "",
		"[{port: 8080}]", "[{port: 8080}, {port: 8080, protocol: UDP}]")
	m.export()
	m.tofu("apply", "-auto-approve", "-parallelism=30")
	if diff := cmp.Diff(before, m.nlbs("terraform")); diff != "" {
		t.Errorf("addresses changed:\n%s", diff)
	}
	m.expectTrafficInEveryZone(before,
		flow{"web", "tcp", "8080", "8082"}, flow{"plain", "tcp", "8090", "8090"}, flow{"internal", "udp", "8080", "8080"})
	m.expectShutOut("127.7.0.1", before["web"].Addresses[0]+":8080")
	m.expectAgreement()
}
