package controller_test

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	v1 "github.com/ballast/ballast/api/v1"
)

func (c *cluster) annotated(name string, port int32, key, value string) *corev1.Service {
	svc := c.service(name, port)
	svc.Annotations = map[string]string{"ballast.dev/" + key: value}
	return svc
}

func (c *cluster) wantAddress(got, want string) {
	c.Helper()
	if got != want {
		c.Fatalf("the address is %q, want %q", got, want)
	}
}

func TestServicesShareRenameAndRetainAnAddress(t *testing.T) {
	onCloudsBut(t, "aws", func(c *cluster) {
		c.start()
		web, api := c.annotated("web", 8080, "sharedAddress", "edge"), c.annotated("api", 8081, "sharedAddress", "edge")
		web.Annotations["ballast.dev/retainAddress"] = "true"
		ip := c.serve(web)
		c.wantAddress(c.serve(api), ip)
		c.awaitReason(api, "Synced", "shares its address with Service "+c.ID+"/web")

		// The old object is released, and deleting it later takes nothing away.
		shop := c.annotated("shop", 8081, "sharedAddress", "edge")
		shop.Annotations["ballast.dev/movedFrom"] = "api"
		c.wantAddress(c.serve(shop), ip)
		c.awaitReason(api, "Released", "moved to Service "+c.ID+"/shop")
		c.Await(api, "no finalizer or address", func() bool { return len(api.Finalizers)+len(api.Status.LoadBalancer.Ingress) == 0 })
		c.Delete(api)
		c.awaitTCP(ip, 8081, "vm-1", "vm-2")

		for _, svc := range []*corev1.Service{shop, web} {
			c.Delete(svc)
			c.AwaitGone(svc)
		}
		c.awaitEvent(web, "Normal DeletedLoadBalancer", ip+" is retained")
		again := c.service("web", 8080)
		c.wantAddress(c.serve(again), ip)
		c.remove(again)
	})
}

func TestAnOrphanThatHasASuccessorIsNotDeleted(t *testing.T) {
	c := on(t, "gce")
	first := c.start()
	web := c.service("web", 8080)
	ip := c.serve(web)
	first.stop()
	c.Edit(web, func() { web.Finalizers = nil })
	c.Delete(web)
	shop := c.annotated("shop", 8080, "movedFrom", "web")
	c.Create(shop)

	c.start("--delete-orphans")
	c.awaitReady(shop)
	c.wantAddress(c.AwaitAddress(shop), ip)
	c.remove(shop)
}

// Helm creates the new object and deletes the old one in one sync, perhaps while the controller is down.
func TestATeardownLooksForItsSuccessor(t *testing.T) {
	c := on(t, "gce")
	first := c.start()
	web := c.service("web", 8080)
	ip := c.serve(web)
	shop := c.annotated("shop", 8080, "movedFrom", "web")
	c.Create(shop)
	c.Delete(web)
	c.AwaitGone(web)
	c.wantAddress(c.AwaitAddress(shop), ip)

	first.kill()
	store := c.loadBalancer("store", 8080, "vm-1", "vm-2")
	store.Annotations = map[string]string{"ballast.dev/movedFrom": "shop"}
	c.Delete(shop)
	c.Create(store)
	c.start()
	c.AwaitGone(shop)
	c.awaitReady(store)
	c.wantAddress(store.Status.Address, ip)
	c.awaitTCP(ip, 8080, "vm-1", "vm-2")
	c.remove(store)
}

func TestTheStatusHasBothFamiliesAndRanges(t *testing.T) {
	onCloudsBut(t, "aws", func(c *cluster) {
		c.start()
		web := c.loadBalancer("web", 8080, "vm-1")
		web.Spec.Ports[0].EndPort = 8082
		c.Create(web)
		c.awaitReady(web)
		ip := web.Status.Address
		c.Edit(web, func() { web.Spec.IPFamilies = []v1.IPFamily{v1.IPv4, v1.IPv6} })
		c.awaitReady(web)
		if status := web.Status; len(status.Addresses) != 2 || status.Addresses[0] != ip || status.Ports != "8080-8082/TCP" {
			c.Fatalf("the status is %+v", status)
		}
		ipv6 := web.Status.Addresses[1]
		if vms, err := c.Cloud.Reach("tcp", "::1", ipv6, 8082); err != nil || !slices.Equal(vms, []string{"vm-1"}) {
			c.Fatalf("%v answer at %s: %v", vms, ipv6, err)
		}
		c.Edit(web, func() { web.Spec.IPFamilies = nil })
		c.awaitReason(web, "ApprovalNeeded", "gives up its IPv6 address, "+ipv6)
		c.remove(web)
	})
}

func TestTheStatusHasAHostNameAndEachZonesAddress(t *testing.T) {
	c := on(t, "aws")
	c.start()
	web, svc := c.loadBalancer("web", 8080, "vm-1"), c.service("api", 8081)
	c.Create(web)
	c.awaitReady(web)
	c.serve(svc)
	ingress := svc.Status.LoadBalancer.Ingress
	if len(web.Status.Addresses) != 3 || len(ingress) != 3 {
		c.Fatalf("the statuses are %+v and %+v", web.Status, ingress)
	}
	for _, hostname := range []string{web.Status.Hostname, ingress[0].Hostname} {
		if !strings.HasSuffix(hostname, ".amazonaws.com") {
			c.Fatalf("a host name is %q", hostname)
		}
	}
	for _, zone := range ingress {
		c.awaitTCP(zone.IP, 8081, "vm-1", "vm-2")
	}
}
