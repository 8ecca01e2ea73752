package conformance

import (
	"testing"

	"github.com/ballast/ballast"
	"github.com/ballast/ballast/internal/sandbox/calls"
)

func TestAnEditCostsLittleMoreBesideOthers(t *testing.T) {
	t.Parallel()
	for _, c := range []cloud{gceReserved(), gceEndpointGroups(), azureByIP(), alibabaServerGroup(), awsNetwork()} {
		t.Run(c.name, func(t *testing.T) {
			reads := func(others int) (n int) {
				c.run(t, func(h *harness) {
					web := lb{name: "edited", ports: "80"}
					other := lb{name: "web", ports: "80", vms: []string{"vm-4"}}
					if c.spec.Azure != nil {
						other.policy = cluster // Services share a pool, and Azure writes one pool at a time
					}
					h.apply(append(numbered(others, other), web)...)
					web.ports = "80 443"
					h.client = h.open(ballast.Options{})
					h.ClearCalls()
					h.must(h.try(request(web)).Err())
					n = h.count(calls.Read)
				})
				return n
			}
			others := 100
			if c.spec.AWS != nil {
				others = 40 // a region has room for 50
			}
			alone, beside := reads(0), reads(others)
			if t.Logf("%d reads alone, and %d beside %d", alone, beside, others); 2*beside > 3*alone {
				t.Error("that is more than 1.5 times as many")
			}
		})
	}
}

func services(n int) []lb { return numbered(n, lb{name: "web", ports: "80", policy: cluster}) }

func (c cloud) rateLimited() cloud {
	c.sandbox.RateLimits = true
	return c
}
