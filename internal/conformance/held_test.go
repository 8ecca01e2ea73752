package conformance

import (
	"errors"
	"slices"
	"testing"

	"github.com/ballast/ballast"
	"github.com/ballast/ballast/internal/provider"
)

func TestNamingEveryoneOfOneFamilyDoesNotShutOutTheOther(t *testing.T) {
	onClouds(t, cloudsWith(provider.IPv6, provider.SourceRanges), func(h *harness) {
		open := lb{name: "web", ports: "80", families: "46"}
		h.apply(open)
		named := open
		named.sources = []string{"0.0.0.0/0"}
		h.wantCause(h.plan(request(named)), ballast.Interrupt, "IPv6 clients are cut off", "add ::/0")
		named.sources = append(named.sources, "::/0")
		h.must(h.unconsented(named).Err())
		h.checkConverged(open)
	})
}

func TestAHeldLoadBalancerReportsTheAddressesThatItHas(t *testing.T) {
	onClouds(t, cloudsWith(provider.Internal), func(h *harness) {
		addresses := h.apply(lb{name: "web", ports: "80"}).LoadBalancers[0].Addresses
		held := h.unconsented(lb{name: "web", ports: "80", internal: true}).LoadBalancers[0]
		if !errors.Is(held.Err, ballast.ErrDisruptive) || !slices.Equal(held.Addresses, addresses) {
			h.Fatalf("got %v with the error %v, want %v", held.Addresses, held.Err, addresses)
		}
		h.wantCause(h.plan(pruning(nil)), ballast.Interrupt, addresses...)
	})
}
