package report

import (
	"cmp"
	"context"
	"slices"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/engine/plan"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
)

// Audit is how a cloud differs from a complete set of declarations.
type Audit struct {
	Target model.Target
	// LoadBalancers has the address, warnings and error of each declared load balancer.
	LoadBalancers []plan.Outcome
	// Findings call for action. Notes are as declared, or are another manager's concern.
	Findings, Notes []Finding
}

// Finding is one observation of an Audit.
type Finding struct {
	Kind FindingKind
	// Owner is zero if no mark names a load balancer.
	Owner     model.Owner
	Resources []model.ResourceRef
	Message   string
	// Changes leads from what is live to what is declared.
	Changes []model.Change
}

// FindingKind sorts findings.
type FindingKind string

const (
	// Drift is a resource that is missing, or differs from its declaration.
	Drift FindingKind = "drift"
	// Leftover is what Ballast made and nothing declares.
	Leftover FindingKind = "leftover"
	// Open is a port that anyone on the internet can reach.
	Open FindingKind = "open"
	// FromUpstream is what another controller built. It is a finding if no declared Service accounts for it.
	FromUpstream FindingKind = "upstream"
	// Retained is a note on an address that has outlived its load balancer.
	Retained FindingKind = "retained"
	// Shared is a note on an address that several load balancers are on.
	Shared FindingKind = "shared"
)

// AuditGraph plans every intent in full, whatever its lifecycle, so that the steps show all differences.
func AuditGraph(planner plan.Planner, live *plan.Inventory, intents []model.Intent) *plan.Graph {
	live = live.WithRenames(intents)
	searches := live.SearchUpstream(intents)
	if planner.Firewalls == v1.LifecycleValidate || planner.Firewalls == v1.LifecycleWarn {
		planner.Firewalls = v1.LifecycleBestEffort // which plans their steps
	}
	return planner.NewGraph(live, lists.Map(append(slices.Clip(intents), model.Intent{}), func(intent model.Intent) *plan.Item {
		released := live.Balancers[intent.Owner].Record.Manager == model.NoManager
		return planner.NewItem(forAudit(intent, searches[intent.Owner], released), live)
	}))
}

// NewAudit draws its findings from the result of AuditGraph.
func NewAudit(ctx context.Context, g *plan.Graph, intents, others []model.Intent) *Audit {
	a := &auditor{Audit: &Audit{Target: g.Target}, Graph: g, searches: g.Live.SearchUpstream(intents)}
	a.findDrift()
	a.findLeftovers(intents)
	a.noteAddresses()
	a.findOpenPorts(ctx, intents)
	a.findLeaks(slices.Concat(intents, others))
	return a.Audit
}

type auditor struct {
	*Audit
	*plan.Graph
	searches map[model.Owner]plan.UpstreamSearch
}

// forAudit has an intent planned in full, unless an upstream controller serves it or it was released.
func forAudit(intent model.Intent, s plan.UpstreamSearch, released bool) model.Intent {
	intent.Adopt = false
	intent.AsItIs = true
	if intent.Lifecycle != v1.LifecycleIgnore {
		intent.Lifecycle = v1.LifecycleSync
	}
	switch {
	case s.Found != nil || s.Err != nil:
		intent.Err = cmp.Or(s.Err, plan.ErrSkipped)
	case released:
		intent.Err = cmp.Or(intent.Err, plan.ErrSkipped)
	}
	return intent
}

func (a *auditor) add(isFinding bool, f Finding) {
	if isFinding {
		a.Findings = append(a.Findings, f)
	} else {
		a.Notes = append(a.Notes, f)
	}
}
