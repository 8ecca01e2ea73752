package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/lists"
)

// Audit is how a cloud differs from a complete set of declarations.
type Audit struct {
	Target Target
	// LoadBalancers has each declared one's address, warnings and error.
	LoadBalancers []LoadBalancer
	// Findings call for action. Notes are as declared, or are another manager's concern.
	Findings, Notes []Finding
}

// Finding is one observation of an Audit.
type Finding struct {
	Kind FindingKind
	// Owner is zero if no mark names a load balancer.
	Owner     Owner
	Resources []ResourceRef
	Message   string
	// Changes leads from what is live to what is declared.
	Changes []Change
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
	// Upstream is what another controller built. As a finding, no declared Service accounts for it.
	Upstream FindingKind = "upstream"
)

// Audit reads the cloud as Plan does, and never writes. others are the Services
// that exist and that are not Ballast's to serve.
func (eng *Engine) Audit(ctx context.Context, intents, others []Intent) (*Audit, error) {
	a := &auditor{manager: eng.manager, Audit: &Audit{Target: eng.target}}
	d, err := eng.settle(ctx, true, func() (*draft, error) {
		live, err := eng.scheduler.observe(ctx)
		if err != nil {
			return nil, err
		}
		a.searches = live.searchLegacies(intents)
		entries := lists.Map(append(slices.Clip(intents), Intent{}), func(intent Intent) *entry { return eng.newEntry(a.comparable(intent), live) })
		firewalls := live.firewalls
		if firewalls == v1.LifecycleValidate || firewalls == v1.LifecycleWarn {
			firewalls = v1.LifecycleBestEffort // which plans their steps
		}
		return newDraft(live, firewalls, entries), nil
	})
	if err != nil {
		return nil, err
	}
	a.draft = d
	a.findDrift()
	a.findLeftovers(intents)
	a.findOpenPorts(ctx, intents)
	a.findLeaks(slices.Concat(intents, others))
	return a.Audit, nil
}

type auditor struct {
	*Audit
	*draft
	manager  Manager
	searches map[Owner]search
}

// comparable has an intent planned in full, unless upstream serves it.
func (a *auditor) comparable(intent Intent) Intent {
	if intent.Adopt = false; intent.Lifecycle != v1.LifecycleIgnore {
		intent.Lifecycle = v1.LifecycleSync
	}
	if s := a.searches[intent.Owner]; s.found != nil || s.err != nil {
		intent.Err = cmp.Or(s.err, errHandsOff)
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

func (a *auditor) findDrift() {
	seen := map[Key]bool{}
	for _, e := range a.entries {
		if !e.Owner.IsZero() {
			a.LoadBalancers = append(a.LoadBalancers, a.summary(e))
		}
		if _, exists := a.live.holdings[e.Owner]; !exists && e.Spec != nil && e.Err == nil {
			a.add(true, Finding{Kind: Drift, Owner: e.Owner, Message: "it is declared, and does not exist"})
			continue
		}
		for _, key := range keysOf(e.nodes) {
			if f, differs := a.difference(key); differs && !seen[key] {
				f.Owner, seen[key] = e.Owner, true
				a.add(true, f)
			}
		}
	}
}

// difference is false for a resource that would only pass through.
func (a *auditor) difference(key Key) (Finding, bool) {
	chain, f := a.chains[key], Finding{Kind: Drift, Resources: []ResourceRef{{Kind: key.Kind, Name: key.Name}}}
	live := a.live.byKey[key]
	if live != nil {
		f.Resources[0].ID = live.ID
	}
	switch deleted := a.deletion(key) != nil; {
	case live == nil:
		f.Message = key.String() + " is missing"
		return f, !deleted
	case deleted:
		f.Kind, f.Message = Leftover, key.String()+" is not needed"
	default:
		f.Message, f.Changes = key.String()+" differs from its declaration", netChanges(chain)
	}
	return f, true
}

// netChanges leaves out the states that a field would only pass through.
func netChanges(chain []*node) []Change {
	var net []Change
	for _, n := range chain {
		for _, c := range n.Changes {
			if i := slices.IndexFunc(net, func(earlier Change) bool { return earlier.Field == c.Field && earlier.To == c.From && c.From != "" }); i >= 0 {
				net[i].To = c.To
			} else {
				net = append(net, c)
			}
		}
	}
	return lists.Filter(net, func(c Change) bool { return c.From != c.To })
}

func (a *auditor) findLeftovers(declared []Intent) {
	owners := lists.Map(declared, func(intent Intent) Owner { return intent.Owner })
	for _, owner := range lists.Without(a.live.owners(), owners) {
		manager := a.live.holdings[owner].Record.Manager
		a.add(a.manager.Covers(manager), Finding{
			Kind: Leftover, Owner: owner, Resources: references(a.live.byOwner[owner]),
			Message: fmt.Sprintf("it is not in the input, and its manager is %q", manager),
		})
	}
}

// findOpenPorts includes the declared load balancers that upstream serves.
func (a *auditor) findOpenPorts(ctx context.Context, declared []Intent) {
	specs, legacies := map[Owner]*Spec{}, map[Owner]Legacy{}
	for _, intent := range declared {
		if intent.Err == nil {
			specs[intent.Owner] = intent.Spec
		}
		if l := a.searches[intent.Owner].found; l != nil && l.Unfit == "" {
			legacies[intent.Owner] = *l
		}
	}
	view := a.live.adopting(ctx, legacies)
	for _, owner := range view.owners() {
		public, undeclared := sortPublic(view.Inspect(owner).Public, specs[owner])
		report := func(isFinding bool, ports []Ports, remark string) {
			if len(ports) > 0 {
				a.add(isFinding, Finding{Kind: Open, Owner: owner, Message: fmt.Sprintf("anyone can reach %s at %s%s",
					strings.Join(lists.Map(ports, Ports.String), ", "), view.holdings[owner].Address, remark)})
			}
		}
		report(true, undeclared, ", which is not declared")
		report(false, public, "")
	}
}

// sortPublic splits ranges of public ports by what a spec declares. With no spec, all count as declared.
func sortPublic(public []Ports, spec *Spec) (declared, undeclared []Ports) {
	if spec == nil {
		return public, nil
	}
	for _, p := range public {
		for port := p.From; port <= p.To; port++ {
			into := &undeclared
			if spec.opensToAll(p.Protocol, port) {
				into = &declared
			}
			if last := len(*into) - 1; last >= 0 && (*into)[last].Protocol == p.Protocol && (*into)[last].To == port-1 {
				(*into)[last].To = port
			} else {
				*into = append(*into, Ports{p.Protocol, port, port})
			}
		}
	}
	return declared, undeclared
}

func (s *Spec) opensToAll(protocol string, number int) bool {
	return len(s.SourceRanges) == 0 && s.Exposure != v1.Internal &&
		slices.ContainsFunc(s.Ports, func(port v1.Port) bool { return !port.Stopped && Ports{protocol, number, number}.has(port) })
}

func (a *auditor) findLeaks(services []Intent) {
	var strays []Legacy
	ownClusters := map[string]bool{}
	for _, l := range a.live.Legacies() {
		switch i := slices.IndexFunc(services, func(intent Intent) bool { return a.accountsFor(intent, l) }); {
		case i >= 0:
			ownClusters[l.Cluster] = l.Cluster != ""
			a.add(false, Finding{Kind: Upstream, Owner: services[i].Owner, Resources: l.Resources, Message: string(l.Builder) + " serves it"})
		case l.Names == nil:
			strays = append(strays, l)
		}
	}
	for _, l := range strays {
		a.add(true, Finding{Kind: Upstream, Owner: l.Owner, Resources: l.Resources, Message: describeStray(l, ownClusters[l.Cluster])})
	}
}

func (a *auditor) accountsFor(service Intent, l Legacy) bool {
	if found := a.searches[service.Owner].found; found != nil {
		return found.ID == l.ID && found.Address == l.Address
	}
	_, ours := a.live.holdings[service.Owner]
	namesake := l.Owner == service.Owner && (!service.Origin.Known || l.hasAddressOf(service) || service.Spec == nil && service.Origin.Address == "")
	return !ours && (l.hasUIDOf(service) || namesake)
}

func describeStray(l Legacy, ofThisCluster bool) string {
	text := fmt.Sprintf("%s built %s", l.Builder, l.ID)
	if l.Address != "" {
		text += " at " + l.Address
	}
	switch text += ", and no Service in the input accounts for it"; {
	case ofThisCluster:
		return text + "; it has this cluster's ID, so it has leaked unless the input is incomplete"
	case l.Cluster != "":
		return text + "; it has the cluster ID " + l.Cluster + ", and may be in use by that cluster"
	}
	return text + "; it does not say which cluster it is of, and may be in use by another"
}
