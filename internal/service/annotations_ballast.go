package service

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/spec"
)

// ApproveAnnotation holds the token by which somebody consents to a change that is held.
const ApproveAnnotation = ownPrefix + "approve"

// specHandlers marks the annotations of specFields as known. convertSpecAnnotations reads them later.
func specHandlers() handlerTable {
	handlers := handlerTable{}
	for path := range specFields() {
		handlers[ownPrefix+path] = func(annotation) {}
	}
	return handlers
}

// convertSpecAnnotations reads the annotations of specFields. It runs after a
// cloud's annotations and defaults, and so overrides them.
func convertSpecAnnotations(c *spec.Checked, annotations map[string]string) {
	fields := specFields()
	for _, path := range slices.Sorted(maps.Keys(fields)) {
		key := ownPrefix + path
		// Charts often leave an annotation empty.
		if a := annotationAt(c, annotations, key); a.value != "" {
			a.sets(fieldSetBy(path))
			fields[path](a)
		}
	}
}

// fieldSetBy returns the field of a LoadBalancer that one of specFields stands for.
func fieldSetBy(name string) string {
	if backendFields()[name] != nil {
		return "spec.backends." + name
	}
	return "spec." + name
}

// specFields lists the ballast.dev/ annotations for the fields that a LoadBalancer has and a
// Service lacks. Each is named after its field in a LoadBalancer's spec.
func specFields() handlerTable {
	all := handlerTable{
		"exposure":     annotation.exposure,
		"address":      func(a annotation) { a.Spec.Address = a.value },
		"stoppedPorts": annotation.stoppedPorts,
		"nodeSelector": func(annotation) {}, // narrowed reads it

		"retainAddress": func(a annotation) { a.Spec.RetainAddress = a.trueUnlessFalse() },
		"sharedAddress": func(a annotation) { a.Spec.SharedAddress = a.value },

		"healthCheck.protocol":           annotation.checkProtocol,
		"healthCheck.port":               func(a annotation) { a.ownCheck().Port = a.number() },
		"healthCheck.path":               annotation.checkPath,
		"healthCheck.interval":           func(a annotation) { a.ownCheck().Interval.Duration = a.duration() },
		"healthCheck.timeout":            func(a annotation) { a.ownCheck().Timeout.Duration = a.duration() },
		"healthCheck.healthyThreshold":   func(a annotation) { a.ownCheck().HealthyThreshold = a.number() },
		"healthCheck.unhealthyThreshold": func(a annotation) { a.ownCheck().UnhealthyThreshold = a.number() },
	}
	maps.Copy(all, backendFields())
	for _, d := range allDialects() {
		maps.Copy(all, d.fields)
	}
	return all
}

// backendFields lists the annotations for fields under spec.backends. Each has only its field's last name.
func backendFields() handlerTable {
	return handlerTable{
		"minHealthy":    func(a annotation) { a.Spec.Backends.MinHealthy = new(intstr.Parse(a.value)) },
		"drain":         func(a annotation) { a.Spec.Backends.Drain = &metav1.Duration{Duration: a.duration()} },
		"exclude":       func(a annotation) { a.Spec.Backends.Exclude = a.items() },
		"healthTimeout": func(a annotation) { a.Spec.Backends.HealthTimeout.Duration = a.duration() },
	}
}

// ownCheck returns the health check to edit, and stops the Service from sharing it with other Services.
func (a annotation) ownCheck() *v1.HealthCheck {
	a.Spec.SharedCheck = false
	return a.Spec.HealthCheck
}

func (a annotation) checkProtocol() {
	check := a.ownCheck()
	check.Protocol = v1.Protocol(strings.ToUpper(a.value))
	if check.Protocol == v1.TCP {
		check.Path = strings.TrimSpace(a.all[ownPrefix+"healthCheck.path"])
	}
}

// checkPath makes the check HTTP, as the field does, unless Ballast's annotation states the protocol.
func (a annotation) checkPath() {
	check := a.ownCheck()
	check.Path = a.value
	if a.value != "" && check.Protocol == v1.TCP && strings.TrimSpace(a.all[ownPrefix+"healthCheck.protocol"]) == "" {
		check.Protocol = v1.HTTP
	}
}

func (a annotation) stoppedPorts() {
	for _, item := range a.items() {
		found := false
		for i := range a.Spec.Ports {
			if port := &a.Spec.Ports[i]; strconv.Itoa(int(port.Port)) == item {
				port.Stopped = true
				found = true
			}
		}
		if !found {
			a.Problems.Addf(a.field(), "%q is not the number of one of the Service's ports", item)
		}
	}
}

// Releases reports whether an object's annotations ask for its load balancer to be given up.
func Releases(annotations map[string]string) bool { return isTrue(annotations[ownPrefix+"release"]) }

// Adopts reports whether an object's annotations ask for its load balancer to be taken over.
func Adopts(annotations map[string]string) bool { return isTrue(annotations[ownPrefix+"adopt"]) }

// Approval returns the approval token in an object's annotations, or "".
func Approval(annotations map[string]string) string {
	return strings.TrimSpace(annotations[ApproveAnnotation])
}

// SharedAddress returns the sharedAddress in a Service's annotations, or "".
func SharedAddress(annotations map[string]string) string {
	return strings.TrimSpace(annotations[ownPrefix+"sharedAddress"])
}

func isTrue(text string) bool {
	value, _ := strconv.ParseBool(strings.TrimSpace(text)) // conversion reports a bad value
	return value
}
