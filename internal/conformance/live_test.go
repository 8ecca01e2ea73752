package conformance

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ballast/ballast"
	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/manifest"
	"github.com/ballast/ballast/internal/sandbox/alibaba"
	"github.com/ballast/ballast/internal/testing/kube"
	"github.com/ballast/ballast/internal/transport"
)

// stageBound is far more than a real cloud takes for one input.
const stageBound = 30 * time.Minute

// account is a cloud that can only be reached as users reach it: through its API and its addresses.
type account struct {
	cloud  cloud
	client *ballast.Client
	// standIns maps what scenarios name to what the account has.
	standIns map[string]string
	// pause lets a change spread before its ports are tried.
	pause  time.Duration
	writes atomic.Int64
	// watched counts the ports that were kept under traffic, and silent those that did not answer before the edit.
	watched, silent atomic.Int64
	// littered is set while a scenario may have left something.
	littered bool
}

func openAccount(t *testing.T, file, vms, addresses string) *account {
	t.Helper()
	input, err := manifest.Load([]string{file}, nil)
	kube.Must(t, err)
	if input.Cloud == nil {
		t.Fatalf("%s holds no Cloud", file)
	}
	input.Cloud.Spec.Cluster = "test-" + strings.ToLower(rand.Text()[:10])
	kube.Must(t, ballast.ValidateCloud(input.Cloud))
	a := &account{standIns: standIns(t, vms, addresses), pause: settleTime}
	var endpoint *url.URL
	a.cloud, endpoint = configurationOf(input.Cloud.Spec)
	options := ballast.Options{Transport: a.counting(transport.New())}
	if ip, _ := netip.ParseAddr(endpoint.Hostname()); ip.IsLoopback() || endpoint.Hostname() == "localhost" {
		a.pause = 0
		options.AccessToken = "test"
		options.AccessKeyID = alibaba.AccessKeyID
		options.AccessKeySecret = alibaba.AccessKeySecret
	}
	a.client, err = ballast.Open(t.Context(), input.Cloud, options)
	kube.Must(t, err)
	t.Logf("the cluster name is %s; if this run is killed, put that in a copy of %s, and run \"ballast destroy --all --cloud COPY\"",
		input.Cloud.Spec.Cluster, file)
	return a
}

func standIns(t *testing.T, vms, addresses string) map[string]string {
	t.Helper()
	all := map[string]string{office: "198.51.100.0/24", "127.9.1.0/25": "198.51.100.0/25", partner: "203.0.113.0/24"}
	names := strings.Split(vms, ",")
	if len(lists.Set(names)) != 6 {
		t.Fatalf("%q does not name six VMs", vms)
	}
	for i, name := range names {
		all[fmt.Sprint("vm-", i+1)] = name
	}
	all["own"], all["spare"], _ = strings.Cut(addresses, ",")
	if addresses != "" && all["spare"] == "" {
		t.Fatalf("%q does not name two addresses", addresses)
	}
	return all
}

// configurationOf tells by a Cloud's defaults which kind of load balancer the scenarios will get.
func configurationOf(spec v1.CloudSpec) (cloud, *url.URL) {
	c, endpoint := cloud{spec: spec}, ""
	is := func(value, want any) bool { return strings.EqualFold(fmt.Sprint(value), fmt.Sprint(want)) }
	switch {
	case spec.Azure != nil:
		c.name = "azure"
		c.kind = kindAzureStandard
		endpoint = spec.Azure.Endpoint
	case spec.AWS != nil:
		c = awsNetwork()
		c.spec, endpoint = spec, spec.AWS.Endpoint
	case spec.Alibaba != nil:
		c.name = "alibaba"
		c.kind = kindServerGroups
		endpoint = spec.Alibaba.Endpoint
		if is(spec.Alibaba.Backends, v1.AlibabaDefaultGroup) {
			c.kind = kindDefaultGroups
		}
	default:
		c.name = "gce"
		c.kind = kindBackendServices
		endpoint = spec.GCE.Endpoint
		switch {
		case is(spec.GCE.Type, v1.GCETCPProxy):
			c.kind = kindProxies
		case is(spec.GCE.Type, v1.GCETargetPool):
			c.kind = kindTargetPools
		case is(spec.GCE.Groups, v1.GCEInstanceGroup):
			c.kind = kindInstanceGroups
		}
	}
	parsed, _ := url.Parse(endpoint) // it has been validated
	return c, parsed
}

// stsVersion is in every request to AWS's token service.
const stsVersion = "2011-06-15"

// counting passes over the requests that fetch credentials.
func (a *account) counting(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(r *http.Request) (*http.Response, error) {
		if strings.Contains(r.URL.Path, "/compute/v1/") || strings.HasPrefix(r.URL.Path, "/subscriptions/") ||
			actionOf(r) != "" && awsForm(r).Get("Version") != stsVersion {
			if isWrite(r) {
				a.writes.Add(1)
			}
		}
		return next.RoundTrip(r)
	})
}

// play takes one scenario at a time, since a VM can be in only so many load balancers.
func (a *account) play(ctx context.Context, t *testing.T, scenarios []scenario) {
	for _, s := range lists.Filter(scenarios, a.cloud.plays) {
		if ctx.Err() != nil {
			t.Fatal("interrupted")
		}
		if a.littered {
			t.Fatal("a clean-up has failed, so no further scenario is played")
		}
		t.Run(s.name, func(t *testing.T) {
			stages := lists.Map(s.stages, func(each stage) stage {
				each.lbs = lists.Map(each.lbs, func(l lb) lb { return a.translate(t, l) })
				return each
			})
			a.littered = true
			defer a.cleanUp(context.WithoutCancel(ctx), t)
			var from []lb
			for _, next := range stages {
				a.advance(ctx, t, from, next)
				from = next.lbs
			}
		})
	}
	t.Logf("%d ports were kept under traffic through an edit, and %d did not answer before it", a.watched.Load(), a.silent.Load())
}

func (a *account) translate(t *testing.T, l lb) lb {
	standIn := func(name string) string {
		if a.standIns[name] == "" {
			t.Skipf("the account has nothing to stand in for %q", name)
		}
		return a.standIns[name]
	}
	l.nodes = lists.Map(l.clusterNodes(), standIn)
	l.vms, l.exclude = lists.Map(l.chosen(), standIn), lists.Map(l.exclude, standIn)
	l.nodeSelector = regexp.MustCompile(`vm-\d`).ReplaceAllStringFunc(l.nodeSelector, standIn)
	l.drain = "1s" // it runs in real time
	if l.sources != nil {
		l.sources = lists.Map(l.sources, standIn)
	}
	if l.address != "" {
		l.address = standIn(l.address)
	}
	return l
}

func (a *account) plan(ctx context.Context, t *testing.T, lbs []lb) *ballast.Plan {
	t.Helper()
	writes := a.writes.Load()
	plan, err := a.client.Plan(ctx, pruning(lbs))
	kube.Must(t, err)
	kube.Must(t, plan.Err())
	if a.writes.Load() != writes {
		t.Fatal("planning wrote to the cloud")
	}
	return plan
}

func (a *account) statuses(ctx context.Context, t *testing.T) map[string]ballast.Status {
	t.Helper()
	all, err := a.client.Status(ctx)
	kube.Must(t, err)
	byName := map[string]ballast.Status{}
	for _, status := range all {
		kube.Must(t, status.Err)
		byName[status.Owner.Name] = status
	}
	return byName
}

// advance checks the promises that can be seen from outside.
func (a *account) advance(ctx context.Context, t *testing.T, from []lb, next stage) {
	ctx, cancel := context.WithTimeout(ctx, stageBound)
	defer cancel()
	before, plan := a.statuses(ctx, t), a.plan(ctx, t, next.lbs)
	checkImpacts(t, plan, from, next)
	stop := a.keepBusy(ctx, t, staying(from, next, before))
	result := a.client.Apply(ctx, plan, ballast.ApplyOptions{AllowDisruption: true})
	if lost := stop(); lost != nil {
		t.Error(lost)
	}
	kube.Must(t, result.Err())
	checkStepsAsPlanned(t, plan, result)
	if again := a.plan(ctx, t, next.lbs); len(again.Steps) > 0 {
		t.Fatalf("a second plan is not empty: %+v", again.Steps)
	}
	after := a.statuses(ctx, t)
	for _, l := range next.lbs {
		if old, existed := before[l.name]; existed && !next.moves && old.Address != after[l.name].Address {
			t.Fatalf("%s moved from %s to %s", l.name, old.Address, after[l.name].Address)
		}
		members := lists.Map(after[l.name].Backends, func(b ballast.Backend) string { return strings.ToLower(b.Name) })
		if want := lists.Set(lists.Map(l.members(), strings.ToLower)); len(after[l.name].Ports) > 0 && !slices.Equal(lists.Set(members), want) {
			t.Fatalf("%s has the backends %q, want %q", l.name, members, want)
		}
	}
	select {
	case <-time.After(a.pause):
	case <-ctx.Done():
	}
}

// cleanUp also runs after a failure or an interruption.
func (a *account) cleanUp(ctx context.Context, t *testing.T) {
	ctx, cancel := context.WithTimeout(ctx, stageBound)
	defer cancel()
	plan, err := a.client.PlanDestroy(ctx, ballast.Selection{All: true, ReleaseAddress: true})
	kube.Must(t, err)
	kube.Must(t, a.client.Apply(ctx, plan, ballast.ApplyOptions{}).Err())
	if plan = a.plan(ctx, t, nil); len(plan.Steps) > 0 {
		t.Fatalf("a destroy has left: %+v", plan.Steps)
	}
	a.littered = false
}
