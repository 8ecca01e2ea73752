package azure

import (
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/netrange"
	"github.com/ballast/ballast/internal/provider/naming"
	"github.com/ballast/ballast/internal/ptr"
)

// storedRecord is a probe that holds a record.
type storedRecord struct {
	name string
	mark mark
}

// recordsIn returns the cluster's records among a load balancer's probes.
func (p *Provider) recordsIn(probes []probe) []storedRecord {
	var records []storedRecord
	for _, each := range probes {
		if m := readMark(each.path); strings.HasSuffix(each.name, recordSuffix) && !m.owner.IsZero() && p.names.FitsMark(each.name, m.owner) {
			records = append(records, storedRecord{each.name, m})
		}
	}
	return records
}

// siteIndex has what says who is on the sites of one load balancer.
type siteIndex struct {
	// paths and records are by the probe's name. guests and rules are by the site's.
	paths   map[string]string
	records map[string]mark
	guests  map[string][]storedRecord
	rules   map[string][]rule
}

// addSites adds a load balancer's sites, and gives each owner its frontends there.
func (s *snapshot) addSites(on balancerRef) {
	properties := ptr.Value(s.observedBalancer(on).Properties)
	probes := lists.Map(properties.Probes, liveProbe)
	records := s.p.recordsIn(probes)
	index := siteIndex{map[string]string{}, map[string]mark{}, map[string][]storedRecord{}, map[string][]rule{}}
	for _, p := range probes {
		index.paths[p.name] = p.path
	}
	for _, r := range records {
		if r.mark.frontend == "" {
			index.records[r.name] = r.mark
		} else {
			index.guests[r.mark.frontend] = append(index.guests[r.mark.frontend], r)
		}
	}
	for _, r := range s.rules[on] {
		index.rules[r.frontend] = append(index.rules[r.frontend], r)
	}
	for _, item := range properties.FrontendIPConfigurations {
		at := s.liveSite(item, on)
		at.failed = s.failed[s.p.balancerID(on)]
		if at.internal {
			at.titleText = strings.TrimPrefix(index.paths[at.titleName()], titlePrefix)
		}
		s.sites = append(s.sites, at)
	}
	for _, at := range s.sites[len(s.sites)-len(properties.FrontendIPConfigurations):] {
		s.addUsers(at, index)
		s.entitle(at)
	}
	for _, r := range records {
		if own := s.groupFor(r.name); len(own.frontends) == 0 {
			own.stray = &strayRecord{p: s.p, balancerRef: on, name: r.name}
		}
	}
}

func (s *snapshot) liveSite(item *armnetwork.FrontendIPConfiguration, on balancerRef) *site {
	properties := ptr.Value(item.Properties)
	at := &site{
		p: s.p, name: fold(item.Name), balancerRef: on, address: canonical(properties.PrivateIPAddress),
		publicIPID: ptr.Value(ptr.Value(properties.PublicIPAddress).ID), subnetID: ptr.Value(ptr.Value(properties.Subnet).ID),
		pinned: ptr.Value(properties.PrivateIPAllocationMethod) == armnetwork.IPAllocationMethodStatic,
	}
	if ip := s.publicIP(at.publicIPID); ip != nil {
		at.address = ip.address
	}
	at.ipv6 = netrange.IsIPv6(at.address)
	return at
}

// addUsers finds the owners on a site by their records. An owner whose record is gone, or is not stored yet,
// is found by its rules. A site that shows no user at all is taken to be of the owner that it is named after.
func (s *snapshot) addUsers(at *site, index siteIndex) {
	namesake := s.groupFor(at.name)
	if m, recorded := index.records[(&frontend{site: at, seat: at.name, mark: namesake.mark}).recordName()]; recorded {
		namesake.sit(&frontend{site: at, seat: at.name, mark: m, recorded: true})
	}
	for _, r := range index.guests[at.name] {
		s.groupFor(r.name).sit(&frontend{site: at, seat: strings.TrimSuffix(r.name, recordSuffix), mark: r.mark, recorded: true})
	}
	for _, r := range index.rules[at.name] {
		s.sitUnrecorded(s.groupFor(r.name), at)
	}
	upstreams := slices.ContainsFunc(index.rules[at.name], func(r rule) bool { return isUpstreams(r.name) })
	switch holder := naming.Holder(at.titleText, model.Owner{}); {
	case len(at.users) > 0 || upstreams:
	case at.titleText == "":
		s.sitUnrecorded(namesake, at)
	case !holder.IsZero():
		s.sitUnrecorded(s.groupFor(s.p.names.Stem(holder)), at)
	}
}

func (own *owned) sit(f *frontend) {
	own.frontends = append(own.frontends, f)
	f.users = append(f.users, f)
}

// sitUnrecorded puts a known owner on a site, unless it is there.
func (s *snapshot) sitUnrecorded(own *owned, at *site) {
	if own.owner.IsZero() || own.frontendOn(at) != nil {
		return
	}
	f := &frontend{site: at, seat: at.name, mark: mark{owner: own.mark.owner, adoption: own.mark.adoption}}
	stem := s.names.Stem(own.owner)
	switch {
	case own == s.groupFor(at.name):
	case own.mark.adoption.name != "" && isUpstreams(at.name) && !slices.ContainsFunc(own.frontends, (*frontend).isAdopted):
		f.seat = stem + adoptedSuffix
	default:
		f.seat = naming.Free(nameFor(stem, at.internal), s.takenNames())
	}
	own.sit(f)
}

func (own *owned) frontendOn(at *site) *frontend {
	return lists.Find(own.frontends, func(f *frontend) bool { return f.site == at })
}

// entitle sets the title of an internal site. With no stored title that counts, it is its first user's.
func (s *snapshot) entitle(at *site) {
	if at.titleText != "" {
		at.title = s.names.ReadTitle(at.titleText, model.Owner{})
	}
	if at.internal && len(at.users) > 0 && !at.title.Standalone() && s.ownedBy(at.title.Owner).frontendOn(at) == nil {
		at.title = model.Title{Owner: s.ownerOf(at.users[0])}
	} else if len(at.users) == 0 && !at.title.Standalone() {
		at.title = model.Title{}
	}
}

func (s *snapshot) ownerOf(f *frontend) model.Owner { return s.names.Current(f.mark.owner) }

// frontends lists every owner's, in the order of the sites.
func (s *snapshot) frontends() []*frontend {
	return slices.Concat(lists.Map(s.sites, func(at *site) []*frontend { return at.users })...)
}

// isOurs reports whether one of the cluster's load balancers is on a live site, or has retained it.
func (s *site) isOurs() bool { return s != nil && (len(s.users) > 0 || !s.title.IsZero()) }

// isVacant reports whether a site has a name of ours and nobody on it, as when its last record was deleted. at may be nil.
func (s *snapshot) isVacant(at *site) bool {
	_, named := s.p.names.IDIn(ptr.Value(at).name)
	return named && !at.isOurs() && len(s.rulesOn(at)) == 0
}

// siteAt returns the site that has an address, or nil.
func (s *snapshot) siteAt(address string) *site {
	return lists.Find(s.sites, func(at *site) bool { return address != "" && at.address == address })
}

// rulesOn lists the rules of a site, foreign ones too.
func (s *snapshot) rulesOn(at *site) []rule {
	return lists.Filter(s.rules[at.balancerRef], func(r rule) bool { return r.frontend == at.name })
}

// takenNames lists the names that a new site or seat cannot have.
func (s *snapshot) takenNames() []model.Key {
	return append(keysOf(s.frontends()), lists.Map(s.sites, (*site).titleKey)...)
}
