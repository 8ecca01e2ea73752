package backends

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
)

// Check is what a health check asks of a member. It is zero if there is no check.
type Check struct {
	Protocol string
	// Port is 0 for each member's target port.
	Port    int
	Path    string
	Timeout time.Duration
	// Settling is how long the cloud takes to notice that a member's health has changed.
	Settling time.Duration
}

// SettlingTime returns the Settling of a check that needs several results in a row. interval and timeout are in seconds.
func SettlingTime[N int32 | int64](interval, timeout, healthyThreshold, unhealthyThreshold N) time.Duration {
	return time.Duration(interval*max(healthyThreshold, unhealthyThreshold)+timeout) * time.Second
}

// String returns, for example, "HTTP on port 80, path /healthz".
func (c Check) String() string {
	text := c.Protocol + " on the target port"
	if c.Port > 0 {
		text = c.Protocol + " on port " + strconv.Itoa(c.Port)
	}
	if c.Path != "" {
		text += ", path " + c.Path
	}
	return text
}

func (c Check) failure() string {
	text := "the health check fails (" + c.String() + ")"
	if c.Port == model.NodeCheckPort {
		text += "; that is kube-proxy's port, which also fails on a Node that the autoscaler is removing; " +
			"on a cluster without kube-proxy, set the Cloud's nodeCheck to NodePort"
	}
	return text
}

// Probe reads the verdicts of one check on one pool.
type Probe struct {
	Check Check
	// Key is equal for probes of the same pool and check, which then share their reads.
	Key string
	// Read returns the members' health. It leaves out the members whose health the cloud does not know yet.
	Read func(ctx context.Context, members []Member) (Verdicts, error)
	// Batch is how many members to ask about at once. It is set only if each member costs a call.
	Batch int
	// Spacing is the time to leave for a read, or for each member of a Batch, so that
	// watching health uses only a small share of the cloud's rate limit.
	Spacing time.Duration
}

// Verdicts holds members' health, by their ID and port.
type Verdicts map[MemberKey]model.Health

// MemberKey identifies a member in Verdicts.
type MemberKey struct {
	ID   string
	Port int32
}

// Of returns a member's health. A member whose VM is not running is unhealthy.
func (vs Verdicts) Of(m Member) model.Health {
	if m.Draining {
		return model.Draining
	}
	if m.State != Running {
		return model.Unhealthy
	}
	return cmp.Or(vs[MemberKey{m.ID, m.Port}], model.HealthUnknown)
}

// Worst joins the verdicts of a load balancer's ports. A member with no port stands
// for its VM, which is judged by its worst port, and is not healthy if a port lacks it.
func Worst(ports []Verdicts) Verdicts {
	all := Verdicts{}
	for _, verdicts := range ports {
		for key, health := range verdicts {
			if known, seen := all[key]; !seen || health.WorseThan(known) {
				all[key] = health
			}
		}
	}
	for key, health := range all {
		lacks := func(verdicts Verdicts) bool { return verdicts[key] == "" }
		if key.Port == 0 && health == model.Healthy && slices.ContainsFunc(ports, lacks) {
			all[key] = model.HealthUnknown
		}
	}
	return all
}

// Healthy returns the members that get traffic.
func (vs Verdicts) Healthy(members []Member) []Member {
	return lists.Filter(members, func(m Member) bool { return vs.Of(m).Serves() })
}

// failing returns the members that are known to fail. A member of unknown health is left out, since it may be serving.
func (vs Verdicts) failing(members []Member) []Member {
	return lists.Filter(members, func(m Member) bool { return vs.Of(m) == model.Unhealthy || m.Draining })
}

// Diagnose returns a line for each reason why members get no traffic.
func Diagnose(members []Member, verdicts Verdicts, check Check, blocked map[string]string) []string {
	byCause := map[string][]Member{}
	for _, m := range members {
		cause := blocked[m.Name]
		switch health := verdicts.Of(m); {
		case m.Draining:
			cause = "it is leaving, and finishes its open connections"
		case m.State == Gone:
			cause = "the VM is gone"
		case m.State == Stopped:
			cause = "the VM is stopped"
		case health == model.Unhealthy:
			cause = cmp.Or(cause, check.failure())
		case health == model.HealthUnknown:
			cause = cmp.Or(cause, "the health check has no verdict yet")
		default:
			continue
		}
		byCause[cause] = append(byCause[cause], m)
	}
	return lists.Map(slices.Sorted(maps.Keys(byCause)), func(cause string) string { return List(byCause[cause]) + ": " + cause })
}

// HealthyMembers returns the members that a probe finds healthy.
func HealthyMembers(ctx context.Context, probe *Probe, members []Member) ([]Member, error) {
	verdicts, err := (*Reader)(nil).read(ctx, probe, members, len(members))
	return verdicts.Healthy(members), err
}
