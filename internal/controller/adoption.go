package controller

import (
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/ballast/ballast/internal/service"
)

// isUpstreams recognises the finalizers of the controllers whose load balancers can be adopted.
func isUpstreams(finalizer string) bool {
	return slices.Contains([]string{
		"service.kubernetes.io/load-balancer-cleanup",
		"gke.networking.io/l4-netlb-v1", "gke.networking.io/l4-ilb-v1",
		"service.k8s.alibaba/resources",
	}, finalizer)
}

func (c Config) adopts(d declaration) bool {
	return c.Adopt || service.Adopts(d.object.GetAnnotations())
}

// invitedTo reports whether a Service with no class is served for the sake of adoption.
// The flag alone takes in no Service that is new to both controllers.
func (c Config) invitedTo(d declaration) bool {
	known := controllerutil.ContainsFinalizer(d.object, finalizer) || slices.ContainsFunc(d.object.GetFinalizers(), isUpstreams)
	return c.Adopt && known || service.Adopts(d.object.GetAnnotations())
}

func removeUpstreamFinalizers(object client.Object) {
	object.SetFinalizers(slices.DeleteFunc(object.GetFinalizers(), isUpstreams))
}
