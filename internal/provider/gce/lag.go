package gce

import (
	"context"
	"maps"
	"slices"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/provider/naming"
)

// A list may lag behind a write, while a read by name does not. So an observation reads by name what this provider has
// written and the lists show unchanged, and the parts that a load balancer seems to lack.

// maxSearched bounds the load balancers whose parts one observation guesses at, so that creating many stays cheap. The
// others get no duplicates either: the cloud refuses a name that is taken, and that resource is then read by name.
const maxSearched = 10

// rereadWritten reads by name what has been written, unless the lists show that it has changed.
func (p *Provider) rereadWritten(ctx context.Context, o *observation, listed map[link]any) error {
	doubts := p.memory.currentDoubts()
	var unchanged []link
	for at, d := range doubts {
		switch {
		case slices.Contains(o.down, at.zone()):
		case sameItem(listed[at], d.outdated):
			unchanged = append(unchanged, at)
		default:
			p.memory.settle(at, d)
		}
	}
	found, err := p.readByName(ctx, o, unchanged)
	for _, at := range unchanged {
		if item, known := found[at]; err == nil && (!known || sameItem(item, listed[at])) {
			p.memory.settle(at, doubts[at])
		}
	}
	return err
}

// completeSnapshot returns a snapshot that includes the parts which the lists have left out. Each part that is found may lead to more.
func (p *Provider) completeSnapshot(ctx context.Context, o *observation, focus provider.Focus) (s *snapshot, err error) {
	asked := o.index()
	for more := true; more; {
		p := p.knowingAliases(o)
		if o.groups, err = p.readGroups(ctx, o, focus); err != nil {
			return nil, err
		}
		s = newSnapshot(p, o)
		found, err := p.readByName(ctx, o, s.unlistedParts(focus, asked))
		if err != nil {
			return nil, err
		}
		more = false
		for at, item := range found {
			if item != nil {
				p.memory.doubt(at, nil)
				more = true
			}
		}
	}
	return s, nil
}

// unlistedParts returns the links that may lead to further parts. It skips the links in asked, and adds the others to asked.
func (s *snapshot) unlistedParts(focus provider.Focus, asked map[link]any) []link {
	var unlisted []link
	ask := func(links []link) (some bool) {
		for _, at := range links {
			if _, known := asked[at]; !known && s.couldBeOurs(at) {
				asked[at], some = nil, true
				unlisted = append(unlisted, at)
			}
		}
		return some
	}
	inFocus := focus.Matcher()
	for owner, own := range s.owned {
		if inFocus(owner) {
			ask(s.referredTo(own))
		}
	}
	searched := 0
	for _, owner := range focus.Owners {
		if !owner.IsZero() && searched < maxSearched && ask(s.expectedParts(owner)) {
			searched++
		}
	}
	return unlisted
}

func (s *snapshot) couldBeOurs(at link) bool {
	_, ours := s.p.marks.IDIn(at.name)
	return ours && at.key() != model.Key{} && !slices.Contains(s.vms.down, at.zone())
}

// referredTo lists what a load balancer's parts refer to, and what uses its addresses.
func (s *snapshot) referredTo(own *owned) []link {
	var links []link
	for _, f := range own.firewalls {
		if len(f.destinations) > 0 && s.addressByIP[f.destinations[0].Known] != nil {
			links = append(links, s.addressByIP[f.destinations[0].Known].users...)
		}
	}
	for _, a := range own.addresses {
		links = append(links, a.users...)
	}
	for _, rule := range own.rules {
		links = append(links, rule.target)
	}
	if len(own.rules) > 0 && s.addressByIP[own.rules[0].ip.Known] == nil {
		links = append(links, s.standaloneAddressNames(own.rules[0])...)
	}
	for _, proxy := range own.proxies {
		links = append(links, proxy.service)
	}
	for _, pool := range own.pools {
		links = append(links, s.p.globalLink(kindLegacyCheck, pool.check))
	}
	for _, service := range own.services {
		links = append(append(links, service.check), service.backends...)
	}
	return links
}

// standaloneAddressNames guesses at the address of a rule, if its record says that the address is retained or shared.
func (s *snapshot) standaloneAddressNames(rule *forwardingRule) []link {
	if !rule.record.Retain && rule.record.Share == "" {
		return nil
	}
	side := rule.mark.owner()
	share := model.ShareOwner(side.Namespace, rule.record.Share).In(side.Family())
	owners := append(slices.Collect(maps.Keys(s.usersOf(rule.ip.Known))), share)
	return lists.Map(owners, func(owner model.Owner) link {
		at := rule.link()
		at.collection, at.name = collectionOf(kindAddress), s.p.addressName(owner, rule.global)
		return at
	})
}

// expectedParts guesses the names of the parts that nothing refers to, and that a load balancer like this one would have.
func (s *snapshot) expectedParts(owner model.Owner) []link {
	p, stem, own := s.p, s.p.marks.Stem(owner), s.owned[owner]
	address, proxyAddress := p.regionalLink(kindAddress, stem), p.globalLink(kindAddress, stem+proxySuffix)
	switch {
	case own == nil:
		return []link{address, proxyAddress, p.globalLink(kindFirewall, stem+allowSuffix)}
	case len(own.rules) == 0:
		return append(s.expectedPassthrough(own, stem), address, proxyAddress, p.globalLink(kindFirewall, stem+proxySuffix),
			p.regionalLink(kindPool, stem), p.globalLink(kindLegacyCheck, stem), p.regionalLink(kindCheck, stem))
	case own.rules[0].global && s.addressByIP[own.rules[0].ip.Known] == nil:
		return []link{proxyAddress, p.globalLink(kindFirewall, stem+proxySuffix)}
	case own.rules[0].global:
		return []link{p.globalLink(kindFirewall, stem+proxySuffix)}
	case s.addressByIP[own.rules[0].ip.Known] == nil:
		return append(s.expectedPassthrough(own, stem), address)
	}
	return s.expectedPassthrough(own, stem)
}

// expectedPassthrough guesses at a passthrough load balancer's firewalls, and at the rules for the ports that it admits.
func (s *snapshot) expectedPassthrough(own *owned, stem string) []link {
	names := []string{stem + allowSuffix}
	if len(own.checks) > 0 {
		names = append(names, stem+probeSuffix)
	} else if check := s.currentCheck(own); check != nil && check.shared {
		names = append(names, s.p.marks.Stem(model.NodesOwner())+probeSuffix)
	}
	var links []link
	if allow := own.firewall(stem + allowSuffix); allow != nil {
		restricted, forwarded := !allow.namesEveryone(), portsOf(own.rules)
		if restricted {
			names = append(names, stem+denySuffix)
		}
		if allow.priority >= denyPriority && (restricted || len(forwarded.Minus(allow.allowed)) > 0) {
			names = append(names, stem+closedSuffix)
		}
		for _, ports := range allow.allowed.Minus(forwarded).ByProtocol() {
			// A rule that was made beside the one that it replaced has the next free name.
			first := s.p.regionalLink(kindRule, passthroughRuleName(stem, ports[0]))
			links = append(links, first, s.p.regionalLink(kindRule, naming.Free(first.name, []model.Key{first.key()})))
		}
	}
	return append(links, lists.Map(names, func(name string) link { return s.p.globalLink(kindFirewall, name) })...)
}
