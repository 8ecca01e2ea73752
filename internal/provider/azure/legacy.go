package azure

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"github.com/ballast/ballast/internal/cidr"
	"github.com/ballast/ballast/internal/engine"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/ptr"
)

// Legacies implements engine.Snapshot.
func (s *snapshot) Legacies() []engine.Legacy {
	var legacies []engine.Legacy
	for _, item := range s.observed.balancers {
		legacies = append(legacies, s.legaciesOn(item)...)
	}
	for _, ip := range s.publicIPs {
		if !ip.marked && !ip.ours && ip.usedBy == "" && ip.legacyID() != "" && len(ip.services()) > 0 && ip.inOurGroup() {
			l := engine.Legacy{Builder: cloudProvider, ID: ip.legacyID(), Address: ip.address, Unfit: ip.whyUnfit()}
			l.AdmitsBeyond = func([]string) bool { return false }
			legacies = append(legacies, ip.describe(l))
		}
	}
	return legacies
}

// serviceParts is one Service's share of a load balancer of upstream's.
type serviceParts struct {
	frontends []*frontend
	rules     []rule
}

func (s *snapshot) legaciesOn(item *armnetwork.LoadBalancer) []engine.Legacy {
	on, properties := upstreamSite(item), ptr.Value(item.Properties)
	frontends := lists.Map(properties.FrontendIPConfigurations, func(f *armnetwork.FrontendIPConfiguration) *frontend { return s.liveFrontend(f, on) })
	rules, services := lists.Map(properties.LoadBalancingRules, liveRule), map[string]*serviceParts{}
	partsOf := func(name string) *serviceParts {
		id := serviceID.FindString(name)
		if _, ours := s.idIn(name); ours || !(heritage{name: id}).covers(name) {
			return &serviceParts{}
		}
		services[id] = cmp.Or(services[id], &serviceParts{})
		return services[id]
	}
	for _, f := range frontends {
		parts := partsOf(f.name)
		parts.frontends = append(parts.frontends, f)
	}
	for _, r := range rules {
		parts := partsOf(r.name)
		parts.rules = append(parts.rules, r)
	}
	return lists.Map(slices.Sorted(maps.Keys(services)), func(id string) engine.Legacy {
		parts := services[id]
		f := lists.Find(frontends, func(f *frontend) bool {
			return slices.Contains(parts.frontends, f) || len(parts.frontends) == 0 && f.name == parts.rules[0].frontend
		})
		l := s.legacy(id, cmp.Or(f, &frontend{p: s.p, site: on}), parts)
		l.Unfit = cmp.Or(parts.whyUnfit(item, id, rules), l.Unfit)
		return l
	})
}

func (s *snapshot) legacy(id string, f *frontend, parts *serviceParts) engine.Legacy {
	l := engine.Legacy{Builder: cloudProvider, ID: id, Address: f.address, Internal: f.internal, Cluster: strings.TrimSuffix(f.upstream, internalSuffix)}
	for _, own := range parts.frontends {
		l.Resources = append(l.Resources, engine.ResourceRef{Kind: kindFrontend, Name: own.name, ID: own.id()})
	}
	for _, r := range parts.rules {
		l.Ports = append(l.Ports, r.ports())
		l.Resources = append(l.Resources, engine.ResourceRef{Kind: "loadBalancingRule", Name: r.name, ID: s.p.childID(f.site, ruleList, r.name)})
	}
	if ip := s.publicIP(f.publicIPID); ip != nil {
		l, l.Unfit = ip.describe(l), ip.whyUnfit()
	}
	l.AdmitsBeyond = func(ranges []string) bool {
		entries := ptr.Value(s.entriesOf(engine.Owner{}, heritage{name: id}, f.address, parts.rules)).rules
		wider := func(r securityRule) bool { return !r.deny && !cidr.AllWithin(r.sources, ranges) }
		// The group's default rules admit the whole virtual network.
		return slices.ContainsFunc(entries, wider) || f.internal && !slices.ContainsFunc(entries, func(r securityRule) bool { return r.deny })
	}
	return l
}

// describe adds what a legacy's IP says of it.
func (ip *publicIP) describe(l engine.Legacy) engine.Legacy {
	l.Aliases = []string{ip.name, ip.id, ip.resourceGroup() + "/" + ip.name}
	if services := ip.services(); len(services) == 1 && ip.legacyID() == l.ID {
		l.Owner, l.Cluster = services[0], cmp.Or(ptr.Value(ip.tags[upstreamClusterTag]), ptr.Value(ip.tags[oldClusterTag]), l.Cluster)
		l.Resources = append(l.Resources, engine.ResourceRef{Kind: kindPublicIP, Name: ip.name, ID: ip.id})
	}
	return l
}

func (ip *publicIP) resourceGroup() string {
	parent, _, _ := strings.Cut(ip.id, "/providers/")
	return lastName(parent)
}

func (ip *publicIP) whyUnfit() string {
	switch {
	case ip.marked:
		return "Ballast has adopted it under another cluster name"
	case len(ip.services()) > 1:
		return "several Services share its IP"
	case ip.unfit != "":
		return "its IP " + ip.unfit
	}
	return ""
}

func (p *serviceParts) whyUnfit(balancer *armnetwork.LoadBalancer, id string, all []rule) string {
	switch {
	case ptr.Value(ptr.Value(balancer.SKU).Name) != armnetwork.LoadBalancerSKUNameStandard:
		return "its load balancer does not have the SKU Standard"
	case len(p.frontends) > 1:
		return "it has an IPv6 frontend too"
	case len(p.frontends) == 0 || slices.ContainsFunc(lists.Without(all, p.rules), func(r rule) bool { return r.frontend == p.frontends[0].name }):
		return "it shares its frontend with others"
	case slices.ContainsFunc(ptr.Value(balancer.Properties).Probes, func(item *armnetwork.Probe) bool { return readMark(liveProbe(item).path).heritage.name == id }):
		return "Ballast has adopted it under another cluster name"
	}
	return ""
}

// Adopting implements engine.Snapshot.
func (s *snapshot) Adopting(_ context.Context, legacies map[engine.Owner]engine.Legacy) engine.Snapshot {
	var pending []mark
	for owner, l := range legacies {
		pending = append(pending, mark{owner, engine.Record{Manager: cloudProvider}, heritage{name: l.ID}})
	}
	return newSnapshot(s.p, s.observed, pending...)
}
