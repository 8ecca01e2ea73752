package gce

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"

	compute "google.golang.org/api/compute/v1"

	"github.com/ballast/ballast/internal/engine"
	"github.com/ballast/ballast/internal/lists"
)

// forwardingRule sends some ports of one protocol to a target pool, a backend service
// or a proxy. Only its labels, global access, and a pool or proxy can change.
type forwardingRule struct {
	object
	// ports is one range, except on an internal rule, which lists a few or has all.
	ports flows
	// ip is zero on a wanted rule that is to get an ephemeral one.
	ip engine.Value
	placement
	target       link
	globalAccess bool
	record       engine.Record
	labels       map[string]string

	// gate delays a wanted rule's switch to another pool.
	gate *engine.Gate
}

func (p *Provider) liveRule(item *compute.ForwardingRule) *forwardingRule {
	rule := &forwardingRule{
		object: p.liveObject(kindRule, item.Name, item.Description, item.SelfLink, item.CreationTimestamp),
		ports:  flowsOf(item.IPProtocol, item.Ports), ip: engine.Value{Known: item.IPAddress},
		target: parseLink(cmp.Or(item.Target, item.BackendService)), globalAccess: item.AllowGlobalAccess,
	}
	if item.PortRange != "" {
		rule.ports = flowsOf(item.IPProtocol, []string{item.PortRange})
	}
	rule.placement = placement{tier: cmp.Or(item.NetworkTier, premiumTier), worldwide: rule.global, subnet: parseLink(item.Subnetwork)}
	rule.exclusive, rule.labels = rule.internal(), item.Labels
	return rule
}

func (r *forwardingRule) protocol() string { return r.ports[0].protocol }

func (r *forwardingRule) portsText() string { return strings.Join(r.ports.strings(), ", ") }

// claims are the ports that no other rule may have on the same IP.
func (r *forwardingRule) claims() []engine.Claim {
	switch {
	case r.ip.Known == "":
		return nil
	case r.exclusive:
		return []engine.Claim{{Scope: r.ip.Known}}
	}
	return lists.Map(r.ports, func(f flow) engine.Claim {
		return engine.Claim{Scope: r.ip.Known + " " + f.protocol, From: f.ports.from, To: f.ports.to}
	})
}

// Create implements engine.Body.
func (r *forwardingRule) Create() []engine.Edit {
	var c engine.Changes
	c.Add("address", "", cmp.Or(r.ip.String(), engine.Unknown))
	if r.ip == (engine.Value{}) {
		c.Add("networkTier", "", r.tier)
	}
	c.Add("ports", "", r.portsText())
	c.Add("target", "", r.target.name)
	c.AddBool("globalAccess", false, r.globalAccess)
	return append([]engine.Edit{{Changes: c, Do: r.insert}}, recordEdits(recordOf(r.mark, nil), r.record, r.storeRecord)...)
}

// Update implements engine.Body.
func (r *forwardingRule) Update(body engine.Body) []engine.Edit {
	live := body.(*forwardingRule)
	edits := recordEdits(live.record, r.record, r.storeRecord)
	if live.globalAccess != r.globalAccess {
		edits = append(edits, engine.Edit{
			Name: "access", Do: plain(r.setGlobalAccess),
			Changes: engine.Changes{{Field: "globalAccess", From: strconv.FormatBool(live.globalAccess), To: strconv.FormatBool(r.globalAccess)}},
		})
	}
	if live.target != r.target {
		edits = append(edits, engine.Edit{
			Name: "target", Reason: "switches its target without a gap", Gate: r.gate, Do: plain(r.setTarget),
			Changes: engine.Changes{{Field: "target", From: live.target.name, To: r.target.name}},
		})
	}
	return edits
}

func (r *forwardingRule) setTarget(ctx context.Context) error {
	target := &compute.TargetReference{Target: r.target.String()}
	if r.global {
		return write(ctx, r.p, r.p.api.GlobalForwardingRules.SetTarget(r.p.cloud.Project, r.name, target))
	}
	return write(ctx, r.p, r.p.api.ForwardingRules.SetTarget(r.p.cloud.Project, r.p.cloud.Region, r.name, target))
}

func (r *forwardingRule) setGlobalAccess(ctx context.Context) error {
	current, err := r.get(ctx)
	if err != nil {
		return err
	}
	return write(ctx, r.p, r.p.api.ForwardingRules.Patch(r.p.cloud.Project, r.p.cloud.Region, r.name, &compute.ForwardingRule{
		AllowGlobalAccess: r.globalAccess, Fingerprint: current.Fingerprint, ForceSendFields: []string{"AllowGlobalAccess"},
	}))
}

// Delete implements engine.Body.
func (r *forwardingRule) Delete() engine.Edit {
	return engine.Edit{
		Reason:  "it serves no declared port, or another rule takes its place",
		Changes: engine.Changes{{Field: "ports", From: r.portsText()}},
		Do: plain(func(ctx context.Context) error {
			if r.global {
				return write(ctx, r.p, r.p.api.GlobalForwardingRules.Delete(r.p.cloud.Project, r.name))
			}
			return write(ctx, r.p, r.p.api.ForwardingRules.Delete(r.p.cloud.Project, r.p.cloud.Region, r.name))
		}),
	}
}

func (r *forwardingRule) get(ctx context.Context) (*compute.ForwardingRule, error) {
	if r.global {
		return read(ctx, r.p.api.GlobalForwardingRules.Get(r.p.cloud.Project, r.name))
	}
	return read(ctx, r.p.api.ForwardingRules.Get(r.p.cloud.Project, r.p.cloud.Region, r.name))
}

func (r *forwardingRule) wire(ip string) *compute.ForwardingRule {
	item := &compute.ForwardingRule{Name: r.name, Description: r.mark.String(), IPAddress: ip, IPProtocol: strings.ToUpper(r.protocol())}
	if r.target.key().Kind == kindService {
		item.BackendService = r.target.String()
	} else {
		item.Target = r.target.String()
	}
	if !r.internal() {
		item.LoadBalancingScheme, item.NetworkTier, item.PortRange = externalScheme, r.tier, r.ports[0].ports.String()
		return item
	}
	item.LoadBalancingScheme, item.Network, item.Subnetwork = internalScheme, r.p.networkLink(), r.subnet.String()
	if item.AllowGlobalAccess, item.AllPorts = r.globalAccess, r.ports[0].everyPort(); !item.AllPorts {
		item.Ports = lists.Map(r.ports.singles(), func(f flow) string { return f.ports.String() })
	}
	return item
}

func (r *forwardingRule) insert(ctx context.Context, values *engine.Values) (_ engine.Output, err error) {
	ip := values.Address(r.ip)
	if r.global {
		err = write(ctx, r.p, r.p.api.GlobalForwardingRules.Insert(r.p.cloud.Project, r.wire(ip)))
	} else {
		err = write(ctx, r.p, r.p.api.ForwardingRules.Insert(r.p.cloud.Project, r.p.cloud.Region, r.wire(ip)))
	}
	if err != nil || ip != "" {
		return engine.Output{Address: ip}, err
	}
	created, err := r.get(ctx)
	if err != nil {
		return engine.Output{}, engine.OutcomeUnknown(err)
	}
	if created.IPAddress == "" {
		return engine.Output{}, engine.OutcomeUnknown(errors.New("it has no IP yet"))
	}
	return engine.Output{ID: created.SelfLink, Address: created.IPAddress}, nil
}

func (r *forwardingRule) storeRecord(ctx context.Context) error {
	current, err := r.get(ctx)
	if err != nil {
		return err
	}
	labels := r.labelsWith(current.Labels, r.record)
	if r.global {
		request := &compute.GlobalSetLabelsRequest{Labels: labels, LabelFingerprint: current.LabelFingerprint}
		return write(ctx, r.p, r.p.api.GlobalForwardingRules.SetLabels(r.p.cloud.Project, r.name, request))
	}
	request := &compute.RegionSetLabelsRequest{Labels: labels, LabelFingerprint: current.LabelFingerprint}
	return write(ctx, r.p, r.p.api.ForwardingRules.SetLabels(r.p.cloud.Project, r.p.cloud.Region, r.name, request))
}
