package service

import (
	"strings"

	v1 "github.com/ballast/ballast/api/v1"
)

func alibabaCheckSettings() []string {
	return []string{
		"health-check-type", "health-check-uri", "health-check-connect-port",
		"health-check-interval", "health-check-connect-timeout", "healthy-threshold", "unhealthy-threshold",
	}
}

// alibabaCheck sets the health check from Alibaba Cloud's annotations. Each listener checks its node port, as with the
// upstream controller. The policy Local keeps its healthCheckNodePort, which tells where the pods are.
func alibabaCheck(service annotation) {
	c := service.Checked
	check := c.Spec.HealthCheck
	for _, suffix := range []string{"health-check-type", "health-check-uri", "health-check-connect-port"} {
		switch a := service.alibaba(suffix); {
		case a.key == "":
		case !c.CheckEachPort:
			a.Warnings.Addf("the annotation %s has no effect with the policy Local, or with nodeCheck KubeProxy", a.key)
		case suffix == "health-check-type":
			check.Protocol = v1.Protocol(strings.ToUpper(a.sets("spec.healthCheck.protocol")))
		case suffix == "health-check-uri":
			a.readPath()
		case suffix == "health-check-connect-port" && a.value != "-520":
			a.sets("spec.healthCheck.port")
			check.Port = a.number()
			c.Spec.CheckPortMayBeUDP = strings.TrimSpace(a.all[ownPrefix+"healthCheck.port"]+a.all[ownPrefix+"healthCheck.protocol"]) == ""
		}
	}
	readCheckTiming(service.alibaba("health-check-interval"), service.alibaba("health-check-connect-timeout"),
		service.alibaba("healthy-threshold"), service.alibaba("unhealthy-threshold"))
}
