package service

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/ptr"
	"github.com/ballast/ballast/internal/spec"
)

// awsPrefix is shared by AWS's two upstream controllers: the AWS Load Balancer Controller, and cloud-provider-aws.
const awsPrefix = betaPrefix + "aws-load-balancer-"

func awsDialect() dialect {
	return dialect{
		local: awsHandlers(),
		everywhere: handlerTable{
			awsPrefix + "internal": func(a annotation) { a.internalIf(!a.isOff()) },
			awsPrefix + "scheme":   func(a annotation) { a.internalIfNamed("internal", "internet-facing") },
			awsPrefix + "type":     annotation.awsType,
		},
		fields:           awsFields(),
		finalizers:       []string{"service.k8s.aws/resources"},
		class:            awsControllerClass,
		nodeSelectors:    []string{awsPrefix + "target-node-labels"},
		nodeCheck:        v1.NodeCheckNodePort,
		checksNeedTCP:    true,
		ownPools:         true,
		excludesNode:     awsExcludes,
		checkNodePorts:   checkEachNodePort,
		afterTypoCheck:   annotation.otherAWS,
		readTogether:     readByAWSController,
		readCheck:        awsCheck,
		needsInternal:    func(a annotation) bool { return a.key == awsPrefix+"private-ipv4-addresses" },
		sendsProxyHeader: func(s *model.Spec) bool { return ptr.Value(s.AWS.ProxyProtocol) },
	}
}

// awsExcludes keeps out the Nodes of EKS that are not EC2 instances.
func awsExcludes(node *corev1.Node) bool {
	kind := node.Labels["eks.amazonaws.com/compute-type"]
	return kind == "fargate" || kind == "hybrid"
}

// awsFields lists the options that a Service sets with ballast.dev/ annotations.
func awsFields() handlerTable {
	return handlerTable{
		"aws.subnets":          func(a annotation) { a.Spec.AWS.Subnets = a.items() },
		"aws.crossZone":        func(a annotation) { a.Spec.AWS.CrossZone = new(a.boolean()) },
		"aws.preserveClientIP": func(a annotation) { a.Spec.AWS.PreserveClientIP = new(a.boolean()) },
		"aws.proxyProtocol":    func(a annotation) { a.Spec.AWS.ProxyProtocol = new(a.boolean()) },
		"aws.elasticIPs":       func(a annotation) { a.Spec.AWS.ElasticIPs = new(a.boolean()) },
	}
}

// awsHandlers lists the annotations that matter on AWS alone.
func awsHandlers() handlerTable {
	const dualStack = "dual stack"
	bySuffix := handlerTable{
		"type":                     annotation.awsKind,
		"subnets":                  func(a annotation) { a.sets("spec.aws.subnets"); a.Spec.AWS.Subnets = a.items() },
		"eip-allocations":          func(a annotation) { a.address(a.value) },
		"private-ipv4-addresses":   func(a annotation) { a.address(a.value) },
		"additional-resource-tags": annotation.tagsOrKeys,
		"attributes":               func(a annotation) { a.attributes(balancerAttributes()) },
		"target-group-attributes":  func(a annotation) { a.attributes(targetGroupAttributes()) },

		"cross-zone-load-balancing-enabled": annotation.crossZone,

		"nlb-target-type":                   unlessItIs("instance", leftOut("ip targets")),
		"ip-address-type":                   unlessItIs("ipv4", leftOut(dualStack)),
		"ipv6-addresses":                    leftOut(dualStack),
		"enable-prefix-for-ipv6-source-nat": leftOut(dualStack),
		"source-nat-ipv6-prefixes":          leftOut(dualStack),
		"ssl-cert":                          leftOut("TLS listeners"),
		"quic-enabled-ports":                leftOut("QUIC listeners"),
		"multi-cluster-target-group":        leftOut("target groups that clusters share"),
		"proxy-protocol-per-target-group":   leftOut("the PROXY header on some ports only"),

		"healthcheck-success-codes":           unlessItIs("200-399", annotation.ignore),
		"disable-nlb-sg":                      unlessItIs("false", annotation.ignore),
		"manage-backend-security-group-rules": unlessItIs("true", annotation.ignore),

		"inbound-sg-rules-on-private-link-traffic": unlessItIs("on", annotation.ignore),

		"enable-tcp-udp-listener": func(annotation) {}, // TCP and UDP on one port always share a listener
		"target-node-labels":      func(annotation) {}, // narrowed reads it
		"proxy-protocol":          func(annotation) {}, // readByAWSController reads it
		"backend-protocol":        func(annotation) {}, // readByAWSController reads it
	}
	for _, setting := range awsCheckSettings() {
		bySuffix[setting] = func(annotation) {} // awsCheck reads these
	}
	all := handlerTable{}
	for suffix, handle := range bySuffix {
		all[awsPrefix+suffix] = unlessItIs("", handle) // charts often leave an annotation empty
	}
	return all
}

// aws returns the Service's annotation with that suffix. Its value is empty if there is none.
func (a annotation) aws(suffix string) annotation {
	return annotationAt(a.Checked, a.all, awsPrefix+suffix)
}

// leftOut returns a handler that refuses an annotation which asks for a feature that Ballast lacks on AWS.
func leftOut(feature string) func(annotation) {
	return func(a annotation) {
		if !a.asksNothing() {
			a.Problems.Addf(a.field(), "%q asks for %s, which Ballast does not support on AWS", a.value, feature)
		}
	}
}

// otherAWS warns of or refuses an annotation of AWS's that has no handler.
func (a annotation) otherAWS() {
	switch {
	case strings.HasPrefix(a.key, betaPrefix+"actions."):
		leftOut("weighted target groups")(a)
	case strings.HasPrefix(a.key, awsPrefix) && !a.asksNothing():
		a.ignore()
	}
}

// awsKind reads the annotation "type" on AWS itself.
func (a annotation) awsKind() {
	switch strings.ToLower(a.value) {
	case "nlb-ip":
		leftOut("ip targets")(a)
	case "clb", "elb", "classic":
		leftOut(classicBalancer)(a)
	default:
		spec.OneOf(&a.Problems, a.field(), &a.value, "nlb", "external")
	}
	a.awsType()
}

func (a annotation) crossZone() { a.Spec.AWS.CrossZone = new(a.boolean()) }

func balancerAttributes() handlerTable {
	return handlerTable{
		"load_balancing.cross_zone.enabled": annotation.crossZone,
		"deletion_protection.enabled":       func(a annotation) { a.Spec.Protect = a.trueUnlessFalse() || a.Spec.Protect },
	}
}

func targetGroupAttributes() handlerTable {
	return handlerTable{
		"load_balancing.cross_zone.enabled":    unlessItIs("use_load_balancer_configuration", annotation.crossZone),
		"preserve_client_ip.enabled":           func(a annotation) { a.Spec.AWS.PreserveClientIP = new(a.boolean()) },
		"proxy_protocol_v2.enabled":            func(a annotation) { a.Spec.AWS.ProxyProtocol = new(a.boolean()) },
		"deregistration_delay.timeout_seconds": annotation.deregistrationDelay,
		"stickiness.type":                      unlessItIs("source_ip", annotation.unsupported),
		"stickiness.enabled": func(a annotation) {
			if a.boolean() {
				a.Spec.SessionAffinity = v1.AffinityClientIP
			}
		},
	}
}

// attributes reads a list of name=value pairs. Each handler gets the annotation with its own pair's value.
func (a annotation) attributes(handlers handlerTable) {
	values := map[string]string{}
	for _, item := range a.items() {
		name, value, paired := strings.Cut(item, "=")
		if !paired {
			a.Problems.Addf(a.field(), "%q is not an attribute; write name=value pairs, with commas between them", item)
			continue
		}
		values[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if a.value = values[name]; handlers[name] != nil {
			handlers[name](a)
		} else {
			a.Warnings.Addf("the attribute %q in the annotation %s is not supported, and has no effect", name, a.key)
		}
	}
}

func (a annotation) deregistrationDelay() {
	seconds, err := strconv.ParseUint(a.value, 10, 16)
	if err != nil {
		a.Problems.Addf(a.field(), "the deregistration delay must be a whole number of seconds, not %q", a.value)
		return
	}
	a.sets("spec.backends.drain")
	a.Spec.Backends.Drain = &metav1.Duration{Duration: time.Duration(seconds) * time.Second}
}
