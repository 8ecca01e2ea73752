package azure

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"github.com/ballast/ballast/internal/engine"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/ptr"
)

// healthBound bounds one question, which the API answers through an operation.
const healthBound = 2 * time.Minute

// Health implements engine.Snapshot.
func (s *snapshot) Health(ctx context.Context, owner engine.Owner) ([]engine.Backend, error) {
	h := s.heldBy(owner)
	b, set := s.currentPool(h), h.servingRules()
	if b == nil {
		return nil, nil
	}
	verdicts, fallback := map[string]engine.Health{}, engine.HealthUnknown
	var err error
	switch {
	case set == nil:
	case set.rules[0].probe == "":
		fallback = engine.Unchecked
	default:
		verdicts, err = set.health(ctx)
	}
	return lists.Map(b.members, func(m member) engine.Backend {
		return engine.Backend{Name: m.name, Health: cmp.Or(verdicts[m.ip], fallback)}
	}), err
}

// health returns the verdicts by IP. All of a set's rules have one probe and one pool.
func (s *ruleSet) health(ctx context.Context) (map[string]engine.Health, error) {
	ctx, cancel := context.WithTimeout(ctx, healthBound)
	defer cancel()
	ask := call{method: http.MethodPost, target: s.p.childID(s.site, ruleList, s.rules[0].name) + "/health"}
	response, err := engine.Read(ctx, func() (*reply, error) { return s.p.send(ctx, ask) })
	if err == nil && response.status == http.StatusAccepted {
		response, err = s.p.follow(ctx, response, response.header.Get("Location"), func(poll *reply) bool {
			return poll.status != http.StatusAccepted
		})
	}
	var report armnetwork.LoadBalancerHealthPerRule
	if err == nil {
		err = json.Unmarshal(response.body, &report)
	}
	verdicts := map[string]engine.Health{}
	for _, backend := range report.LoadBalancerBackendAddresses {
		if verdicts[ptr.Value(backend.IPAddress)] = engine.Unhealthy; strings.EqualFold(ptr.Value(backend.State), "Up") {
			verdicts[ptr.Value(backend.IPAddress)] = engine.Healthy
		}
	}
	return verdicts, err
}

// successorGate holds a removal back while it would take away the last healthy
// member of any of these rule sets.
func successorGate(sets []*ruleSet, staying, leaving []member) *engine.Gate {
	if len(sets) == 0 || len(staying) == 0 || len(leaving) == 0 {
		return nil
	}
	return engine.SuccessorGate(sets[0].probes[0].settling(), func(ctx context.Context) (bool, error) {
		for _, set := range sets {
			verdicts, err := set.health(ctx)
			healthy := func(m member) bool { return verdicts[m.ip] == engine.Healthy }
			if err != nil && engine.ClassOf(err) != engine.Absent {
				return false, err
			}
			if slices.ContainsFunc(leaving, healthy) && !slices.ContainsFunc(staying, healthy) {
				return false, nil
			}
		}
		return true, nil
	})
}

// moveGate keeps the rules on the load balancer that is being left until the other has a
// healthy member: that one's probes start afresh, and meanwhile it sends connections nowhere.
func (d *designer) moveGate() *engine.Gate {
	old := lists.Find(d.live.ruleSets, func(set *ruleSet) bool { return set.site != d.site && len(set.rules) > 0 })
	if old == nil || d.rules == nil || len(d.rules.probes) == 0 || len(d.pool.members) == 0 {
		return nil
	}
	return engine.SuccessorGate(d.rules.probes[0].settling(), func(ctx context.Context) (bool, error) {
		if ready, err := d.rules.answers(ctx); ready || err != nil {
			return ready, err
		}
		serving, err := old.answers(ctx)
		return !serving, err
	})
}

// answers reports whether the rules have a member to send connections to.
func (s *ruleSet) answers(ctx context.Context) (bool, error) {
	if s.rules[0].probe == "" {
		return true, nil
	}
	verdicts, err := s.health(ctx)
	if err != nil && engine.ClassOf(err) != engine.Absent {
		return false, err
	}
	return slices.Contains(slices.Collect(maps.Values(verdicts)), engine.Healthy), nil
}

// settling is how long a new member takes to turn healthy.
func (p probe) settling() time.Duration { return time.Duration(p.interval*p.threshold) * time.Second }
