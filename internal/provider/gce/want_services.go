package gce

import (
	"fmt"
	"slices"
	"strings"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/netrange"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/provider/backends"
	"github.com/ballast/ballast/internal/ptr"
)

// proxySuffix is in the name of each of a TCP proxy's resources, which are global.
const proxySuffix = "-px"

const (
	noAffinity     = "NONE"
	clientAffinity = "CLIENT_IP"
)

func (b *builder) affinity() string {
	if b.Spec.SessionAffinity == v1.AffinityClientIP {
		return clientAffinity
	}
	return noAffinity
}

// serviceName returns a passthrough service's name. It includes the scheme and the protocol, since those cannot change in place.
func (b *builder) serviceName(protocol string) string {
	if adopted := b.adoptedService(protocol); adopted != nil {
		return adopted.name
	}
	if b.HandsBack {
		return b.live.origin.Name
	}
	if b.frontend.internal() {
		return b.stem + "-internal-" + strings.ToLower(protocol)
	}
	return b.stem + "-" + strings.ToLower(protocol)
}

func (b *builder) proxyName(port int) string {
	return fmt.Sprintf("%s%s-%d", b.stem, proxySuffix, port)
}

// wantPassthrough gives each protocol a backend service.
func (b *builder) wantPassthrough(parts *desiredParts) {
	for _, ports := range b.Spec.AllPorts().ByProtocol() {
		service := b.wantService(parts, b.serviceName(ports[0].Protocol), ports[0].Protocol)
		for _, rule := range parts.rules {
			if rule.protocol() == ports[0].Protocol {
				rule.target = service.link()
			}
		}
		b.prepareMoves(parts, service)
	}
}

// wantProxies gives each port a proxy and a backend service, since a backend service has only one target port.
func (b *builder) wantProxies(parts *desiredParts) {
	header := noHeader
	if ptr.Value(b.Spec.GCE.ProxyProtocol) {
		header = proxyHeader
	}
	for _, port := range b.Spec.Ports {
		name, header := b.proxyName(int(port.Port)), header
		if adopted := b.adoptedProxy(port); adopted != nil {
			name = adopted.name
			if b.Spec.GCE.ProxyProtocol == nil {
				header = adopted.header
			}
		}
		service := b.wantService(parts, name, "TCP")
		service.portName = portName(port.TargetPort)
		proxy := &tcpProxy{object: b.wanted(kindProxy, service.name), service: service.link(), header: header}
		parts.proxies = append(parts.proxies, proxy)
		differs := func(live *tcpProxy) bool { return live.name == proxy.name && live.header != header }
		if slices.ContainsFunc(b.live.proxies, differs) && !port.Stopped {
			b.gaps = append(b.gaps, provider.Gap{
				Ports: []netrange.Ports{model.RangeOf(port)}, Why: "the members have to change over to or from the PROXY protocol at the same moment",
			})
		}
		for _, rule := range parts.rules {
			if rule.ports.Overlaps(model.RangeOf(port)) {
				rule.target = proxy.link()
			}
		}
	}
	for _, g := range b.attached {
		for _, port := range b.Spec.Ports {
			g.ports = append(g.ports, lists.Without([]int32{port.TargetPort}, g.ports)...)
		}
	}
}

func (b *builder) wantService(parts *desiredParts, name, protocol string) *backendService {
	service := &backendService{
		object: b.wanted(kindService, name), scheme: externalScheme, protocol: protocol, groups: b.attached,
		serviceSettings: serviceSettings{
			affinity: b.affinity(), check: parts.check.link(), backends: lists.Map(b.attached, (*group).link), drain: b.drainTime(),
		},
	}
	if b.frontend.internal() {
		service.scheme = internalScheme
	}
	if b.proxied() {
		service.byUtilization = lists.Filter(service.backends, b.snapshot.isBalancedByUtilization)
	}
	parts.services = append(parts.services, service)
	return service
}

// isBalancedByUtilization reports whether any backend service has a group in that balancing mode.
func (s *snapshot) isBalancedByUtilization(group link) bool {
	return slices.ContainsFunc(ptr.Value(s.groupByLink[group]).users, func(user *backendService) bool {
		return slices.Contains(user.byUtilization, group)
	})
}

// planChangeovers decides how each live backend service moves to the wanted groups and members.
func (b *builder) planChangeovers(parts *desiredParts) {
	if b.pool == nil {
		return
	}
	b.addPoolWait(parts)
	for _, service := range parts.services {
		if live := b.live.service(service.name); live != nil {
			b.keepUnseenGroups(service, live)
			b.planChangeover(service, live, b.serviceProbe(parts))
		}
	}
}

// planChangeover keeps an old group attached until enough of the new members are healthy, and until it has been
// emptied if it can be. An old group that cannot stay beside the new groups is swapped out in one write.
func (b *builder) planChangeover(service, live *backendService, probe *backends.Probe) {
	old := lists.Filter(live.groups, func(g *group) bool { return !slices.Contains(service.backends, g.link()) })
	swapped := lists.Filter(lists.Without(old, b.emptying), func(g *group) bool { return b.overlaps(g) || g.kind != b.pool.kind })
	beside := lists.Without(old, swapped)
	service.detachFirst = b.pool.kind == kindInstanceGroup &&
		slices.ContainsFunc(swapped, func(g *group) bool { return g.kind == kindInstanceGroup })
	if service.detachFirst {
		b.gaps = append(b.gaps, provider.Gap{Ports: b.live.openPorts(b.stem).Ranges(), Why: oneGroupEach})
	}
	service.interim = append(lists.Map(beside, (*group).link), service.backends...)
	service.detachWait = b.lineup.Wait(b.handover(probe, lists.Without(membersOf(beside), b.pool.members)))
	for _, g := range beside {
		if slices.Contains(b.emptying, g) {
			service.detachEmpty = append(service.detachEmpty, g.link())
			b.noteDeparture(g, service.detachWait)
		} else if _, waiting := splitByWait(service.detachWait, g.members); len(waiting) > 0 {
			service.detachLater = append(service.detachLater, g.link())
		}
	}
	b.warnOfDetached(lists.Without(old, b.emptying))
	if len(swapped) > 0 {
		swap := b.handover(b.snapshot.currentProbe(b.live), lists.Without(membersOf(swapped), b.pool.members))
		swap.Staying = b.vms.describeAll(lists.Common(b.pool.members, live.members()))
		swap.Switch = true
		service.swapWait = b.lineup.Wait(swap)
	}
}

// overlaps reports whether an old group has some of the wanted members.
func (b *builder) overlaps(old *group) bool {
	return len(lists.Common(old.members, b.pool.members)) > 0
}

// serviceResources returns the groups, backend services and proxies. Members join once the
// firewalls cover them, and a service changes once all that it needs is ready.
func (b *builder) serviceResources(parts *desiredParts, check, firewalls []model.Key) []provider.Resource {
	var resources []provider.Resource
	for _, g := range b.attached {
		r := g.resource(g)
		live := b.snapshot.groupByLink[g.link()]
		if live != nil && (parts.narrowsTargets() || !b.firewallsCover(lists.Without(g.members, live.members))) {
			r.Needs = firewalls
		}
		resources = append(resources, r)
	}
	resources = append(resources, b.emptiedResources(parts)...)
	for _, service := range parts.services {
		needs := slices.Concat(check, keysOf(b.attached))
		// A new service need not wait for the firewalls. It gets no traffic until its rule exists, and the rule waits for them.
		if b.live.service(service.name) != nil {
			needs = append(needs, firewalls...)
		}
		r := service.resource(service, needs...)
		r.Temporary = parts.bridge != nil && parts.bridge.target == service.link()
		resources = append(resources, r)
	}
	for _, proxy := range parts.proxies {
		resources = append(resources, proxy.resource(proxy, proxy.service.key()))
	}
	return resources
}

// narrowsTargets reports whether a firewall is to stop covering members that are leaving.
func (parts *desiredParts) narrowsTargets() bool {
	return slices.ContainsFunc([]*firewall{parts.allow, parts.probe}, func(f *firewall) bool {
		return f != nil && (f.interim.tags || len(f.interim.vms) > 0)
	})
}

// firewallsCover reports whether the live firewalls cover the joining members. If so, a
// shared group need not wait for this load balancer's firewalls.
func (b *builder) firewallsCover(joining []member) bool {
	if len(joining) == 0 {
		return true
	}
	unguarded := b.proxied() && b.live.firewall(b.stem+proxySuffix) == nil
	return !unguarded && b.snapshot.admitsAll(b.live, joining) && (!b.sharesCheck || b.snapshot.admitsAll(b.snapshot.nodes, joining))
}
