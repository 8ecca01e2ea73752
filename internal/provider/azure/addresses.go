package azure

import (
	"slices"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/netrange"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/ptr"
)

// Addresses implements provider.Addresser.
func (s *snapshot) Addresses() []provider.Address {
	var all []provider.Address
	users := map[string]map[model.Owner]netrange.PortSet{}
	for _, own := range s.owned {
		for _, f := range own.frontends {
			if users[f.address] == nil {
				users[f.address] = map[model.Owner]netrange.PortSet{}
			}
			users[f.address][own.owner] = own.portsOn(f.site)
		}
	}
	for _, ip := range s.publicIPs {
		if ip.address != "" && (ip.ours || users[ip.address] != nil) {
			names := []string{ip.id, groupIn(ip.id) + "/" + ip.name}
			if ip.inOurGroup() {
				names = append(names, ip.name)
			}
			all = append(all, provider.Address{IP: ip.address, Names: names, Title: ip.title, Users: users[ip.address]})
		}
	}
	for _, at := range s.sites {
		if at.address != "" && !at.title.IsZero() {
			all = append(all, provider.Address{IP: at.address, Internal: true, Title: at.title, Users: users[at.address]})
		}
	}
	return all
}

// portsOn returns the ports that the owner's rules hold on a site.
func (own *owned) portsOn(at *site) netrange.PortSet {
	set := ptr.Value(own.ruleSet(at.balancerRef))
	rules := append(slices.Clip(set.rules), ptr.Value(set.trial).rule)
	return netrange.NewPortSet(lists.Map(lists.Filter(rules, func(r rule) bool { return r.frontend == at.name }), rule.ports)...)
}

// standaloneAddresses lists the addresses that do not end with any one load balancer, and the foreign users that keep them.
func (s *snapshot) standaloneAddresses() []provider.Resource {
	var all []provider.Resource
	for _, ip := range lists.Filter(s.publicIPs, func(ip *publicIP) bool { return ip.title.Standalone() }) {
		r := ip.resource()
		r.Output = provider.Output{ID: ip.id, Endpoint: model.At(ip.address)}
		// If its creation has failed, there is nothing to retain.
		r.Title.Retained = ip.title.Retained && ip.address != ""
		all = append(all, r)
		// A vacant site may be that of a load balancer whose record was deleted by hand, which needs the IP back.
		at := s.siteAt(ip.address)
		if _, ours := s.p.names.IDIn(lastName(ip.usedBy)); ip.usedBy != "" && !ours && !s.onlyOursUse(at) || s.isVacant(at) {
			all = append(all, provider.Resource{Key: model.Key{Kind: "ipConfiguration", Name: ip.usedBy}, Needs: []model.Key{ip.key()}})
		}
	}
	for _, at := range lists.Filter(s.sites, func(at *site) bool { return at.title.Standalone() }) {
		r := (&privateIP{at: at, title: at.title, text: at.titleText}).resource()
		r.Output = provider.Output{ID: at.id(), Endpoint: model.At(at.address)}
		all = append(all, r)
	}
	return all
}

func (s *snapshot) onlyOursUse(at *site) bool { return at.isOurs() && !s.servesUpstream(at) }

func (ip *publicIP) resource() provider.Resource {
	return provider.Resource{Key: ip.key(), Body: ip, Title: ip.title, Shared: ip.title.Standalone()}
}

func (ip *privateIP) resource() provider.Resource {
	return provider.Resource{Key: ip.at.titleKey(), Body: ip, Title: ip.title, Shared: ip.title.Standalone()}
}

// holderOf returns the key of the resource that holds a site's address, if the site's users do not.
func (s *snapshot) holderOf(at *site) []model.Key {
	if at.title.Standalone() {
		return []model.Key{at.titleKey()}
	}
	if ip := s.publicIP(at.publicIPID); ip != nil && ip.ours {
		return []model.Key{ip.key()}
	}
	return nil
}

// strandedIPs lists the unused shared IPs that an owner without a frontend may have been on. Nothing says
// which once the Azure load balancer has been deleted by hand, so they all stay until the owner is applied.
func (s *snapshot) strandedIPs(own *owned) []model.Key {
	if len(own.frontends)+len(own.publicIPs) > 0 || !model.Writes(s.p.firewalls) {
		return nil
	}
	return keysOf(lists.Filter(s.publicIPs, func(ip *publicIP) bool {
		return ip.title.Share != "" && ip.usedBy == "" && ip.title.Owner.Namespace == own.owner.Namespace && ip.ipv6 == own.owner.IPv6
	}))
}
