package service_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/ptr"
	"github.com/ballast/ballast/internal/service"
	"github.com/ballast/ballast/internal/spec"
)

// awsService has the annotations in a text such as "type=nlb internal=true". A key with no prefix gets AWS's.
func awsService(pairs string) *corev1.Service {
	annotations := map[string]string{}
	for key, value := range pairsOf(strings.Fields(pairs)...) {
		if !strings.Contains(key, "/") {
			key = aws + key
		}
		annotations[key] = value
	}
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: "web", Annotations: annotations},
		Spec:       corev1.ServiceSpec{Ports: []corev1.ServicePort{{Name: "http", Port: 80, NodePort: 30080}}},
	}
}

func onAWS(svc *corev1.Service) *spec.Checked { return service.Cluster{Cloud: "aws"}.Convert(svc, nil) }

func TestTheDefaultSchemeIsThatOfTheControllerMeant(t *testing.T) {
	for pairs, internal := range map[string]bool{
		"": false, "type=nlb": false, "type=nlb name=shop": false, "subnets=a": false, "type=nlb internal=true": true,
		"type=external": true, "nlb-target-type=instance": true, "name=shop": true, "attributes=deletion_protection.enabled=false": true,
		"type=external scheme=internet-facing": false, "name=shop ballast.dev/exposure=External": false, "nlb-target-type=": false,
		"listener-attributes.TCP-80=tcp.idle_timeout.seconds=400": true,

		"type=external scheme=false": true, "type=external ballast.dev/exposure=off": true, "type=external internal=false": false,
	} {
		if c := onAWS(awsService(pairs)); len(c.Problems) > 0 || (c.Spec.Exposure == v1.Internal) != internal {
			t.Errorf("%q gives %s, %v", pairs, c.Spec.Exposure, c.Problems.Err())
		}
	}
	classed := awsService("type=nlb")
	classed.Spec.LoadBalancerClass = new("service.k8s.aws/nlb")
	if c := onAWS(classed); c.Spec.Exposure != v1.Internal {
		t.Errorf("the controller's class gives %s", c.Spec.Exposure)
	}
}

func TestAWSAnnotationsAreRead(t *testing.T) {
	const public = "scheme=internet-facing "
	for pairs, holds := range map[string]func(*spec.Checked) bool{
		"": func(c *spec.Checked) bool { return c.CheckEachPort && c.Spec.HealthCheck.Protocol == v1.TCP },
		"subnets=a,b eip-allocations=eipalloc-1,eipalloc-2": func(c *spec.Checked) bool {
			return slices.Equal(c.Spec.AWS.Subnets, []string{"a", "b"}) && c.Spec.Address == "eipalloc-1,eipalloc-2"
		},
		"internal=true private-ipv4-addresses=10.0.0.5,10.0.1.5": func(c *spec.Checked) bool { return c.Spec.Address == "10.0.0.5,10.0.1.5" },

		"subnets=a ballast.dev/aws.subnets=b":     func(c *spec.Checked) bool { return slices.Equal(c.Spec.AWS.Subnets, []string{"b"}) },
		"ballast.dev/healthCheck.path=/ready":     func(c *spec.Checked) bool { return c.Spec.HealthCheck.Protocol == v1.HTTP },
		"ballast.dev/aws.elasticIPs=true":         func(c *spec.Checked) bool { return ptr.Value(c.Spec.AWS.ElasticIPs) },
		"additional-resource-tags=team=pay,audit": func(c *spec.Checked) bool { return fmt.Sprint(c.Spec.Tags) == "map[audit: team:pay]" },
		"cross-zone-load-balancing-enabled=false": func(c *spec.Checked) bool { return !*c.Spec.AWS.CrossZone },
		public + "proxy-protocol=*":               func(c *spec.Checked) bool { return ptr.Value(c.Spec.AWS.ProxyProtocol) },
		public + "attributes=deletion_protection.enabled=true,load_balancing.cross_zone.enabled=false": func(c *spec.Checked) bool {
			return c.Spec.Protect && !*c.Spec.AWS.CrossZone
		},
		"target-group-attributes=preserve_client_ip.enabled=false,proxy_protocol_v2.enabled=true": func(c *spec.Checked) bool {
			return !*c.Spec.AWS.PreserveClientIP && *c.Spec.AWS.ProxyProtocol
		},
		"target-group-attributes=stickiness.enabled=true,deregistration_delay.timeout_seconds=30": func(c *spec.Checked) bool {
			return c.Spec.SessionAffinity == v1.AffinityClientIP && c.Spec.Backends.Drain.Duration == 30*time.Second
		},
		"healthcheck-protocol=http healthcheck-path=/up healthcheck-port=http healthcheck-interval=20": func(c *spec.Checked) bool {
			check := c.Spec.HealthCheck
			return check.Protocol == v1.HTTP && check.Path == "/up" && check.Port == 30080 && check.Interval.Duration == 20*time.Second
		},
	} {
		if c := onAWS(awsService(pairs)); len(c.Problems)+len(c.Warnings) > 0 || !holds(c) {
			t.Errorf("%q gives %+v, %q, %v", pairs, c.Spec, c.Warnings, c.Problems.Err())
		}
	}
}

func TestWhatIsLeftOutOnAWSIsRefusedByName(t *testing.T) {
	for pairs, want := range map[string]string{
		"type=nlb-ip": "ip targets", "type=external nlb-target-type=ip": "ip targets", "ssl-cert=arn:1": "TLS listeners",
		"ip-address-type=dualstack": "dual stack", "quic-enabled-ports=443": "QUIC", beta + "actions.TCP-80={}": "weighted",
		"type=clb": "Classic Load Balancer", "backend-protocol=http": "Classic Load Balancer", "proxy-protocol=*": "Classic Load Balancer",
		"type=nbl": `"nbl"`, "subnet=a": "did you mean", "target-group-attributes=stickiness": "name=value",
		"private-ipv4-addresses=10.0.0.5": "would be public", "healthcheck-port=https": `"https"`,
	} {
		if err := onAWS(awsService(pairs)).Intent().Err; !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q gives %v", pairs, err)
		}
	}
}

func TestWhatHasNoEffectOnAWSGetsAWarning(t *testing.T) {
	for pairs, want := range map[string]string{
		"type=nlb proxy-protocol=*": "will not get the PROXY header", "type=nlb connection-idle-timeout=60": "has no effect",
		"type=nlb attributes=access_logs.s3.enabled=true": "access_logs.s3.enabled", "type=nlb healthcheck-path=/up": "on a TCP check",
	} {
		c := onAWS(awsService(pairs))
		if len(c.Problems) > 0 || c.Spec.AWS.ProxyProtocol != nil || !strings.Contains(fmt.Sprint(c.Warnings), want) {
			t.Errorf("%q gives %q, %v", pairs, c.Warnings, c.Problems.Err())
		}
	}
}

func TestAWSChecksKubeProxyWhereANodePortCannotTell(t *testing.T) {
	udp := awsService("")
	udp.Spec.Ports[0].Protocol = corev1.ProtocolUDP
	if c := onAWS(udp); len(c.Problems) > 0 || c.Spec.HealthCheck.Port != 10256 {
		t.Errorf("a UDP Service gets %+v, %v", c.Spec.HealthCheck, c.Problems.Err())
	}
	udp.Annotations["ballast.dev/healthCheck.port"] = "10250"
	if c := onAWS(udp); len(c.Problems) > 0 || c.Spec.HealthCheck.Port != 10250 || c.Spec.HealthCheck.Protocol != v1.TCP {
		t.Errorf("a UDP Service that names a port gets %+v, %v", c.Spec.HealthCheck, c.Problems.Err())
	}
	local := awsService("healthcheck-port=8080 healthcheck-path=/healthz")
	local.Spec.ExternalTrafficPolicy, local.Spec.HealthCheckNodePort = corev1.ServiceExternalTrafficPolicyLocal, 31111
	if c := onAWS(local); c.Spec.HealthCheck.Port != 31111 || len(c.Warnings) != 1 {
		t.Errorf("the policy Local gets %+v, %q", c.Spec.HealthCheck, c.Warnings)
	}
}

func TestATaintedNodeStaysOnlyUnderKubeProxysOwnCheck(t *testing.T) {
	nodes := []corev1.Node{{ObjectMeta: metav1.ObjectMeta{Name: "stays"}}, {ObjectMeta: metav1.ObjectMeta{Name: "tainted"}}}
	nodes[1].Spec.Taints = []corev1.Taint{{Key: "ToBeDeletedByClusterAutoscaler"}}
	const port, path = "ballast.dev/healthCheck.port=10256 ", "ballast.dev/healthCheck.path="
	for pairs, want := range map[string]int{port: 1, port + path + "/livez": 1, port + path + "/healthz": 2} {
		c := service.Cluster{Cloud: "aws"}.WithNodes(nodes, nil, true).Convert(awsService(pairs), nil)
		if len(c.Spec.Backends.Instances) != want {
			t.Errorf("%q gives the members %v", pairs, c.Spec.Backends.Instances)
		}
	}
}
