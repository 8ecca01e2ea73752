package service

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/spec"
)

// unreadCheck refuses an annotation or label that Ballast does not act on, if ignoring
// it could leave a load balancer more open than its owner meant.
type unreadCheck struct {
	*spec.Checked
	meta *metav1.ObjectMeta
	// handlers holds the annotations that are read on this cloud.
	handlers handlerTable
	// isRead tells which of the object's annotations conversion has dealt with.
	isRead func(key string) bool
}

// checkUnread runs an unreadCheck on a Service. The spec has to be final, since it may already do what a key asks for.
func (cl Cluster) checkUnread(c *spec.Checked, meta *metav1.ObjectMeta) {
	if len(meta.Annotations)+len(meta.Labels) == 0 {
		return
	}
	handlers := cl.handlers()
	unreadCheck{c, meta, handlers, func(key string) bool { return handlers[key] != nil }}.check()
}

func (u unreadCheck) check() {
	for _, key := range slices.Sorted(maps.Keys(u.meta.Annotations)) {
		u.checkOne(annotationAt(u.Checked, u.meta.Annotations, key))
	}
	for _, key := range slices.Sorted(maps.Keys(u.meta.Labels)) {
		// Some charts write the same pairs in both places.
		if twin, both := u.meta.Annotations[key]; !both || twin != u.meta.Labels[key] {
			value := strings.TrimSpace(u.meta.Labels[key])
			u.checkOne(annotation{Checked: u.Checked, key: key, value: value, all: u.meta.Annotations, isLabel: true})
		}
	}
	u.noteMisplacedRename()
}

// noteMisplacedRename reads a movedFrom that was refused for its key, so that a prune spares the load balancer that it names.
func (u unreadCheck) noteMisplacedRename() {
	for _, written := range []map[string]string{u.meta.Annotations, u.meta.Labels} {
		for key, value := range written {
			trial := annotation{Checked: &spec.Checked{Owner: u.Owner}, key: key, value: strings.TrimSpace(value)}
			if len(u.Problems) > 0 && u.MovedFrom.IsZero() && meantKey(trial, u.handlers) == movedFromAnnotation {
				trial.movedFrom()
				u.MovedFrom = trial.MovedFrom
			}
		}
	}
}

func (u unreadCheck) checkOne(a annotation) {
	if a.asksNothing() || a.isRefused() {
		return
	}
	if !a.isLabel && u.isRead(a.key) {
		u.checkSetting(a)
		return
	}
	meant := meantKey(a, u.handlers)
	switch {
	case meant == "":
		u.checkWording(a)
	case u.isSatisfied(a, meant):
	case meant != a.key:
		a.Problems.Addf(a.field(), "is not read; did you mean the annotation %q?", meant)
	case a.isLabel:
		a.Problems.Addf(a.field(), "is read only as an annotation; move it to metadata.annotations")
	default:
		a.Problems.Addf(a.field(), "is not read on a LoadBalancer; set the field of its spec")
	}
}

// isSatisfied reports whether the spec already does what the annotation would ask for if it had the given key.
func (u unreadCheck) isSatisfied(a annotation, key string) bool {
	handle := u.handlers[key]
	if key == ownPrefix+"exposure" {
		handle = annotation.exposure
	}
	trial := &spec.Checked{Origins: map[string]string{}}
	handle(annotation{Checked: trial, key: key, value: a.value, all: a.all})
	if trial.Spec.Exposure == v1.Internal || len(trial.Problems) > 0 && a.mentions(privateWords) && !a.mentionsAccess() {
		return u.Spec.Exposure == v1.Internal
	}
	// A Service's annotation is harmless on a LoadBalancer, unless it restricts who can connect.
	return key == a.key && !a.isLabel && len(trial.Problems) == 0 && len(trial.Spec.SourceRanges) == 0
}

// checkWording checks a key that Ballast does not read on this cloud, by guessing what its words ask for.
func (u unreadCheck) checkWording(a annotation) {
	switch {
	case !a.concernsBalancer():
	case everyCloudHandlers()[a.key] != nil:
		u.checkSetting(a)
	case a.mentionsAccess():
		a.refuse()
	case a.mentions(privateWords):
		u.requireInternal(a)
	}
}

// checkSetting checks a key that Ballast reads on some cloud, so its meaning needs no guess. It refuses a restriction
// that Ballast would not follow, and a setting for internal load balancers on a public load balancer.
func (u unreadCheck) checkSetting(a annotation) {
	for _, d := range allDialects() {
		switch {
		case d.needsInternal != nil && d.needsInternal(a):
			u.requireInternal(a)
		case d.restricts != nil && d.restricts(a):
			a.refuse()
		}
	}
}

func (u unreadCheck) requireInternal(a annotation) {
	if u.Spec.Exposure == v1.Internal {
		return
	}
	field := "spec.exposure"
	if u.Owner.Kind == Kind {
		field = "the annotation " + ownPrefix + "exposure"
	}
	a.Problems.Addf(a.field(), "%q seems to ask for a private load balancer, and this one would be public; "+
		"set %s to Internal, or remove this", a.value, field)
}
