package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ballast/ballast/internal/engine/plan"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
)

// part describes a resource for the table below. Its edits are what an update of it takes.
type part struct {
	name   string
	needs  string
	claims bool
	edits  []provider.Edit
}

func (part) Create() []provider.Edit                { return []provider.Edit{{}} }
func (p part) Update(provider.Body) []provider.Edit { return p.edits }
func (part) Delete() []provider.Edit                { return []provider.Edit{{}} }

func web() model.Owner { return model.Owner{Kind: "Test", Name: "web"} }

func (p part) resource() provider.Resource {
	r := provider.Resource{Key: model.Key{Kind: "part", Name: p.name}, Owner: web(), Body: p}
	if p.needs != "" {
		r.Needs = []model.Key{{Kind: "part", Name: p.needs}}
	}
	if p.claims {
		r.Claims = []provider.Claim{{Scope: "port", From: 80, To: 80}}
	}
	return r
}

type snapshot struct{ live, wanted []part }

func (s snapshot) Resources() []provider.Resource                   { return lists.Map(s.live, part.resource) }
func (snapshot) LoadBalancers() []provider.LiveLoadBalancer         { return nil }
func (snapshot) RunningOperations(model.Owner) []provider.Operation { return nil }
func (snapshot) Serving(model.Owner) provider.Serving               { return provider.Serving{} }
func (snapshot) Network() []string                                  { return nil }

func (s snapshot) Describe([]model.Intent) []provider.Desired {
	return []provider.Desired{{Resources: lists.Map(s.wanted, part.resource)}}
}

// waits plans a snapshot, and lists each step with the steps that it waits for.
func (s snapshot) waits(t *testing.T) []string {
	live := plan.NewInventory(s, "")
	item := plan.Planner{}.NewItem(model.Intent{Owner: web(), Spec: &model.Spec{}}, live)
	graph := plan.Planner{}.NewGraph(live, []*plan.Item{item})
	if item.Err != nil {
		t.Fatal(item.Err)
	}
	label := func(n *plan.Node) string {
		return strings.TrimSpace(fmt.Sprint(n.Action, " ", n.Name, " ", n.Edit.Name))
	}
	return lists.Map(graph.Nodes, func(n *plan.Node) string {
		return strings.Join(append([]string{label(n)}, lists.Map(n.WaitsFor, label)...), " < ")
	})
}

func TestOrder(t *testing.T) {
	add := func(member string) provider.Edit { return provider.Edit{Name: "+" + member, Member: member} }
	remove := provider.Edit{Name: "-old", Member: "old", Removes: []string{"old"}}
	for name, c := range map[string]struct {
		live, wanted []part
		want         []string
	}{
		"the steps of a resource run in turn": {
			[]part{{name: "pool"}},
			[]part{{name: "pool", edits: []provider.Edit{{Name: "first"}, {Name: "second"}}}},
			[]string{"update pool first", "update pool second < update pool first"},
		},
		"members join together, and leave afterwards": {
			[]part{{name: "pool"}},
			[]part{{name: "pool", edits: []provider.Edit{add("a"), add("b"), remove}}},
			[]string{"update pool +a", "update pool +b", "update pool -old < update pool +a < update pool +b"},
		},
		"what is needed is created first, also through an unchanged resource": {
			[]part{{name: "pool"}},
			[]part{{name: "rule", needs: "pool"}, {name: "pool", needs: "check"}, {name: "check"}},
			[]string{"create check", "create rule < create check"},
		},
		"what is needed is deleted last": {
			[]part{{name: "pool"}, {name: "rule", needs: "pool"}},
			nil,
			[]string{"delete rule", "delete pool < delete rule"},
		},
		"a claim is freed before it is taken": {
			[]part{{name: "old", claims: true}},
			[]part{{name: "new", claims: true}, {name: "firewall"}},
			[]string{"create firewall", "delete old < create firewall", "create new < delete old"},
		},
		"with no claim, the replacement is made first": {
			[]part{{name: "old"}},
			[]part{{name: "new"}},
			[]string{"create new", "delete old < create new"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(c.want, snapshot{c.live, c.wanted}.waits(t)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
