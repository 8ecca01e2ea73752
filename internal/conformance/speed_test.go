//go:build long

package conformance

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/ballast/ballast"
	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/sandbox/calls"
	"github.com/ballast/ballast/internal/sandbox/world"
	"github.com/ballast/ballast/internal/testing/figures"
)

// These are benchmarks. They are Test functions because virtual time needs one, and they judge no time.
// timed returns the virtual time from the start of a plan to the end of its apply.
func (h *harness) timed(work func() *ballast.Plan) time.Duration {
	h.Helper()
	started := time.Now()
	h.must(work().Err())
	return time.Since(started)
}

func (h *harness) timeApply(lbs ...lb) time.Duration {
	return h.timed(func() *ballast.Plan { return h.try(request(lbs...)) })
}

// criticalPaths are in seconds of the sandbox's latency profile, for three VMs. The edit adds a
// port. On Azure an operation counts until the first poll that its Retry-After allows.
type criticalPaths struct {
	cloud                 cloud
	create, edit, destroy []float64
}

func allCriticalPaths() []criticalPaths {
	instanceGroups := gceInstanceGroups()
	instanceGroups.spec.GCE.AddressPolicy = v1.GCEReserved
	return []criticalPaths{
		// Address, firewall, rule. Firewall, rule. Rule, pool, check.
		{gceReserved(), []float64{2, 4, 10}, []float64{4, 10}, []float64{10, 4, 3}},
		// Group, its members, backend service, rule. Firewall, rule. Rule, backend service, group.
		{gceEndpointGroups(), []float64{5, 5, 20, 10}, []float64{4, 10}, []float64{10, 12, 8}},
		{instanceGroups, []float64{5, 20, 10}, []float64{4, 10}, []float64{10, 12, 8}},
		// Group, backend service, proxy, rule. The same, from the group's named port. The reverse.
		{gceProxy(), []float64{5, 20, 1, 11}, []float64{5, 20, 1, 11}, []float64{12, 1, 12, 8}},
		// IP, load balancer, members. Rules. Load balancer, security rule, IP.
		{azureByIP(), []float64{3.6, 0.6, 21.6}, []float64{21.6}, []float64{10.6, 3.6, 10.6}},
		// Load balancer, the lag of its first read, group, listener, its check's path, its start. The same
		// from the group on. The load balancer, which takes its parts along.
		{alibabaServerGroup(), []float64{3, 0.3, 1, 1, 1, 3}, []float64{1, 1, 1, 3}, []float64{1}},
		// Security group, its rule, the look for a namesake, load balancer, its provisioning, the lag of reads, reading back.
		// Reading its parts, the look for a namesake, group, the lag of its tags, attributes, members, listener, lag, reading back.
		// Listener, group, load balancer, its interfaces, security group, the members' rule, shared group, lag, reading back.
		{
			awsNetwork(), []float64{0.2, 0.2, 0.2, 0.2, 150, 2, 0.2}, []float64{0.4, 0.2, 0.2, 2, 0.2, 0.2, 0.2, 2, 0.8},
			[]float64{0.2, 0.2, 0.2, 90, 0.2, 0.2, 0.2, 2, 0.2},
		},
	}
}

func TestFigureCriticalPath(t *testing.T) {
	for _, paths := range allCriticalPaths() {
		paths.cloud.run(t, func(h *harness) {
			web := lb{name: "web", ports: "80"}
			reading := h.timed(func() *ballast.Plan { return h.plan(request()) })
			report := func(work string, took time.Duration, chain []float64) {
				least := reading.Seconds()
				for _, seconds := range chain {
					least += seconds
				}
				figures.Report(work+" one, "+h.cloud.name, fmt.Sprintf("%.1f s; the path is %.1f s", took.Seconds(), least),
					figures.AtMost(took.Seconds()/least, 1.08))
				h.settle()
				reading = h.timed(func() *ballast.Plan { return h.plan(request()) })
			}
			report("Create", h.timeApply(web), paths.create)
			web.ports = "80 443"
			report("Edit", h.timeApply(web), paths.edit)
			report("Destroy", h.timed(func() *ballast.Plan { return h.tryDestroy(only("web")) }), paths.destroy)
		})
	}
}

func TestFigureAzureServices(t *testing.T) {
	var one, hundred time.Duration
	azureByIP().rateLimited().run(t, func(h *harness) { one = h.timeApply(services(1)...) })
	azureByIP().rateLimited().run(t, func(h *harness) { hundred = h.timeApply(services(100)...) })
	figures.Report("100 new Azure Services, rate-limited", fmt.Sprintf("%.1f s; one takes %.1f s", hundred.Seconds(), one.Seconds()),
		figures.AtMost(hundred.Seconds()/one.Seconds(), 1.3))
}

// timeNewService drives the library as the controller does, with a resync of the others if there is to be one.
func (h *harness) timeNewService(name string, resynced []lb) time.Duration {
	resync, err := h.client.Sync(h.Context(), ballast.Batch{Declared: request(resynced...)}, ballast.SyncOptions{Resync: true})
	h.must(err)
	time.Sleep(time.Millisecond)
	started := time.Now()
	edit, err := h.client.Sync(h.Context(), ballast.Batch{Declared: request(lb{name: name, ports: "80", policy: cluster})},
		ballast.SyncOptions{})
	h.must(err)
	h.must(edit())
	took := time.Since(started)
	h.must(resync())
	return took
}

func TestFigureNewServiceDuringAResync(t *testing.T) {
	gceReserved().run(t, func(h *harness) {
		h.apply(services(1000)...)
		idle, busy := h.timeNewService("first", nil), h.timeNewService("second", services(1000))
		figures.Report("A new Service during a resync of 1,000", fmt.Sprintf("%.1f s; %.1f s when idle", busy.Seconds(), idle.Seconds()),
			figures.AtMost(busy.Seconds()/idle.Seconds(), 1.2))
	})
}

func TestFigureGCEAtTheRateQuota(t *testing.T) {
	gceReserved().rateLimited().run(t, func(h *harness) {
		const perMinute, lastOperation = 1500, 10 * time.Second
		took, all := h.timeApply(services(1000)...), h.Calls()
		throttled := len(lists.Filter(all, func(call calls.Call) bool { return call.Status == http.StatusForbidden }))
		accepted := lists.Filter(all, func(call calls.Call) bool { return call.Class == calls.Write && call.Status == http.StatusOK })
		// The run starts on the minute, and its last write has to wait for the refill that has room for it.
		forced := time.Duration((len(accepted)-1)/perMinute)*time.Minute + lastOperation
		figures.Report("1,000 GCE creates, rate-limited", fmt.Sprintf("%.0f s; the quota forces %.0f s", took.Seconds(), forced.Seconds()),
			figures.AtMost(took.Seconds()/forced.Seconds(), 1.3))
		figures.Report("Calls throttled in that, per cent", fmt.Sprintf("%d of %d", throttled, len(all)),
			figures.AtMost(100*float64(throttled)/float64(len(all)), 5))
	})
}

func TestFigureCalls(t *testing.T) {
	for _, c := range []cloud{gceReserved(), gceEndpointGroups(), azureByIP(), alibabaServerGroup()} {
		c.run(t, func(h *harness) {
			web := lb{name: "web", ports: "80", policy: cluster}
			report := func(work string, class calls.Class) {
				h.settle()
				h.ClearCalls()
				h.must(h.try(request(numbered(100, web)...)).Err())
				figures.Count(work+", 100 Services, "+c.name, h.count(class), string(class)+"s")
			}
			report("Creation", calls.Write)
			report("A no-op", calls.Read)
			web.vms = append(h.addVMs(1, world.VMEdit{}), "vm-1", "vm-2", "vm-3")
			report("A new node", calls.Write)
		})
	}
}
