package service_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/manifest"
	"github.com/ballast/ballast/internal/service"
	"github.com/ballast/ballast/internal/spec"
)

func parse(t *testing.T, annotations, fields string) *corev1.Service {
	t.Helper()
	input, err := manifest.Load([]string{"-"}, strings.NewReader(fmt.Sprintf(
		"{apiVersion: v1, kind: Service, metadata: {name: web, annotations: {%s}}, "+
			"spec: {type: LoadBalancer, ports: [{port: 80, protocol: udp, targetPort: dns}], %s}}",
		annotations, fields)))
	if err != nil || len(input.Invalid) > 0 {
		t.Fatal(err, input.Invalid)
	}
	return &input.Services[0]
}

const (
	ranges  = "service.beta.kubernetes.io/load-balancer-source-ranges"
	alibaba = "service.beta.kubernetes.io/alibaba-cloud-loadbalancer-"
	azure   = "service.beta.kubernetes.io/azure-"
)

// conversion is a Service's annotations and fields, with what has to hold of its spec.
type conversion struct {
	annotations, fields string
	holds               func(*spec.Checked) bool
}

func wantConverted(t *testing.T, cases []conversion) {
	t.Helper()
	for _, c := range cases {
		checked := clusterFor(c.annotations).Convert(parse(t, c.annotations, c.fields), nil)
		if len(checked.Problems) > 0 || !c.holds(checked) {
			t.Errorf("{%s} {%s}: got %+v, %v", c.annotations, c.fields, checked, checked.Problems.Err())
		}
	}
}

func TestConversion(t *testing.T) {
	internal := func(c *spec.Checked) bool { return c.Spec.Exposure == v1.Internal }
	hasRanges := func(want ...string) func(*spec.Checked) bool {
		return func(c *spec.Checked) bool { return slices.Equal(c.Spec.SourceRanges, want) }
	}
	wantConverted(t, []conversion{
		{"", "", func(c *spec.Checked) bool {
			port := v1.Port{Port: 80, Protocol: v1.UDP, TargetPort: 80}
			return c.Spec.Ports[0] == port && c.Spec.SharedCheck && c.Spec.HealthCheck.Port == 10256 && !internal(c)
		}},
		{"", "externalTrafficPolicy: Local, healthCheckNodePort: 31111",
			func(c *spec.Checked) bool { return !c.Spec.SharedCheck && c.Spec.HealthCheck.Port == 31111 }},
		{"", "sessionAffinity: clientip", func(c *spec.Checked) bool { return c.Spec.SessionAffinity == v1.AffinityClientIP }},
		{"", "loadBalancerIP: 203.0.113.1", func(c *spec.Checked) bool { return c.Spec.Address == "203.0.113.1" }},
		{"networking.gke.io/load-balancer-ip-addresses: mine", "loadBalancerIP: 203.0.113.1",
			func(c *spec.Checked) bool { return c.Spec.Address == "mine" }},
		{"cloud.google.com/network-tier: Standard", "", func(c *spec.Checked) bool { return c.Spec.GCE.NetworkTier == v1.GCEStandard }},
		{"ballast.dev/protect: true", "", func(c *spec.Checked) bool { return c.Spec.Protect }},
		{"cloud.google.com/l4-rbs: enabled", "", func(c *spec.Checked) bool { return c.Spec.GCE.Type == v1.GCEBackendService }},
		{"networking.gke.io/l4lb-config: x, example.com/other: x", "", func(c *spec.Checked) bool { return len(c.Warnings) == 1 }},
		{azure + "allowed-ip-ranges: 10.0.0.0/8", "", hasRanges("10.0.0.0/8")},
		{azure + "load-balancer-ipv4: 203.0.113.1", "", func(c *spec.Checked) bool { return c.Spec.Address == "203.0.113.1" }},
		{azure + "pip-name: ip, " + azure + "load-balancer-resource-group: rg", "",
			func(c *spec.Checked) bool { return c.Spec.Address == "rg/ip" }},
		{azure + "load-balancer-ipv4: '', " + azure + "pip-name: ''", "loadBalancerIP: 203.0.113.1",
			func(c *spec.Checked) bool { return c.Spec.Address == "203.0.113.1" }},
		{azure + "load-balancer-internal-subnet: back, ballast.dev/exposure: Internal", "",
			func(c *spec.Checked) bool { return c.Spec.Azure.Subnet == "back" }},
		{azure + "load-balancer-mode: x", "", func(c *spec.Checked) bool { return len(c.Warnings) == 1 }},
		{ranges + ": '10.0.0.0/8, 1.2.3.4'", "", hasRanges("1.2.3.4/32", "10.0.0.0/8")},
		{ranges + ": 10.0.0.0/8", "loadBalancerSourceRanges: [' 10.1.2.3/16', '::/0']", hasRanges("10.1.0.0/16")},
		{ranges + ": 10.0.0.0/8", "loadBalancerSourceRanges: []", hasRanges("10.0.0.0/8")},
		{"", "loadBalancerSourceRanges: [10.0.0.0/8, 0.0.0.0/0]", hasRanges()},
		{"networking.gke.io/load-balancer-type: Internal", "", internal},
		{"cloud.google.com/load-balancer-type: internal", "", internal},
		{"service.beta.kubernetes.io/azure-load-balancer-internal: 'true'", "", internal},
		{"service.beta.kubernetes.io/alibaba-cloud-loadbalancer-address-type: intranet", "", internal},
		{"service.beta.kubernetes.io/aws-load-balancer-scheme: internal", "", internal},
	})
}

func TestConversionOfAddresses(t *testing.T) {
	wantConverted(t, []conversion{
		{azure + "load-balancer-ipv6: '2001:DB8:0::1'", "ipFamilyPolicy: RequireDualStack, loadBalancerIP: 203.0.113.1",
			func(c *spec.Checked) bool {
				return c.Spec.In(v1.IPv6).Address == "2001:db8::1" && c.Spec.Address == "203.0.113.1"
			}},
		{"networking.gke.io/load-balancer-ip-addresses: 'four, six'", "ipFamilies: [IPv6, IPv4], ipFamilyPolicy: PreferDualStack",
			func(c *spec.Checked) bool {
				return c.Spec.Address == "four" && c.Spec.AddressIPv6 == "six" && c.Spec.IPv6IsOptional
			}},
		{"", "ipFamilies: [ipv6]", func(c *spec.Checked) bool { return c.Spec.Has(v1.IPv6) && !c.Spec.Has(v1.IPv4) }},
		{"", "ipFamilyPolicy: PreferDualStack", func(c *spec.Checked) bool { return !c.Spec.Has(v1.IPv6) && len(c.Warnings) == 1 }},
		{"", "ipFamilyPolicy: RequireDualStack, loadBalancerSourceRanges: [0.0.0.0/0]",
			func(c *spec.Checked) bool {
				return c.Spec.Closes(v1.IPv6) && len(c.Spec.In(v1.IPv4).PublicPorts()) == 1
			}},
		{"ballast.dev/movedFrom: ' loadbalancer/default/old'", "",
			func(c *spec.Checked) bool { return c.MovedFrom.String() == "LoadBalancer default/old" }},
		{"ballast.dev/sharedAddress: edge, ballast.dev/retainAddress: 'True'", "",
			func(c *spec.Checked) bool { return c.Spec.SharedAddress == "edge" && c.Spec.RetainAddress }},
	})
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ annotations, fields, want string }{
		{ranges + ": '10.0.0.0/8,nonsense'", "", "metadata.annotations[" + ranges + `]: "nonsense"`},
		{"", "loadBalancerSourceRanges: [10.0.0.0/33]", "spec.loadBalancerSourceRanges[0]"},
		{"", "loadBalancerSourceRanges: ['2001:db8::/32']", "all are IPv6"},
		{strings.TrimSuffix(ranges, "s") + ": 10.0.0.0/8", "", `did you mean "` + ranges},
		{"networking.gke.io/load-balancer-type: Intern", "", "use Internal or External"},
		{azure + "allowed-service-tags: AzureCloud", "", "who can connect"},
		{azure + "pls-create: 'true'", "", "not supported"},
		{"service.beta.kubernetes.io/port_80_no_lb_rule: 'true'", "", "not supported"},
		{azure + "load-balancer-tcp-idle-timeout: long", "", "whole number"},
		{azure + "load-balancer-internl: 'true'", "", "did you mean"},
		{"service.beta.kubernetes.io/alicloud-loadbalancer-acl-status: 'on'", "", "who can connect"},
		{"ballast.dev/protected-please: 'true'", "", "unknown annotation"},
		{"ballast.dev/lifecycle: Ignored", "", "metadata.annotations[ballast.dev/lifecycle]"},
		{"", "ipFamilies: [IPv5]", "use IPv4 or IPv6"},
		{"", "ipFamilies: [IPv4, IPv6], ipFamilyPolicy: SingleStack", "SingleStack"},
		{"", "ipFamilies: [IPv6], loadBalancerSourceRanges: [10.0.0.0/8]", "all are IPv4"},
		{"", "loadBalancerIP: '2001:db8::1'", "ipFamilies does not have IPv6"},
		{"ballast.dev/sharedAddress: Edge_1", "", "metadata.annotations[ballast.dev/sharedAddress]"},
		{"ballast.dev/movedFrom: other/web", "", "only within its own"},
		{"ballast.dev/movedFrom: Service/web", "", "itself"},
		{"ballast.dev/movedFrom: 'web site'", "", "not the name of a load balancer"},
		{"", "externalTrafficPolicy: Local", "--live"},
	} {
		err := clusterFor(c.annotations).Convert(parse(t, c.annotations, c.fields), nil).Intent().Err
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("{%s} {%s}: got %v, want %s", c.annotations, c.fields, err, c.want)
		}
	}
}

func TestHealthCheckNodePort(t *testing.T) {
	svc, cluster := parse(t, "", "externalTrafficPolicy: Local"), service.Cluster{StandIns: true}
	first, second := cluster.Convert(svc, nil), cluster.Convert(svc, nil)
	if port := first.Spec.HealthCheck.Port; port < 30000 || port > 32767 || port != second.Spec.HealthCheck.Port || len(first.Warnings) != 1 {
		t.Errorf("the stand-in is %d, with the warnings %q", port, first.Warnings)
	}
	live := cluster.Convert(svc, parse(t, "", "healthCheckNodePort: 31111"))
	if live.Spec.HealthCheck.Port != 31111 || len(live.Warnings) > 0 {
		t.Errorf("with the live Service, got %+v", live)
	}
}

func TestWhichNodesAreBackends(t *testing.T) {
	labelled := func(name, value string) corev1.Node {
		return corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelNodeExcludeBalancers: value}}}
	}
	withSpec := func(name string, s corev1.NodeSpec) corev1.Node {
		return corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: s}
	}
	excluded := []corev1.Node{
		labelled("true", "true"), labelled("empty", ""), labelled("odd", "maybe"),
		{ObjectMeta: metav1.ObjectMeta{Name: "deleted", DeletionTimestamp: new(metav1.Now())}},
	}
	included := []corev1.Node{
		labelled("false", "false"),
		withSpec("cordoned", corev1.NodeSpec{Unschedulable: true}),
		withSpec("x", corev1.NodeSpec{ProviderID: "gce://p/z/vm"}),
	}
	selector := map[string]string{"role": "node"}
	want := []string{"false", "cordoned", "gce://p/z/vm"}
	if got := backendsOf(slices.Concat(excluded, included), selector); !slices.Equal(got.Instances, want) {
		t.Errorf("got %+v", got)
	}
	if got := backendsOf(excluded, selector); got.Instances != nil || got.Selector != nil {
		t.Errorf("with no eligible node, got %+v, want neither an empty list nor the selector", got)
	}
	if got := backendsOf(nil, selector); got.Selector["role"] != "node" {
		t.Errorf("with no nodes, got %+v", got)
	}
}

func TestAnotherCloudsAddressIsNotUsed(t *testing.T) {
	svc := parse(t, azure+"pip-name: on-azure, networking.gke.io/load-balancer-ip-addresses: on-gce", "")
	onGCE, onAzure := service.Cluster{Cloud: "gce"}.Convert(svc, nil), service.Cluster{Cloud: "azure"}.Convert(svc, nil)
	if onGCE.Spec.Address != "on-gce" || onAzure.Spec.Address != "on-azure" {
		t.Errorf("the addresses are %q and %q", onGCE.Spec.Address, onAzure.Spec.Address)
	}
}

func TestNodePorts(t *testing.T) {
	svc, live := parse(t, "", ""), parse(t, "", "")
	live.Spec.Ports[0].NodePort = 30053
	known, unknown := service.Cluster{}.Convert(svc, live), service.Cluster{}.Convert(svc, nil)
	known.UseNodePorts()
	unknown.UseNodePorts()
	if known.Spec.Ports[0].TargetPort != 30053 || !strings.Contains(fmt.Sprint(unknown.Intent().Err), "--live") {
		t.Errorf("got %+v and %v", known.Spec.Ports, unknown.Intent().Err)
	}
}

func TestAzureProbePath(t *testing.T) {
	convert := func(appProtocol, fields string) *spec.Checked {
		svc := parse(t, azure+"load-balancer-health-probe-request-path: /ready", fields)
		svc.Spec.Ports[0] = corev1.ServicePort{Port: 80, NodePort: 30080, AppProtocol: &appProtocol}
		return service.Cluster{Cloud: "azure"}.Convert(svc, nil)
	}
	ready := v1.HealthCheck{Protocol: v1.HTTP, Port: 30080, Path: "/ready"}
	if c := convert("http", ""); *c.Spec.HealthCheck != ready || len(c.Warnings) > 0 {
		t.Errorf("with appProtocol http, got %+v and %q", c.Spec.HealthCheck, c.Warnings)
	}
	if c := convert("", ""); *c.Spec.HealthCheck != (v1.HealthCheck{Protocol: v1.TCP, Port: 30080}) || len(c.Warnings) != 1 {
		t.Errorf("with no appProtocol, got %+v and %q", c.Spec.HealthCheck, c.Warnings)
	}
	const local = "externalTrafficPolicy: Local, healthCheckNodePort: 31111"
	if c := convert("http", local); c.Spec.HealthCheck.Port != 31111 || len(c.Warnings) != 1 {
		t.Errorf("with the policy Local, got %+v and %q", c.Spec.HealthCheck, c.Warnings)
	}
}

func TestAlibabaAnnotations(t *testing.T) {
	convert := func(annotations string) *spec.Checked {
		return service.Cluster{Cloud: "alibaba"}.Convert(parse(t, annotations, ""), nil)
	}
	reused := alibaba + "id: lb-1, " + alibaba + "ip: 10.0.0.1, " + alibaba + "protocol-port: 'udp:80'"
	if c := convert(reused); c.Spec.Address != "lb-1" || len(c.Problems) > 0 {
		t.Errorf("got %q and %v", c.Spec.Address, c.Problems.Err())
	}
	undrained := alibaba + "connection-drain: 'off'"
	for annotations, want := range map[string]string{undrained: "0s", undrained + ", ballast.dev/drain: 1m": "1m0s"} {
		if got := convert(annotations).Spec.Drain().String(); got != want {
			t.Errorf("%s drains for %s", annotations, got)
		}
	}
	both := alibaba + "connection-drain: 'on', " + alibaba + "connection-drain-timeout: '60', ballast.dev/drain: 2m"
	if c := convert(both); c.Spec.Alibaba.ConnectionDrain.Duration != 0 || c.Spec.Drain().String() != "2m0s" {
		t.Errorf("Ballast's drain time does not win: %+v", c.Spec)
	}
	ignored := alibaba + "health-check-timeout: 5, " + alibaba + "charge-type: paybytraffic"
	if c := convert(ignored); len(c.Warnings) != 1 || len(c.Problems) > 0 {
		t.Errorf("got %q and %v", c.Warnings, c.Problems.Err())
	}
	for annotation, want := range map[string]string{
		"protocol-port: 'https:443'": "what the backends receive",
		"proxy-protocol: 'on'":       "what the backends receive",
		"vgroup-port: 'rsp-1:80'":    "what the backends receive",
		"acl-status: 'on'":           "who can connect",
		"address-typo: intranet":     "did you mean",
		"connection-drain: 'on'":     "connection-drain-timeout",
		"persistence-timeout: long":  "whole number",
	} {
		if err := convert(alibaba + annotation).Intent().Err; !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", annotation, err, want)
		}
	}
}

// clusterFor is on the cloud that the annotations are meant for.
func clusterFor(annotations string) service.Cluster {
	if strings.Contains(annotations, "azure-") || strings.Contains(annotations, "/port_") {
		return service.Cluster{Cloud: "azure"}.WithNodes(nil, nil, false)
	}
	return service.Cluster{Cloud: "gce"}.WithNodes(nil, nil, false)
}

func backendsOf(nodes []corev1.Node, selector map[string]string) v1.Backends {
	return convertAnnotated(service.Cluster{}.WithNodes(nodes, selector, false), nil).Spec.Backends
}
