//go:build long

package controller_test

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/sandbox/calls"
)

var soak = flag.Duration("soak", 10*time.Minute, "keep a controller on each cloud under churn for this long")

// TestSoak compares the lows of the run's second quarter and its last, since both gauges rise and fall with the work.
func TestSoak(t *testing.T) {
	onEveryCloud(t, func(c *cluster) {
		metrics := c.freeAddress()
		c.start("--resync=3s", "--log-level=warn", "--metrics-bind-address="+metrics)
		var goroutines, heap []float64
		rounds := 0
		for end := time.Now().Add(*soak); time.Now().Before(end); rounds++ {
			c.churn(rounds)
			gauges := c.gauges(metrics, "go_goroutines", "go_memstats_next_gc_bytes")
			goroutines = append(goroutines, gauges[0])
			heap = append(heap, gauges[1]/1e6)
		}
		for name, samples := range map[string][]float64{"goroutines": goroutines, "MB of heap goal": heap} {
			early, late := slices.Min(samples[rounds/4:rounds/2]), slices.Min(samples[3*rounds/4:])
			c.Logf("%d rounds: from %.1f to %.1f %s", rounds, early, late, name)
			if late > 1.2*early {
				c.Errorf("the %s grow: %.1f", name, samples)
			}
		}
	})
}

// churn takes Services of new names through their whole life, beside a Node's and some faults.
func (c *cluster) churn(round int) {
	c.Must(c.Cloud.AddFault(calls.Fault{Class: calls.Write, Effect: calls.LoseReply, Skip: round % 20}))
	c.Must(c.Cloud.AddFault(calls.Fault{Effect: calls.Fail, Skip: round % 50, Count: 2}))
	var services []*corev1.Service
	for i := range 8 {
		services = append(services, c.annotated(fmt.Sprintf("web-%d-%d", round, i), 8080, "drain", "1s"))
		c.Create(services[i])
	}
	node := c.AddNode("vm-3")
	for _, svc := range services {
		c.awaitReady(svc)
		c.Edit(svc, func() { svc.Spec.Ports = append(svc.Spec.Ports, corev1.ServicePort{Name: "more", Port: 8443}) })
	}
	c.Delete(node)
	for _, svc := range services {
		c.awaitReady(svc)
	}
	for _, svc := range services {
		c.Delete(svc)
	}
	for _, svc := range services {
		c.AwaitGone(svc)
	}
	c.Cloud.ClearFaults()
	c.Cloud.ClearCalls()
}

func (c *cluster) gauges(address string, names ...string) []float64 {
	request, err := http.NewRequestWithContext(c.Context(), http.MethodGet, "http://"+address+"/metrics", nil)
	c.Must(err)
	response, err := (&http.Client{Timeout: time.Minute}).Do(request)
	c.Must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	c.Must(err)
	return lists.Map(names, func(name string) (value float64) {
		_, line, _ := strings.Cut(string(text), "\n"+name+" ")
		_, err := fmt.Sscan(line, &value)
		c.Must(err)
		return value
	})
}
