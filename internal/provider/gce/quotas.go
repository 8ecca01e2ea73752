package gce

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	compute "google.golang.org/api/compute/v1"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
)

// quotaBound is how long a plan waits for the quotas, which it can do without.
const quotaBound = 5 * time.Second

// metric is the name of a quota.
type metric string

const (
	staticAddresses metric = "STATIC_ADDRESSES"
	targetPools     metric = "TARGET_POOLS"

	// defaultTargetPools is the one default that Google publishes. The others vary by project.
	defaultTargetPools = 50
	// unlimited stands for any higher limit.
	unlimited = 1 << 30
)

// ofProject reports whether the project has the quota, and not the region.
func (m metric) ofProject() bool {
	return slices.Contains([]metric{
		"FIREWALLS", "HEALTH_CHECKS", targetPools, "FORWARDING_RULES", "GLOBAL_EXTERNAL_PROXY_LB_BACKEND_SERVICES", "TARGET_TCP_PROXIES",
	}, m)
}

type quota struct {
	limit, used int
	// assumed is set if the limit is a default, since the real one could not be read.
	assumed bool
}

// Refine implements provider.Refiner. It reads the quotas, if some intent needs more of one.
func (s *snapshot) Refine(ctx context.Context, intents []model.Intent) provider.Snapshot {
	needsMore := func(d provider.Desired) bool { return len(s.additions(d, nil)) > 0 }
	described := lists.Filter(intents, func(intent model.Intent) bool { return !intent.Owner.IsZero() && !intent.Release })
	if len(described) == 0 || !slices.ContainsFunc(s.Describe(described), needsMore) {
		return s
	}
	view := *s
	view.quotas = s.p.readQuotas(ctx)
	if _, known := view.quotas[targetPools]; !known {
		view.quotas[targetPools] = quota{limit: defaultTargetPools, used: len(s.observed.pools), assumed: true}
	}
	return &view
}

// readQuotas leaves out the quotas that cannot be read.
func (p *Provider) readQuotas(ctx context.Context) map[metric]quota {
	ctx, cancel := context.WithTimeout(ctx, quotaBound)
	defer cancel()
	var ofProject, ofRegion []*compute.Quota
	var readers sync.WaitGroup
	readers.Go(func() {
		if project, err := send(ctx, p.api.Projects.Get(p.cloud.Project).Fields("quotas")); err == nil {
			ofProject = lists.Filter(project.Quotas, func(q *compute.Quota) bool { return metric(q.Metric).ofProject() })
		}
	})
	if region, err := send(ctx, p.api.Regions.Get(p.cloud.Project, p.cloud.Region).Fields("quotas")); err == nil {
		ofRegion = lists.Filter(region.Quotas, func(q *compute.Quota) bool { return !metric(q.Metric).ofProject() })
	}
	readers.Wait()
	quotas := map[metric]quota{}
	for _, q := range slices.Concat(ofProject, ofRegion) {
		if q.Limit >= 0 {
			quotas[metric(q.Metric)] = quota{limit: int(min(q.Limit, unlimited)), used: int(q.Usage)}
		}
	}
	return quotas
}

// additions returns the quota of each wanted resource that neither exists nor is counted already.
func (s *snapshot) additions(d provider.Desired, counted map[model.Key]metric) map[model.Key]metric {
	added := map[model.Key]metric{}
	for _, r := range d.Resources {
		// A rule that interrupts traffic takes the place of one that is deleted first.
		if m := s.p.metricOf(r.Body); m != "" && !s.exists[r.Key] && counted[r.Key] == "" && r.Impact != model.Interrupt {
			added[r.Key] = m
		}
	}
	return added
}

// checkQuotas gives what room there is to the load balancers in order, and refuses those that do not fit.
func (s *snapshot) checkQuotas(intents []model.Intent, desired []provider.Desired) {
	quotas, counted := maps.Clone(s.quotas), map[model.Key]metric{}
	for i, intent := range intents {
		// What a running operation creates may count as used already, and not be listed yet.
		if len(quotas) == 0 || intent.MembersOnly || len(s.RunningOperations(intent.Owner)) > 0 {
			continue
		}
		added := s.additions(desired[i], counted)
		if err := reserve(quotas, added, &desired[i].Warnings); err != nil {
			desired[i] = provider.Desired{Err: err}
			continue
		}
		maps.Copy(counted, added)
	}
}

// reserve counts one load balancer's additions against the quotas, or none of them if they do not all fit.
func reserve(quotas map[metric]quota, added map[model.Key]metric, warnings *model.Warnings) error {
	needed := map[metric]int{}
	for _, m := range added {
		if _, known := quotas[m]; known {
			needed[m]++
		}
	}
	for _, m := range slices.Sorted(maps.Keys(needed)) {
		switch q := quotas[m]; {
		case q.used+needed[m] <= q.limit:
		case q.assumed:
			warnings.Addf("it may not fit the quota %s, which could not be read, and is %d by default", m, q.limit)
		default:
			return fmt.Errorf("it needs %d more of the quota %s, and %d of %d are taken; %s", needed[m], m, q.used, q.limit, m.advice())
		}
	}
	for m, n := range needed {
		q := quotas[m]
		q.used += n
		quotas[m] = q
	}
	return nil
}

func (m metric) advice() string {
	if m == staticAddresses {
		return "raise the quota, or free one; with gce.addressPolicy Ephemeral, it needs one static IP only while its rules change or share it"
	}
	return "raise the quota, or free some"
}

// metricOf returns the quota that a wanted resource counts against, or "" if the API does not report it.
func (p *Provider) metricOf(body provider.Body) metric {
	byPlace := func(global, internal bool, ifGlobal, ifInternal, otherwise metric) metric {
		switch {
		case global:
			return ifGlobal
		case internal:
			return ifInternal
		}
		return otherwise
	}
	switch r := body.(type) {
	case *address:
		if r.ipv6 {
			return byPlace(false, r.internal(), "", "", "STATIC_EXTERNAL_IPV6_ADDRESS_RANGES")
		}
		return byPlace(r.global, r.internal(), "", "INTERNAL_ADDRESSES", staticAddresses)
	case *forwardingRule:
		return byPlace(r.global, r.internal(), "FORWARDING_RULES", "", "EXTERNAL_NETWORK_LB_FORWARDING_RULES")
	case *backendService:
		return byPlace(r.global, r.scheme == internalScheme,
			"GLOBAL_EXTERNAL_PROXY_LB_BACKEND_SERVICES", "REGIONAL_INTERNAL_LB_BACKEND_SERVICES", "REGIONAL_EXTERNAL_NETWORK_LB_BACKEND_SERVICES")
	case *group:
		return map[string]metric{kindInstanceGroup: "INSTANCE_GROUPS", kindEndpointGroup: "NETWORK_ENDPOINT_GROUPS"}[r.kind]
	case *healthCheck:
		return "HEALTH_CHECKS"
	case *targetPool:
		return targetPools
	case *tcpProxy:
		return "TARGET_TCP_PROXIES"
	case *firewall:
		if p.cloud.NetworkProject == p.cloud.Project && model.Writes(p.firewalls) {
			return "FIREWALLS"
		}
	}
	return ""
}
