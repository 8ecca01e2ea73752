package gce

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/netrange"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/provider/backends"
)

// vastBits is the length of a range that is wider than any one network has.
const vastBits = 7

// Serving implements provider.Snapshot.
func (s *snapshot) Serving(owner model.Owner) provider.Serving {
	own := s.ownedBy(owner)
	serving := s.addressOf(own)
	serving.Members = s.vms.describeAll(own.currentMembers())
	if service := own.currentService(); service != nil {
		for _, m := range service.drainingMembers() {
			serving.Members[slices.IndexFunc(serving.Members, func(other backends.Member) bool { return other.ID == m.id() })].Draining = true
		}
	}
	serving.Probe = s.currentProbe(own)
	if service := own.currentService(); service != nil && serving.Probe != nil {
		serving.Probe.Read = service.explainedVerdicts
	}
	serving.Err = own.readErr()
	serving.Unchecked = own.currentService() == nil && own.currentPool() != nil && own.currentPool().check == ""
	allow := cmp.Or(own.firewall(s.p.marks.Stem(owner)+allowSuffix), lists.Find(own.firewalls, (*firewall).isUpstreamClientAllow))
	if allow != nil && !s.isForEveryone(allow, own) {
		serving.Sources = allow.sources
	}
	serving.Guarded = allow == nil && own.firewall(s.p.marks.Stem(owner)+denySuffix) != nil
	return serving
}

// isForEveryone reports whether an allow was written for everyone, and at most has the owner's blocks taken out.
func (s *snapshot) isForEveryone(allow *firewall, own *owned) bool {
	if allow.namesEveryone() || allow.adopted {
		return allow.namesEveryone()
	}
	// Source ranges come with a deny. Without one, a range this wide is what is left of everyone after a block that has since been lifted.
	isVast := func(source string) bool { return netrange.Parse(source).Bits() <= vastBits }
	if own.firewall(s.p.marks.Stem(allow.mark.owner())+denySuffix) == nil && slices.ContainsFunc(allow.sources, isVast) {
		return true
	}
	sources := slices.Clone(allow.sources)
	for _, f := range lists.Filter(s.foreignDenies, func(f *firewall) bool { return f.priority > allow.priority }) {
		if (len(allow.destinations) == 0 || f.reaches(allow.destinations[0])) && !f.fromEveryone() && f.appliesTo(allow.isIPv6()) {
			sources = append(sources, f.sources...)
		}
	}
	return coverEveryone(sources)
}

func (f *firewall) isUpstreamClientAllow() bool {
	return f.adopted && len(f.allowed) > 0 && !strings.HasSuffix(f.name, "-hc")
}

// addressOf returns a Serving with only the fields about the address. It gives the IP that clients have known longest.
func (s *snapshot) addressOf(own *owned) provider.Serving {
	if current := own.frontends(); len(current) > 0 {
		return provider.Serving{Addresses: []string{current[0].ip.Known}, Internal: current[0].internal()}
	}
	internal := slices.ContainsFunc(own.services, func(service *backendService) bool { return service.scheme == internalScheme })
	// The address and the rules have been deleted, so only the firewalls still have the IP. If Ballast may
	// not write firewalls, they also remain after a destroy, and prove nothing.
	f := lists.Find(own.firewalls, func(f *firewall) bool { return len(f.destinations) > 0 && !f.isProxyPart() })
	if f == nil || !model.Writes(s.p.firewalls) {
		return provider.Serving{Internal: internal}
	}
	return provider.Serving{Addresses: []string{f.destinations[0].Known}, Internal: internal}
}

// Network implements provider.Snapshot.
func (s *snapshot) Network() []string { return s.subnetRanges }

// currentProbe returns nil unless a rule leads to a pool or service with a check.
func (s *snapshot) currentProbe(own *owned) *backends.Probe {
	if pool := lists.Find(own.pools, own.serves); pool != nil {
		return pool.probe(s.currentCheck(own))
	}
	if services := own.servingServices(); len(services) > 0 {
		return services[0].probe(s.currentCheck(own))
	}
	return nil
}
