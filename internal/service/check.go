package service

import (
	"cmp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/spec"
)

// convertCheck sets the health check from the traffic policy, the Cloud's nodeCheck and the annotations.
// It also reads Ballast's other annotations for fields, which override the cloud's.
func (cl Cluster) convertCheck(c *spec.Checked, svc *corev1.Service, ports nodePortSource) {
	cloud := cl.dialect()
	if cloud.checksNeedTCP && firstTCP(c.Spec.Ports) < 0 && !namesAnotherPort(svc) {
		cl.NodeCheck = cmp.Or(cl.NodeCheck, v1.NodeCheckKubeProxy)
	}
	convertTrafficPolicy(c, svc, ports)
	if c.Spec.SharedCheck && cl.checksNodePorts() && cloud.checkNodePorts != nil {
		c.Spec.SharedCheck = false
		cloud.checkNodePorts(c)
	}
	if cloud.readCheck != nil {
		cloud.readCheck(c, svc, ports)
	}
	if c.Spec.SharedCheck && cl.checksNodePorts() {
		checkFirstNodePort(c, svc, ports)
	}
	before := *c.Spec.HealthCheck
	convertSpecAnnotations(c, svc.Annotations)
	if isLocal(svc) {
		keepLocalCheck(c, before)
	}
	check := c.Spec.HealthCheck
	if cl.NodeCheck == v1.NodeCheckKubeProxy || check.Protocol != before.Protocol || check.Port != before.Port || check.Path != before.Path {
		c.Spec.PortChecks = nil // the user has said what to check
	}
}

// namesAnotherPort reports whether Ballast's annotation has a port other than kube-proxy's checked.
func namesAnotherPort(svc *corev1.Service) bool {
	port := strings.TrimSpace(svc.Annotations[ownPrefix+"healthCheck.port"])
	return port != "" && port != strconv.Itoa(model.NodeCheckPort)
}

func (cl Cluster) checksNodePorts() bool {
	return cmp.Or(cl.NodeCheck, cl.dialect().nodeCheck) == v1.NodeCheckNodePort
}

func isLocal(svc *corev1.Service) bool {
	return strings.EqualFold(string(svc.Spec.ExternalTrafficPolicy), string(corev1.ServiceExternalTrafficPolicyLocal))
}

func convertTrafficPolicy(c *spec.Checked, svc *corev1.Service, ports nodePortSource) {
	c.Spec.HealthCheck = &v1.HealthCheck{Protocol: v1.HTTP, Port: model.NodeCheckPort, Path: model.NodeCheckPath}
	policy := svc.Spec.ExternalTrafficPolicy
	spec.OneOf(&c.Problems, "spec.externalTrafficPolicy", &policy,
		corev1.ServiceExternalTrafficPolicyCluster, corev1.ServiceExternalTrafficPolicyLocal)
	if policy == corev1.ServiceExternalTrafficPolicyLocal {
		c.Spec.HealthCheck.Port = ports.healthCheckNodePort()
		c.Spec.Local = true
		c.Spec.CheckFindsPods = true
	} else {
		c.Spec.SharedCheck = true
	}
}

// checkEachNodePort has the check connect to every node port separately.
func checkEachNodePort(c *spec.Checked) {
	c.Spec.HealthCheck = &v1.HealthCheck{Protocol: v1.TCP}
	c.CheckEachPort = true
}

// checkFirstNodePort has the check connect to the node port of the first TCP port, unless an annotation names a port.
func checkFirstNodePort(c *spec.Checked, svc *corev1.Service, ports nodePortSource) {
	c.Spec.SharedCheck = false
	check := c.Spec.HealthCheck
	if strings.TrimSpace(svc.Annotations[ownPrefix+"healthCheck.path"]) == "" {
		check.Protocol, check.Path = v1.TCP, ""
	}
	switch first := firstTCP(c.Spec.Ports); {
	case strings.TrimSpace(svc.Annotations[ownPrefix+"healthCheck.port"]) != "":
	case first >= 0:
		check.Port = ports.nodePort(first)
	default:
		c.Problems.Addf("spec.ports", "the Cloud's nodeCheck is NodePort, and there is no TCP port to check; "+
			"name a TCP port of the nodes, such as the kubelet's 10250, in the annotation %shealthCheck.port", ownPrefix)
	}
}

// keepLocalCheck refuses annotations that change what a Service with the policy Local asks. Only
// its own check tells where the pods are: any other would pass on nodes that drop the traffic.
func keepLocalCheck(c *spec.Checked, own v1.HealthCheck) {
	check := c.Spec.HealthCheck
	refuse := func(name string, changed bool) {
		if key := ownPrefix + "healthCheck." + name; changed {
			c.Problems.Addf(annotation{key: key}.field(), "cannot be used with the policy Local, "+
				"whose own check is the only one that tells which nodes have a pod; remove it")
		}
	}
	refuse("protocol", check.Protocol != own.Protocol)
	refuse("port", check.Port != own.Port)
	refuse("path", check.Path != own.Path && check.Path != "")
	check.Protocol, check.Port, check.Path = own.Protocol, own.Port, own.Path
}

// drainsByCheck reports whether a Node that the autoscaler is about to remove stays a member. As in Kubernetes it
// does, if the check takes its traffic away in time: kube-proxy's fails on the taint, and Local's once the pods are gone.
func (cl Cluster) drainsByCheck(c *spec.Checked, svc *corev1.Service) bool {
	if !cl.dialect().ownPools {
		return !cl.checksNodePorts() // all Services have to agree on the pool
	}
	check := c.Spec.HealthCheck
	return isLocal(svc) || check.Protocol == v1.HTTP && check.Port == model.NodeCheckPort && check.Path == model.NodeCheckPath
}

// readPath sets the check's path from a cloud's annotation. As upstream, that does not make a TCP check an HTTP one.
func (a annotation) readPath() {
	if a.Spec.HealthCheck.Protocol == v1.TCP {
		a.Warnings.Addf("the annotation %s has no effect on a TCP check; set the check's protocol to http", a.key)
		return
	}
	a.Spec.HealthCheck.Path = a.sets("spec.healthCheck.path")
}

// readCheckTiming sets the timing of the health check from four of a cloud's annotations. It skips the empty ones.
func readCheckTiming(interval, timeout, healthy, unhealthy annotation) {
	if interval.value != "" {
		interval.ownCheck().Interval.Duration = interval.seconds("spec.healthCheck.interval")
	}
	if timeout.value != "" {
		timeout.ownCheck().Timeout.Duration = timeout.seconds("spec.healthCheck.timeout")
	}
	if healthy.value != "" {
		healthy.sets("spec.healthCheck.healthyThreshold")
		healthy.ownCheck().HealthyThreshold = healthy.number()
	}
	if unhealthy.value != "" {
		unhealthy.sets("spec.healthCheck.unhealthyThreshold")
		unhealthy.ownCheck().UnhealthyThreshold = unhealthy.number()
	}
}
