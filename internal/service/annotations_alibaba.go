package service

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/spec"
)

// The prefixes of Alibaba Cloud's annotations. If a Service has an annotation under both, alibabaPrefix wins.
const (
	alibabaPrefix    = betaPrefix + "alibaba-cloud-loadbalancer-"
	oldAlibabaPrefix = betaPrefix + "alicloud-loadbalancer-"
)

func alibabaDialect() dialect {
	everywhere := handlerTable{}
	for _, prefix := range []string{alibabaPrefix, oldAlibabaPrefix} {
		everywhere[prefix+"address-type"] = func(a annotation) { a.internalIfNamed("intranet", "internet") }
		everywhere[prefix+"acl-status"] = annotation.refuseUnlessOff
		everywhere[prefix+"delete-protection"] = annotation.deleteProtection
	}
	return dialect{
		local:              alibabaHandlers(),
		everywhere:         everywhere,
		fields:             alibabaFields(),
		finalizers:         []string{"service.k8s.alibaba/resources"},
		nodeSelectors:      []string{alibabaPrefix + "backend-label", oldAlibabaPrefix + "backend-label"},
		nodeCheck:          v1.NodeCheckNodePort,
		ownPools:           true,
		excludesNode:       alibabaExcludes,
		classKey:           betaPrefix + "class",
		checkNodePorts:     checkEachNodePort,
		setAffinityTimeout: alibabaPersistence,
		beforeTypoCheck:    annotation.otherAlibaba,
		readCheck: func(c *spec.Checked, svc *corev1.Service, _ nodePortSource) {
			alibabaCheck(annotation{Checked: c, all: svc.Annotations})
		},
		restricts: func(a annotation) bool { return a.isACL() && a.alibaba("acl-status").key == "" },
	}
}

// alibabaExcludes follows Alibaba Cloud's controller, for which the presence of a label is enough.
func alibabaExcludes(node *corev1.Node) bool {
	labels := []string{
		"service.alibabacloud.com/exclude-node", betaPrefix + "exclude-node",
		"alpha.service-controller.kubernetes.io/exclude-balancer", "node-role.kubernetes.io/master",
	}
	has := func(label string) bool { return metav1.HasLabel(node.ObjectMeta, label) }
	return slices.ContainsFunc(labels, has) || strings.HasPrefix(node.Spec.ProviderID, "ack-hybrid://")
}

// alibabaPersistence sets a listener's persistence, which lasts an hour at most. An annotation for it comes first.
func alibabaPersistence(s *model.Spec, timeout time.Duration) bool {
	if s.Alibaba.PersistenceTimeout.Duration == 0 && timeout <= time.Hour {
		s.Alibaba.PersistenceTimeout.Duration = timeout
	}
	return s.Alibaba.PersistenceTimeout.Duration == timeout
}

// otherAlibaba warns of an annotation of Alibaba Cloud's that has no handler, and reports whether it did.
// Many of that cloud's keys are a letter or two apart, so they are not taken for typos.
func (a annotation) otherAlibaba() bool {
	ours := a.isAlibaba() && !misspells(a.key, commonHandlers())
	if ours {
		a.ignore()
	}
	return ours
}

// alibabaFields lists the options that a Service sets with ballast.dev/ annotations.
func alibabaFields() handlerTable {
	return handlerTable{
		"alibaba.backends":           func(a annotation) { a.Spec.Alibaba.Backends = v1.AlibabaBackends(a.value) },
		"alibaba.vswitch":            func(a annotation) { a.Spec.Alibaba.VSwitch = a.value },
		"alibaba.idleTimeout":        func(a annotation) { a.Spec.Alibaba.IdleTimeout.Duration = a.duration() },
		"alibaba.persistenceTimeout": func(a annotation) { a.Spec.Alibaba.PersistenceTimeout.Duration = a.duration() },
		"alibaba.scheduler":          func(a annotation) { a.Spec.Alibaba.Scheduler = a.value },
		"alibaba.bandwidth":          func(a annotation) { a.Spec.Alibaba.Bandwidth = a.bandwidth() },
		"alibaba.connectionDrain":    func(a annotation) { a.Spec.Alibaba.ConnectionDrain.Duration = a.duration() },
	}
}

// alibabaHandlers lists the annotations that matter on Alibaba Cloud alone.
func alibabaHandlers() handlerTable {
	bySuffix := handlerTable{
		"id":                  func(a annotation) { a.address(a.value) },
		"ip":                  annotation.privateAddress,
		"vswitch-id":          func(a annotation) { a.Spec.Alibaba.VSwitch = a.sets("spec.alibaba.vswitch") },
		"scheduler":           func(a annotation) { a.Spec.Alibaba.Scheduler = a.sets("spec.alibaba.scheduler") },
		"established-timeout": func(a annotation) { a.Spec.Alibaba.IdleTimeout.Duration = a.seconds("spec.alibaba.idleTimeout") },
		"persistence-timeout": annotation.persistence,
		"connection-drain":    annotation.connectionDrain,
		"preserve-lb-on-delete": func(a annotation) {
			a.Spec.Protect = true
			a.Warnings.Addf("the annotation %s counts as protect; to leave the load balancer serving without its Service, set %srelease",
				a.key, ownPrefix)
		},

		"additional-resource-tags": annotation.tagsOrKeys,

		"instance-charge-type":     unlessItIs("PayByCLCU", annotation.ignore),
		"charge-type":              unlessItIs("paybytraffic", annotation.ignore),
		"ip-version":               annotation.ipVersion,
		"proxy-protocol":           unlessItIs("off", annotation.unsupported),
		"force-override-listeners": unlessItIs("false", annotation.neverOverrides),
		"protocol-port":            annotation.protocolPorts,
		"vgroup-port":              annotation.unsupported,

		"backend-label":            func(annotation) {}, // narrowed reads it
		"connection-drain-timeout": func(annotation) {}, // connectionDrain reads it
		"acl-id":                   func(annotation) {}, // checkSetting reads it
		"acl-type":                 func(annotation) {}, // checkSetting reads it
	}
	for _, suffix := range alibabaCheckSettings() {
		bySuffix[suffix] = func(annotation) {} // alibabaCheck reads these
	}
	all := handlerTable{}
	for suffix, handle := range bySuffix {
		whenInForce := func(a annotation) {
			if a.alibaba(suffix).key == a.key {
				handle(a)
			}
		}
		all[alibabaPrefix+suffix] = whenInForce
		all[oldAlibabaPrefix+suffix] = whenInForce
	}
	return all
}

// alibaba returns the Service's annotation with that suffix. Its key is empty if there is none.
func (a annotation) alibaba(suffix string) annotation {
	for _, key := range []string{alibabaPrefix + suffix, oldAlibabaPrefix + suffix} {
		if found := annotationAt(a.Checked, a.all, key); found.value != "" {
			return found
		}
	}
	return annotation{}
}

// isAlibaba reports whether the annotation is meant for Alibaba Cloud's controller.
func (a annotation) isAlibaba() bool {
	return strings.HasPrefix(a.key, alibabaPrefix) || strings.HasPrefix(a.key, oldAlibabaPrefix) || a.key == betaPrefix+"backend-type"
}

func isDeleteProtection(key string) bool {
	return key == alibabaPrefix+"delete-protection" || key == oldAlibabaPrefix+"delete-protection"
}

// deleteProtection turns on protect. An invalid value turns it on too, since an invalid spec does not stop a deletion.
func (a annotation) deleteProtection() {
	if !a.asksNothing() {
		spec.OneOf(&a.Problems, a.field(), &a.value, "on", "off")
		a.Spec.Protect = true
	}
}

func (a annotation) isACL() bool {
	return a.isAlibaba() && (strings.HasSuffix(a.key, "-acl-id") || strings.HasSuffix(a.key, "-acl-type"))
}

func (a annotation) neverOverrides() {
	a.Warnings.Addf("the annotation %s has no effect: Ballast always manages its own listeners, and never anybody else's", a.key)
}

func (a annotation) privateAddress() {
	if a.alibaba("id").key == "" {
		a.address(a.value)
	}
}

func (a annotation) persistence() {
	if a.value != "0" {
		a.Spec.SessionAffinity = v1.AffinityClientIP
		a.Spec.Alibaba.PersistenceTimeout.Duration = a.seconds("spec.alibaba.persistenceTimeout")
	}
}

func (a annotation) connectionDrain() {
	spec.OneOf(&a.Problems, a.field(), &a.value, "on", "off")
	switch timeout := a.alibaba("connection-drain-timeout"); {
	case a.value == "off" && a.Spec.Backends.Drain == nil:
		a.Spec.Backends.Drain = &metav1.Duration{}
	case a.value != "on", strings.TrimSpace(a.all[ownPrefix+"drain"]) != "":
	case timeout.key == "":
		a.Problems.Addf(a.field(), "needs the annotation %sconnection-drain-timeout beside it", alibabaPrefix)
	default:
		a.Spec.Alibaba.ConnectionDrain.Duration = timeout.seconds("spec.alibaba.connectionDrain")
	}
}

// protocolPorts accepts a list that asks for no layer-7 listener.
func (a annotation) protocolPorts() {
	if slices.ContainsFunc(strings.Split(a.value, ","), func(entry string) bool {
		protocol, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(entry)), ":")
		return protocol != "tcp" && protocol != "udp"
	}) {
		a.unsupported()
	}
}

// ipVersion overrides the Service's families. A Classic Load Balancer takes IPv6 clients to IPv4 nodes.
func (a annotation) ipVersion() {
	family := v1.IPFamily(a.sets("spec.ipFamilies"))
	a.Spec.IPFamilies, a.Spec.IPv6IsOptional = []v1.IPFamily{family}, false
}

// bandwidth reads a positive number, or -1 for no cap.
func (a annotation) bandwidth() int32 {
	if a.value == "-1" {
		return -1
	}
	return a.number()
}
