package manifest

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/service"
	"github.com/ballast/ballast/internal/spec"
)

const (
	typeField  = "spec.type"
	classField = "spec.loadBalancerClass"
)

// addService skips a Service only if it plainly asks Ballast for nothing. If that is unclear,
// the Service counts as invalid, so that --prune keeps its load balancer.
func (in *Input) addService(source Source) error {
	svc, d := decode[corev1.Service](source.root, false)
	spec.OneOf(&d.problems, typeField, &svc.Spec.Type,
		corev1.ServiceTypeLoadBalancer, corev1.ServiceTypeClusterIP, corev1.ServiceTypeNodePort, corev1.ServiceTypeExternalName)
	d.checkTypeAndClass(source.root, svc)
	if status, found := lookUp(source.root, "status"); found && in.live {
		decoded, _ := decode[struct {
			LoadBalancer corev1.LoadBalancerStatus `json:"loadBalancer"`
		}](status.value, true) // a status declares nothing, so its faults do not count
		svc.Status.LoadBalancer = decoded.LoadBalancer
	}
	wanted := service.Wanted(svc)
	if !wanted && svc.Spec.Type == corev1.ServiceTypeLoadBalancer {
		in.OthersServices = append(in.OthersServices, *svc)
	}
	switch {
	case wanted:
		in.Services = append(in.Services, *svc)
	case !d.anyFaulty("spec", typeField) && (svc.Spec.Type != corev1.ServiceTypeLoadBalancer || !d.anyFaulty(classField)):
		in.Skipped++
		return nil
	}
	return in.register(spec.OwnerOf(service.Kind, svc.Namespace, svc.Name), source, d)
}

// checkTypeAndClass reports a type or class that leaves it unclear whether the Service is for Ballast.
func (d *decoder) checkTypeAndClass(root *yaml.Node, svc *corev1.Service) {
	body, found := lookUp(root, "spec")
	if !found || isNull(body.value) {
		d.problems.Addf("spec", "is missing")
		return
	}
	const advice = "write LoadBalancer, or ClusterIP if it is to have no load balancer"
	class := text(body.value, "loadBalancerClass")
	switch {
	case isOthersClass(class):
	case svc.Spec.Type == "" && has(body.value, "type"):
		d.problems.Addf(typeField, "is empty; %s", advice)
	case svc.Spec.Type == "":
		if sign := d.balancerSign(svc); sign != "" {
			d.problems.Addf(typeField, "is missing, although the Service has %s; %s", sign, advice)
		}
	case has(body.value, "loadBalancerClass") && class != v1.LoadBalancerClass:
		d.problems.Addf(classField, "must be %q or another controller's class, not %q", v1.LoadBalancerClass, class)
	}
}

// isOthersClass reports whether a class is valid, and does not look like a misspelling of Ballast's.
func isOthersClass(class string) bool {
	domain, _, _ := strings.Cut(class, "/")
	return len(validation.IsQualifiedName(class)) == 0 && !service.ResemblesBallast(domain)
}

// balancerSign names something that suggests that a Service with no type was meant to have a load balancer, or returns "".
func (d *decoder) balancerSign(svc *corev1.Service) string {
	s := &svc.Spec
	strayType := slices.ContainsFunc(d.problems, func(p *model.FieldError) bool { return strings.HasSuffix("."+p.Field, ".type") })
	switch annotation := service.BalancerAnnotation(svc); {
	case s.LoadBalancerClass != nil:
		return "a loadBalancerClass"
	case annotation != "":
		return "the annotation " + annotation
	case s.LoadBalancerIP != "":
		return "a loadBalancerIP"
	case len(s.LoadBalancerSourceRanges) > 0:
		return "loadBalancerSourceRanges"
	case s.ExternalTrafficPolicy != "" && len(s.ExternalIPs) == 0:
		return "an externalTrafficPolicy"
	case s.HealthCheckNodePort != 0, s.AllocateLoadBalancerNodePorts != nil,
		slices.ContainsFunc(s.Ports, func(port corev1.ServicePort) bool { return port.NodePort != 0 }):
		return "node ports"
	case strayType, isBalancerType(s.Selector["type"]):
		return "a type that is indented wrongly"
	}
	return ""
}
