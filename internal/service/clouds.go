package service

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/spec"
)

// handlerTable maps an annotation's key to the function that reads it.
type handlerTable = map[string]func(annotation)

// dialect is one cloud's annotations: those of its upstream controller, and the ballast.dev/ annotations for its options.
type dialect struct {
	// local annotations are read on this cloud alone.
	local handlerTable
	// everywhere has the annotations that affect who can connect, or that protect. They count on every cloud.
	everywhere handlerTable
	// fields has the cloud's options by their paths in a spec. A Service sets each with ballast.dev/PATH.
	fields handlerTable
	// lookalikes lists upstream's keys that Ballast does not read, and that could be taken for typos of keys that it does.
	lookalikes []string
	// domains lists those that the annotations' prefixes end in, besides Kubernetes' own.
	domains []string
	// finalizers lists the upstream controller's finalizers, which Ballast removes when it adopts.
	finalizers []string
	// class is the upstream controller's loadBalancerClass, if it has one.
	class string

	// nodeSelectors lists the upstream controller's annotations that narrow a Service's Nodes by a label selector.
	nodeSelectors []string
	// nodeCheck is the default for a Cloud's nodeCheck, if that is not KubeProxy.
	nodeCheck v1.NodeCheck
	// checksNeedTCP is set if the cloud cannot check a UDP port. A Service with no other then has kube-proxy checked by default.
	checksNeedTCP bool
	// ownPools is set if each Service has members of its own, and no pool is shared.
	ownPools bool

	// The functions below may be nil.

	// excludesNode reports whether the upstream controller has a further reason to keep a Node out.
	excludesNode func(*corev1.Node) bool
	// classKey, if set, is an annotation with which a Service asks for another controller.
	classKey string
	// checkNodePorts makes the health check ask the node ports, where a cloud has its own way to do that.
	checkNodePorts func(*spec.Checked)
	// setAffinityTimeout reports whether the cloud can keep a client on its node for that long.
	setAffinityTimeout func(*model.Spec, time.Duration) bool
	// beforeTypoCheck is offered each annotation that has no handler. If it returns true, the key is not checked for typos.
	beforeTypoCheck func(annotation) bool
	// afterTypoCheck gets each annotation that has no handler and is not a typo.
	afterTypoCheck func(annotation)
	// readTogether runs after the handlers, for annotations whose meaning depends on the rest of the Service.
	readTogether func(*spec.Checked, *corev1.Service)
	// readCheck sets the health check from annotations that have to be read together.
	readCheck func(*spec.Checked, *corev1.Service, nodePortSource)
	// needsInternal reports whether an annotation only makes sense on an internal load balancer.
	needsInternal func(annotation) bool
	// restricts reports whether an annotation limits access in a way that Ballast would not follow.
	restricts func(annotation) bool
	// sendsProxyHeader reports whether the backends will get the PROXY header.
	sendsProxyHeader func(*model.Spec) bool
}

// dialects is the table of clouds, by the names of their drivers.
func dialects() map[string]func() dialect {
	return map[string]func() dialect{
		"gce":     gceDialect,
		"azure":   azureDialect,
		"alibaba": alibabaDialect,
		"aws":     awsDialect,
	}
}

// Clouds lists the clouds whose annotations are known.
func Clouds() []string { return slices.Sorted(maps.Keys(dialects())) }

func allDialects() []dialect {
	return lists.Map(Clouds(), func(name string) dialect { return dialects()[name]() })
}

// dialect returns the annotations of the cluster's cloud. It is empty if the cloud is not known.
func (cl Cluster) dialect() dialect {
	if build := dialects()[cl.Cloud]; build != nil {
		return build()
	}
	return dialect{}
}

// isLookalike reports whether a key is a real one of some cloud's, however near it is to another.
func isLookalike(key string) bool {
	return slices.ContainsFunc(allDialects(), func(d dialect) bool { return slices.Contains(d.lookalikes, key) })
}

// IsUpstreamFinalizer recognises the finalizers of the controllers whose load balancers can be adopted.
func IsUpstreamFinalizer(finalizer string) bool {
	return finalizer == "service.kubernetes.io/load-balancer-cleanup" ||
		slices.ContainsFunc(allDialects(), func(d dialect) bool { return slices.Contains(d.finalizers, finalizer) })
}
