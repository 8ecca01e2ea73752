package gce

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	compute "google.golang.org/api/compute/v1"

	"github.com/ballast/ballast/internal/engine"
	"github.com/ballast/ballast/internal/lists"
)

// The most members in one call. Kubernetes' own provider has proven these sizes
// on clusters of thousands of nodes.
const (
	membersPerInsert = 200
	membersPerChange = 1000
)

// targetPool is a set of VMs with a health check and an affinity. Only its
// members change in place: affinity cannot, and swapping the check would leave
// the pool unchecked in between.
type targetPool struct {
	object
	affinity string
	check    string
	members  []member

	// fillLast keeps a wanted pool empty until all else is in place.
	fillLast bool
	// gate delays the removal of a wanted pool's members.
	gate *engine.Gate
}

func (p *Provider) livePool(item *compute.TargetPool) *targetPool {
	pool := &targetPool{
		object:   p.liveObject(kindPool, item.Name, item.Description, item.SelfLink, item.CreationTimestamp),
		affinity: cmp.Or(item.SessionAffinity, noAffinity),
	}
	if len(item.HealthChecks) > 0 {
		pool.check = parseLink(item.HealthChecks[0]).name
	}
	return pool
}

// readMembers is left to the pools that are ours, since others may be many and large.
func (t *targetPool) readMembers(item *compute.TargetPool) {
	for _, url := range item.Instances {
		instance := parseLink(url)
		t.members = append(t.members, member{instance.location, instance.name})
	}
	t.members = sortMembers(t.members)
}

// Create implements engine.Body.
func (t *targetPool) Create() []engine.Edit {
	first := t.members[:min(len(t.members), membersPerInsert)]
	if t.fillLast {
		first = nil
	}
	var c engine.Changes
	c.Add("instances", "", strings.Join(memberNames(first), ", "))
	c.Add("healthCheck", "", t.check)
	c.Add("sessionAffinity", "", t.affinity)
	insert := engine.Edit{Changes: c, Do: plain(func(ctx context.Context) error { return t.insert(ctx, first) })}
	return append([]engine.Edit{insert}, t.additions(t.members[len(first):])...)
}

// Update implements engine.Body.
func (t *targetPool) Update(body engine.Body) []engine.Edit {
	live := body.(*targetPool)
	return append(t.additions(lists.Without(t.members, live.members)), t.removals(lists.Without(live.members, t.members))...)
}

// Delete implements engine.Body.
func (t *targetPool) Delete() engine.Edit {
	return engine.Edit{Do: plain(func(ctx context.Context) error {
		return write(ctx, t.p, t.p.api.TargetPools.Delete(t.p.cloud.Project, t.p.cloud.Region, t.name))
	})}
}

func (t *targetPool) insert(ctx context.Context, members []member) error {
	pool := &compute.TargetPool{Name: t.name, Description: t.mark.String(), SessionAffinity: t.affinity}
	if t.check != "" {
		pool.HealthChecks = []string{link{t.p.cloud.Project, globalScope, "", collectionOf(kindLegacyCheck), t.check}.String()}
	}
	for _, m := range members {
		pool.Instances = append(pool.Instances, t.p.instanceLink(m))
	}
	return write(ctx, t.p, t.p.api.TargetPools.Insert(t.p.cloud.Project, t.p.cloud.Region, pool))
}

func (t *targetPool) additions(members []member) []engine.Edit {
	reason := "backends join"
	if t.fillLast {
		reason = "backends join once the firewalls guard the new IP"
	}
	var edits []engine.Edit
	for batch := range slices.Chunk(members, membersPerChange) {
		request := &compute.TargetPoolsAddInstanceRequest{Instances: t.p.references(batch)}
		edits = append(edits, engine.Edit{
			Name: fmt.Sprint("add from ", batch[0]), Reason: reason, Late: t.fillLast,
			Changes: engine.Changes{{Field: "instances", To: strings.Join(memberNames(batch), ", ")}},
			Do: plain(func(ctx context.Context) error {
				return write(ctx, t.p, t.p.api.TargetPools.AddInstance(t.p.cloud.Project, t.p.cloud.Region, t.name, request))
			}),
		})
	}
	return edits
}

func (t *targetPool) removals(members []member) []engine.Edit {
	var edits []engine.Edit
	for batch := range slices.Chunk(members, membersPerChange) {
		request := &compute.TargetPoolsRemoveInstanceRequest{Instances: t.p.references(batch)}
		edits = append(edits, engine.Edit{
			Name: fmt.Sprint("remove from ", batch[0]), Reason: "backends leave", Removes: memberNames(batch), Gate: t.gate,
			Changes: engine.Changes{{Field: "instances", From: strings.Join(memberNames(batch), ", ")}},
			Do: plain(func(ctx context.Context) error {
				return write(ctx, t.p, t.p.api.TargetPools.RemoveInstance(t.p.cloud.Project, t.p.cloud.Region, t.name, request))
			}),
		})
	}
	return edits
}
