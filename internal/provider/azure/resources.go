package azure

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/ptr"
)

// listResources lists the live resources for the engine. Their Needs give the order of
// deletion. A part counts as foreign if no mark names its owner.
func (s *snapshot) listResources() []provider.Resource {
	var all []provider.Resource
	for _, owner := range slices.SortedFunc(maps.Keys(s.owned), model.Owner.Compare) {
		all = append(all, s.resourcesOf(owner)...)
	}
	all = append(all, s.standaloneAddresses()...)
	for _, ip := range s.publicIPs {
		if !ip.ours && ip.inOurGroup() {
			all = append(all, provider.Resource{Key: ip.key()})
		}
	}
	for _, on := range s.balancers {
		all = append(all, s.foreignUsers(on)...)
	}
	byName := func(x, y *pool) int { return cmp.Compare(x.key().Name, y.key().Name) }
	for _, bp := range slices.SortedFunc(maps.Values(s.pools), byName) {
		if _, ours := s.p.names.IDIn(bp.name); (ours || bp.adopted) && bp.shared() {
			output := provider.Output{ID: bp.id()}
			all = append(all, provider.Resource{Key: bp.key(), Output: output, Shared: true, Body: bp, Needs: s.frontendsNeededBy(bp)})
		}
	}
	return all
}

// foreignUsers lists the foreign rules and scale sets that use a load
// balancer's pools. They keep those pools from being deleted.
func (s *snapshot) foreignUsers(on balancerRef) []provider.Resource {
	var users []provider.Resource
	add := func(kind, name, pool string) {
		key := model.Key{Kind: kind, Name: lastName(s.p.balancerID(on)) + "/" + name}
		users = append(users, provider.Resource{Key: key, Needs: []model.Key{poolKey{on, pool}.key()}})
	}
	for _, r := range s.rules[on] {
		if !s.isOurs(r.name) {
			add("loadBalancingRule", r.name, r.pool)
		}
	}
	parts := ptr.Value(s.observedBalancer(on).Properties)
	for _, r := range parts.OutboundRules {
		add("outboundRule", fold(r.Name), nameIn(ptr.Value(r.Properties).BackendAddressPool))
	}
	for _, r := range parts.InboundNatRules {
		add("inboundNatRule", fold(r.Name), nameIn(ptr.Value(r.Properties).BackendAddressPool))
	}
	for _, item := range parts.BackendAddressPools {
		bp := s.pools[poolKey{on, fold(item.Name)}]
		if bp.adopted && (bp.inModel || bp.byNIC && slices.ContainsFunc(bp.members, member.inScaleSet)) {
			add("scaleSet", bp.name, bp.name)
		}
	}
	return users
}

func (s *snapshot) isOurs(name string) bool {
	id, ours := s.idIn(name)
	return ours && s.byID[id] != nil && !s.byID[id].mark.owner.IsZero()
}

// frontendsNeededBy lists the frontends that may be deleted only after a shared pool. A NIC pool
// needs any one frontend, which keeps the load balancer in place while interfaces refer to the pool.
// An adopted pool needs every frontend whose record names it.
func (s *snapshot) frontendsNeededBy(bp *pool) []model.Key {
	here := lists.Filter(s.frontends(), func(f *frontend) bool { return f.balancerRef == bp.balancerRef })
	switch {
	case bp.adopted:
		return keysOf(lists.Filter(here, func(f *frontend) bool { return f.mark.adoption.pool == bp.name }))
	case bp.byNIC && len(here) > 0:
		return keysOf(here[:1])
	}
	return nil
}

func (s *snapshot) resourcesOf(owner model.Owner) []provider.Resource {
	own, stem := s.owned[owner], s.names.Stem(owner)
	var all []provider.Resource
	add := func(body interface {
		provider.Body
		keyed
	}, output provider.Output, needs ...model.Key,
	) *provider.Resource {
		all = append(all, provider.Resource{Key: body.key(), Output: output, Owner: owner, Body: body, Needs: needs})
		return &all[len(all)-1]
	}
	for _, ip := range own.publicIPs {
		add(ip, provider.Output{ID: ip.id, Endpoint: model.At(ip.address)}).Title = ip.title
	}
	for _, f := range own.frontends {
		f.mark.adoption = own.mark.adoption
		f.onMarkedIP = own.hasMarkOn(f.publicIPID)
		r := add(f, provider.Output{ID: f.id(), Endpoint: model.At(f.address)}, append(keysOf(own.publicIPs), s.holderOf(f.site)...)...)
		if f.title == (model.Title{Owner: owner}) {
			r.Title = f.title
		}
	}
	// The frontends carry the mark, so they go last.
	frontends := keysOf(own.frontends)
	if own.stray != nil {
		add(own.stray, provider.Output{ID: s.p.balancerID(own.stray.balancerRef)})
		frontends = append(frontends, own.stray.key())
	}
	for _, bp := range own.pools {
		add(bp, provider.Output{ID: bp.id()}, frontends...)
	}
	if own.security != nil {
		own.security.stem = stem
		own.security.mark = own.mark
		markHolders := lists.Filter(own.frontends, func(f *frontend) bool { return !f.onMarkedIP })
		needs := slices.Concat(keysOf(markHolders), keysOf(own.publicIPs), s.strandedIPs(own))
		r := add(own.security, provider.Output{ID: s.p.securityGroupID()}, needs...)
		r.Firewall = true
		r.Presumed = own.security.failed && len(own.security.rules) == 0
	}
	if own.entries != nil {
		add(own.entries, provider.Output{ID: s.p.securityGroupID()}, frontends...).Firewall = true
	}
	for _, set := range own.ruleSets {
		set.stem = stem
		set.adoption = own.mark.adoption
		needs := append(slices.Clone(frontends), model.Key{Kind: kindSecurity, Name: stem})
		for _, name := range set.distinct(func(r rule) string { return r.pool }) {
			needs = append(needs, poolKey{set.balancerRef, name}.key())
		}
		if set.trial != nil {
			needs = append(needs, poolKey{set.balancerRef, set.trial.rule.pool}.key())
		}
		r := add(set, provider.Output{ID: s.p.balancerID(set.balancerRef)}, needs...)
		r.Claims = lists.Map(set.rules, rule.claim)
		r.Presumed = set.failed && len(set.rules)+len(set.probes) == 0
	}
	return all
}
