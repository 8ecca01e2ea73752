package service

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/spec"
)

func awsCheckSettings() []string {
	return []string{
		"healthcheck-protocol", "healthcheck-port", "healthcheck-path",
		"healthcheck-interval", "healthcheck-timeout", "healthcheck-healthy-threshold", "healthcheck-unhealthy-threshold",
	}
}

// awsCheck sets the health check from AWS's annotations.
func awsCheck(c *spec.Checked, svc *corev1.Service, ports nodePortSource) {
	service := annotation{Checked: c, all: svc.Annotations}
	protocol, port, path := service.aws("healthcheck-protocol"), service.aws("healthcheck-port"), service.aws("healthcheck-path")
	stated := lists.Filter([]annotation{protocol, port, path}, func(a annotation) bool { return a.value != "" })
	if isLocal(svc) {
		warnOfLocalCheck(stated)
	} else if len(stated) > 0 {
		c.Spec.SharedCheck = false
		checkEachNodePort(c)
		if protocol.value != "" {
			c.Spec.HealthCheck.Protocol = v1.Protocol(strings.ToUpper(protocol.sets("spec.healthCheck.protocol")))
		}
		if path.value != "" {
			path.readPath()
		}
		c.Spec.HealthCheck.Port = port.awsCheckPort(ports)
	}
	if c.CheckEachPort {
		port.sets("spec.healthCheck.port") // a Service with only UDP ports has to name one
	}
	readCheckTiming(service.aws("healthcheck-interval"), service.aws("healthcheck-timeout"),
		service.aws("healthcheck-healthy-threshold"), service.aws("healthcheck-unhealthy-threshold"))
}

// warnOfLocalCheck warns of annotations that would change the check of the policy Local, which alone tells where the pods are.
func warnOfLocalCheck(stated []annotation) {
	for _, a := range stated {
		own := a.Spec.HealthCheck
		if !strings.EqualFold(a.value, string(own.Protocol)) && a.value != own.Path && a.value != strconv.Itoa(int(own.Port)) {
			a.Warnings.Addf("the annotation %s has no effect with the policy Local, whose own check tells which nodes have a pod", a.key)
		}
	}
}

// awsCheckPort reads a number, or the name of one of the Service's ports. It returns 0 for each target's own port.
func (a annotation) awsCheckPort(ports nodePortSource) int32 {
	if a.value == "" || a.value == "traffic-port" {
		return 0
	}
	a.sets("spec.healthCheck.port")
	if i := slices.IndexFunc(ports.svc.Spec.Ports, func(port corev1.ServicePort) bool { return port.Name == a.value }); i >= 0 {
		return ports.nodePort(i)
	}
	return a.number()
}
