// Package service turns Kubernetes Services and Nodes into load balancer specs.
package service

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/ptr"
	"github.com/ballast/ballast/internal/spec"
)

// Kind is the kind in the marks of Services' load balancers.
const Kind = model.ServiceKind

// Wanted reports whether a Service asks for a load balancer from Ballast.
func Wanted(svc *corev1.Service) bool {
	class := svc.Spec.LoadBalancerClass
	return strings.EqualFold(string(svc.Spec.Type), string(corev1.ServiceTypeLoadBalancer)) &&
		(class == nil || *class == "" || *class == v1.LoadBalancerClass || HasUpstreamClass(svc) && isAdopted(svc))
}

// Finalizer is the controller's.
const Finalizer = "ballast.dev/load-balancer"

// HasUpstreamClass reports whether a Service has the class of a controller whose load balancers can be adopted.
func HasUpstreamClass(svc *corev1.Service) bool {
	class := ptr.Value(svc.Spec.LoadBalancerClass)
	return svc.Spec.Type == corev1.ServiceTypeLoadBalancer && class != "" &&
		slices.ContainsFunc(allDialects(), func(d dialect) bool { return d.class == class })
}

// isAdopted reports whether a Service asks to be adopted, or has been. Its class cannot show that, since a class cannot change.
func isAdopted(svc *corev1.Service) bool {
	return Adopts(svc.Annotations) || slices.Contains(svc.Finalizers, Finalizer)
}

// Cluster is what Services' load balancers depend on besides the Services.
type Cluster struct {
	// Cloud is the name of the driver, or empty. It turns on the annotations that matter on that cloud alone.
	Cloud string
	// StandIns permits a made-up node port where Kubernetes has yet to assign one.
	StandIns bool
	// NodeCheck is empty for the cloud's default.
	NodeCheck v1.NodeCheck

	// backends leaves out the Nodes that the autoscaler is about to remove, and withDraining has them.
	backends, withDraining v1.Backends
	absent                 model.Nodes
	nodes                  []corev1.Node
	// podNodes is nil if the endpoints are not known.
	podNodes map[model.Owner][]string
}

// LeavesToOthers reports whether a Service that is Wanted asks for another controller in this cloud's own way.
// Ballast's class overrides that.
func (cl Cluster) LeavesToOthers(svc *corev1.Service) bool {
	_, class := cl.OtherClass(svc)
	return class != ""
}

// OtherClass returns the annotation for which LeavesToOthers holds, with its value. Otherwise class is empty.
func (cl Cluster) OtherClass(svc *corev1.Service) (key, class string) {
	if key = cl.dialect().classKey; key == "" || ptr.Value(svc.Spec.LoadBalancerClass) != "" {
		return "", ""
	}
	return key, svc.Annotations[key]
}

// Convert checks a Service and returns its spec. live, which may be nil, is the
// same Service as Kubernetes has it.
func (cl Cluster) Convert(svc, live *corev1.Service) *spec.Checked {
	c := &spec.Checked{
		Owner: spec.OwnerOf(Kind, svc.Namespace, svc.Name), Origin: OriginOf(svc, live), UID: string(svc.UID),
		Origins: map[string]string{
			"spec.address":          "spec.loadBalancerIP",
			"spec.sourceRanges":     "spec.loadBalancerSourceRanges",
			"spec.healthCheck.port": "spec.healthCheckNodePort",
		},
	}
	cl = cl.narrowed(c, svc)
	c.Spec.LoadBalancerSpec = v1.LoadBalancerSpec{
		Address:         svc.Spec.LoadBalancerIP,
		Backends:        cl.backends,
		SessionAffinity: v1.SessionAffinity(svc.Spec.SessionAffinity),
	}
	c.Published = c.Origin.Address
	c.Spec.Nodes = cl.absent
	c.Approval = Approval(svc.Annotations)
	if len(svc.Spec.LoadBalancerSourceRanges) > 0 {
		c.Spec.SourceRanges = svc.Spec.LoadBalancerSourceRanges
	}
	// Packets reach the nodes with the Service's port; the target port is the pods'.
	for _, port := range svc.Spec.Ports {
		c.Spec.Ports = append(c.Spec.Ports, v1.Port{Port: port.Port, Protocol: v1.Protocol(port.Protocol)})
	}
	ports := nodePortSource{c: c, svc: svc, live: cmp.Or(live, &corev1.Service{}), standIns: cl.StandIns}
	c.UseNodePorts = func() {
		c.Spec.ToNodePorts = true
		for i := range c.Spec.Ports {
			c.Spec.Ports[i].TargetPort = ports.nodePort(i)
		}
	}
	convertFamilies(c, svc, ports.live)
	cl.convertAnnotations(c, svc.Annotations)
	if read := cl.dialect().readTogether; read != nil {
		read(c, svc)
	}
	cl.convertCheck(c, svc, ports)
	cl.convertAffinity(c, svc)
	if cl.drainsByCheck(c, svc) {
		c.Spec.Backends.Instances = cl.withDraining.Instances
	}
	cl.separate(c, svc)
	c.Normalize()
	cl.checkUnread(c, &svc.ObjectMeta)
	cl.warnOfDropped(c, svc.Annotations)
	return c
}

// OriginOf returns what Kubernetes has assigned to a Service. live may be nil.
func OriginOf(svc, live *corev1.Service) model.Origin {
	live = cmp.Or(live, svc)
	origin := model.Origin{UID: string(cmp.Or(live.UID, svc.UID))}
	if ingress := live.Status.LoadBalancer.Ingress; len(ingress) > 0 {
		origin.Address = cmp.Or(ingress[0].IP, ingress[0].Hostname)
	}
	origin.Known = origin.UID != ""
	return origin
}

// convertFamilies goes by the families that Kubernetes has given the Service. It cannot tell whether a
// cluster has both, so a Service in a file that only prefers dual stack gets the family that it lists.
func convertFamilies(c *spec.Checked, svc, live *corev1.Service) {
	policy := ptr.Value(svc.Spec.IPFamilyPolicy)
	spec.OneOf(&c.Problems, "spec.ipFamilyPolicy", &policy,
		corev1.IPFamilyPolicySingleStack, corev1.IPFamilyPolicyPreferDualStack, corev1.IPFamilyPolicyRequireDualStack)
	prefers, families := policy == corev1.IPFamilyPolicyPreferDualStack, svc.Spec.IPFamilies
	if assigned := live.Spec.IPFamilies; len(assigned) > len(families) && (prefers || len(families) == 0 && len(assigned) == 1) {
		families = assigned
	}
	c.Spec.IPFamilies = lists.Map(families, func(family corev1.IPFamily) v1.IPFamily { return v1.IPFamily(family) })
	switch {
	case policy == corev1.IPFamilyPolicyRequireDualStack:
		c.Spec.IPFamilies = append(c.Spec.IPFamilies, v1.IPv4, v1.IPv6)
	case len(families) > 1 && policy == corev1.IPFamilyPolicySingleStack:
		c.Problems.Addf("spec.ipFamilies", "lists two families, and ipFamilyPolicy is SingleStack")
	case len(families) > 1:
		c.Spec.IPv6IsOptional = prefers
	case prefers && !c.Origin.Known:
		c.Warnings.Addf("it prefers dual stack, and gets one address only; list both ipFamilies, or pass --live")
	}
}

// convertAffinity honours a timeout other than Kubernetes' default, or warns that the cloud does not.
func (cl Cluster) convertAffinity(c *spec.Checked, svc *corev1.Service) {
	seconds := ptr.Value(ptr.Value(ptr.Value(svc.Spec.SessionAffinityConfig).ClientIP).TimeoutSeconds)
	sticky := strings.EqualFold(string(c.Spec.SessionAffinity), string(v1.AffinityClientIP))
	if !sticky || seconds <= 0 || seconds == corev1.DefaultClientIPServiceAffinitySeconds || cl.Cloud == "" {
		return
	}
	if set := cl.dialect().setAffinityTimeout; set == nil || !set(&c.Spec, time.Duration(seconds)*time.Second) {
		c.Warnings.Addf("sessionAffinityConfig's timeout of %d seconds holds only between a node and its pods; "+
			"the load balancer does not use it to choose the node", seconds)
	}
}
