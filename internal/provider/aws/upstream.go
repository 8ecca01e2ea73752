package aws

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/netrange"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/ptr"
)

// upstream is an NLB that an upstream controller built, and that this cluster has not adopted.
type upstream struct {
	origin
	snapshot *snapshot
	balancer *balancer
	item     elbtypes.LoadBalancer
}

func (s *snapshot) findUpstream() (all []upstream) {
	for _, item := range s.observed.balancers {
		lb := lists.Find(s.balancers, func(lb *balancer) bool { return lb.id == balancerARN(item) })
		if lb.isUpstreams() && !lb.mark.ours {
			all = append(all, upstream{originIn(lb.tags), s, lb, item})
		}
	}
	return all
}

// Upstream implements provider.Adopter.
func (s *snapshot) Upstream() []provider.Upstream {
	return slices.Concat(lists.Map(s.findUpstream(), upstream.describe), s.classicBalancers(), s.leftovers())
}

func (u upstream) describe() provider.Upstream {
	lb := u.balancer
	described := provider.Upstream{
		Controller: u.controller, ID: lb.key.Name, Owner: u.service, Cluster: u.cluster,
		Address: cmp.Or(lb.endpoint().Address(), lb.hostname), Aliases: u.aliases(), Internal: lb.internal, Ports: portsOf(lb.listeners),
		NotAdoptable: cmp.Or(u.whyNotListeners(), u.whyNotAdoptable()),
		NamedAfter:   u.namedAfter, Matches: u.matches, AdmitsBeyond: u.admitsBeyond,
	}
	parts := lists.Map(u.groups(), (*targetGroup).base)
	if g := u.guard(); g != nil {
		parts = append(parts, &g.part)
	}
	described.Resources = lists.Map(append([]*part{&lb.part}, parts...), (*part).reference)
	return described
}

func (r *part) reference() model.ResourceRef {
	return model.ResourceRef{Kind: r.key.Kind, Name: r.key.Name, ID: r.id}
}

func (u upstream) aliases() []string {
	all := []string{u.balancer.hostname}
	for _, z := range u.balancer.zones {
		all = append(all, z.ip, z.allocation, ptr.Value(u.snapshot.elasticIPCalled(cmp.Or(z.allocation, "none"))).tags["Name"])
	}
	return lists.NonEmpty(all)
}

func (u upstream) groups() []*targetGroup { return u.snapshot.groupsOn(u.balancer) }

// groupsOn lists the target groups that an NLB's listeners send to, whoever owns them.
func (s *snapshot) groupsOn(lb *balancer) []*targetGroup {
	return lists.Filter(s.targetGroups, func(g *targetGroup) bool { return slices.Contains(g.balancerARNs, lb.id) })
}

// guard returns the security group that was made for this NLB alone, or nil.
func (u upstream) guard() *securityGroup {
	return lists.Find(u.balancer.securityGroups, func(g *securityGroup) bool {
		return u.madeGuard(g) || g.hasOurName() && g != u.snapshot.sharedGroup
	})
}

// hashedName is how the AWS Load Balancer Controller names a resource of the Service.
func (o origin) hashedName(hashed ...string) string {
	return fmt.Sprintf("%s%.5x", o.namePrefix(), sha256.Sum256([]byte(strings.Join(hashed, ""))))
}

func (u upstream) namedAfter(uid string) bool {
	return u.balancer.key.Name == u.hashedName(u.cluster, uid, string(u.balancer.scheme())) ||
		ptr.Value(u.guard()).key.Name == u.hashedName(u.cluster, u.service.Name, u.service.Namespace, uid)
}

// matches knows two more signs. A LoadBalancer may name several addresses. And where no name holds
// the UID, the AWS Load Balancer Controller itself goes by the Service's name.
func (u upstream) matches(intent model.Intent) bool {
	if intent.Owner.Kind == v1.KindLoadBalancer {
		return len(lists.Common(references(intent.Spec), u.aliases())) > 0 && intent.Spec.AllPorts().Overlaps(portsOf(u.balancer.listeners)...)
	}
	hasUID := u.controller == cloudProvider || strings.HasPrefix(u.balancer.key.Name, u.namePrefix()) || u.guard() != nil
	return intent.Owner == u.service && intent.Origin.Address == "" && !hasUID
}

func (u upstream) whyNotListeners() string {
	if err := u.snapshot.observed.failed[u.balancer.id]; err != nil {
		return "its listeners cannot be read: " + err.Error()
	}
	for _, item := range u.snapshot.observed.listeners[u.balancer.id] {
		switch port := ptr.Value(item.Port); {
		case !slices.Contains([]string{tcp, udp, tcpUDP}, string(item.Protocol)):
			return fmt.Sprintf("it has a %s listener on port %d", item.Protocol, port)
		case slices.ContainsFunc(item.DefaultActions, isWeighted):
			return fmt.Sprintf("its listener on port %d has weighted target groups", port)
		}
	}
	return ""
}

func isWeighted(action elbtypes.Action) bool {
	return len(ptr.Value(action.ForwardConfig).TargetGroups) > 1
}

func (u upstream) whyNotAdoptable() string {
	lb, guard := u.balancer, u.guard()
	for _, item := range u.snapshot.observed.targetGroups {
		if slices.Contains(item.LoadBalancerArns, lb.id) && item.TargetType != elbtypes.TargetTypeEnumInstance {
			return fmt.Sprintf("it has %s targets, and not instances", item.TargetType)
		}
	}
	// The source ranges that Ballast would add have to take the place of whatever restricts the clients now.
	namesPeers := func(r rule) bool { return r.cidr == "" && len(r.ports()) > 0 }
	switch {
	case lb.mark.id != "":
		return "Ballast has adopted it under another cluster name"
	case strings.HasPrefix(string(u.item.IpAddressType), string(elbtypes.IpAddressTypeDualstack)):
		return "it is dual stack"
	case len(lb.securityGroups) < len(lb.securityGroupIDs):
		return "its security groups cannot be read"
	case len(lb.securityGroups) > 0 && guard == nil:
		return "its security groups are your own, and one of Ballast's beside them would admit more clients"
	case slices.ContainsFunc(ptr.Value(guard).rules, namesPeers):
		return "its security group admits clients by a prefix list or a security group"
	}
	return ""
}

func (u upstream) admitsBeyond(ranges []string) bool {
	listening := portsOf(u.balancer.listeners)
	var rules []rule
	for _, g := range u.balancer.securityGroups {
		rules = append(rules, lists.Filter(g.rules, func(r rule) bool { return r.isRange() && r.ports().Overlaps(listening...) })...)
	}
	for _, set := range u.snapshot.rulesNaming(u.balancer) {
		rules = append(rules, set.clients...)
	}
	return slices.ContainsFunc(rules, func(r rule) bool { return !netrange.AllWithin([]string{r.cidr}, ranges) })
}

// Adopt implements provider.Adopter. It reads the parts of the NLBs to adopt, which Observe leaves out.
func (s *snapshot) Adopt(ctx context.Context, upstreams map[model.Owner]provider.Upstream) provider.Snapshot {
	o, found := s.observed.clone(), s.findUpstream()
	var adopting []upstream
	for owner, wanted := range upstreams {
		for _, u := range lists.Filter(found, func(u upstream) bool { return u.balancer.key.Name == wanted.ID }) {
			m := s.p.mark(s.names.Stored(owner), model.Record{Manager: u.controller})
			o.adopting[u.balancer.id], o.inFocus[m.id] = m, true
			adopting = append(adopting, u)
		}
	}
	_ = forEach(ctx, adopting, func(ctx context.Context, u upstream) error { // the errors are kept by owner
		of := parents{balancers: []string{u.balancer.id}, groups: lists.Map(u.groups(), func(g *targetGroup) string { return g.id })}
		if err := s.p.readParts(ctx, o, of); err != nil {
			o.store(func() {
				o.failed[o.adopting[u.balancer.id].id] = fmt.Errorf("reading the parts of %s: %w", u.balancer.key, err)
			})
		}
		return nil
	})
	return newSnapshot(s.p, o, s.names)
}

// clone returns a copy to which more reads can be added.
func (o *observation) clone() *observation {
	c := *o
	c.inFocus, c.targetGroups, c.adopting = maps.Clone(o.inFocus), slices.Clone(o.targetGroups), map[string]mark{}
	c.tags, c.attributes, c.listeners = maps.Clone(o.tags), maps.Clone(o.attributes), maps.Clone(o.listeners)
	c.targets, c.gone, c.failed = maps.Clone(o.targets), maps.Clone(o.gone), maps.Clone(o.failed)
	maps.Copy(c.adopting, o.adopting)
	return &c
}

// readUpstreamListeners reads the listeners of the upstream NLBs that an owner in focus, which has no NLB yet, could mean.
func (p *Provider) readUpstreamListeners(ctx context.Context, o *observation, focus provider.Focus) {
	built := map[string]bool{}
	for _, item := range o.balancers {
		built[p.markIn(o.tags[balancerARN(item)]).id] = true
	}
	seeking := lists.Filter(focus.Owners, func(owner model.Owner) bool { return !built[o.names.ID(owner)] })
	arns := lists.Filter(lists.Map(o.balancers, balancerARN), func(arn string) bool {
		built := originIn(o.tags[arn])
		couldMean := func(owner model.Owner) bool { return owner == built.service || owner.Kind == v1.KindLoadBalancer }
		return built.controller != "" && o.tags[arn][tagMark] == "" && (focus.All || slices.ContainsFunc(seeking, couldMean))
	})
	_ = forEach(ctx, arns, func(ctx context.Context, arn string) error { // a failure affects only that NLB
		if err := child(o, o.listeners, arn, p.listListeners)(ctx); err != nil {
			o.store(func() { o.failed[arn] = err })
		}
		return nil
	})
}

// WayBack implements provider.Returner. Both controllers find their NLB as they left it, so a release has nothing to rename.
func (s *snapshot) WayBack(owner model.Owner) provider.WayBack {
	lb := s.ownedBy(owner).current()
	if !lb.isUpstreams() {
		return provider.WayBack{}
	}
	unknown := lists.Filter(lb.ownListeners(), func(l *listener) bool {
		return l.group != nil && !strings.HasPrefix(l.group.key.Name, upstreamPrefix)
	})
	if len(unknown) == 0 {
		return provider.WayBack{}
	}
	controller := originIn(lb.tags).controller
	return provider.WayBack{Controller: controller, Caveat: fmt.Sprintf(
		"%s does not know Ballast's target groups for %s; it replaces them, and those ports do not answer until its own are healthy",
		controller, netrange.ListPorts(portsOf(unknown)))}
}
