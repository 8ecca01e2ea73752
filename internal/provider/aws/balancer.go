package aws

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/netrange"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/provider/backends"
	"github.com/ballast/ballast/internal/ptr"
	"github.com/ballast/ballast/internal/retry"
)

// The attributes of an NLB that Ballast sets.
const (
	deletionProtection = "deletion_protection.enabled"
	crossZone          = "load_balancing.cross_zone.enabled"
)

// provisioningBound is one wait for an NLB to be set up. It is shorter than the engine's bound on a write.
const provisioningBound = 4*time.Minute + 30*time.Second

type privateLinkRules = elbtypes.EnforceSecurityGroupInboundRulesOnPrivateLinkTrafficEnum

// balancer is a Network Load Balancer.
type balancer struct {
	part
	internal bool
	// zones is in the order of their names.
	zones      []zone
	attributes attributes
	// securityGroups has, on a live NLB, those of its groups that could be read. On a wanted one it has those that Ballast attaches.
	securityGroups []*securityGroup

	// These are set on a live NLB. An NLB with no securityGroupIDs admits everyone, and can never get one.
	hostname, stateReason string
	state                 elbtypes.LoadBalancerStateEnum
	created               time.Time
	securityGroupIDs      []string
	listeners             []*listener
	// privateLink says whether its security groups' rules count for PrivateLink's clients.
	privateLink privateLinkRules

	// These are set on a wanted NLB. takesOver says that another of the owner's goes once this one serves.
	takesOver bool
	// beforeLeaving returns the wait that has to pass before a zone is removed.
	beforeLeaving func(zone string) *backends.Wait
	// healthIn reads the health of the live members in a zone.
	healthIn func(ctx context.Context, zone string) ([]model.Health, error)
}

func (s *snapshot) liveBalancer(item elbtypes.LoadBalancer) *balancer {
	arn, o := balancerARN(item), s.observed
	lb := s.p.newBalancer(item, o.tags[arn], o.interfaces)
	lb.mark, lb.attributes = cmp.Or(o.adopting[arn], lb.mark), o.attributes[arn]
	lb.securityGroups = lists.Without(lists.Map(lb.securityGroupIDs, s.securityGroupByID), []*securityGroup{nil})
	for _, listener := range o.listeners[arn] {
		if !o.gone[ptr.Value(listener.ListenerArn)] {
			lb.listeners = append(lb.listeners, s.liveListener(lb, listener))
		}
	}
	slices.SortFunc(lb.listeners, func(a, b *listener) int { return cmp.Compare(a.port, b.port) })
	return lb
}

func (p *Provider) newBalancer(item elbtypes.LoadBalancer, all tags, interfaces []ec2types.NetworkInterface) *balancer {
	return &balancer{
		part:     p.livePart(kindBalancer, ptr.Value(item.LoadBalancerName), balancerARN(item), all),
		internal: item.Scheme == elbtypes.LoadBalancerSchemeEnumInternal, zones: liveZones(item, interfaces),
		hostname: ptr.Value(item.DNSName), created: ptr.Value(item.CreatedTime), securityGroupIDs: lists.Set(item.SecurityGroups),
		state: ptr.Value(item.State).Code, stateReason: ptr.Value(ptr.Value(item.State).Reason),
		privateLink: privateLinkRules(ptr.Value(item.EnforceSecurityGroupInboundRulesOnPrivateLinkTraffic)),
	}
}

func (lb *balancer) endpoint() model.Endpoint {
	return model.Endpoint{
		Hostname: lb.hostname, Addresses: lists.NonEmpty(lists.Map(lb.zones, func(z zone) string { return z.ip })),
	}
}

// claims makes the engine announce a new address, and wait for its health, before the NLB or one of its zones goes.
func (lb *balancer) claims() []provider.Claim { return []provider.Claim{{Scope: lb.key.String()}} }

func (lb *balancer) scheme() elbtypes.LoadBalancerSchemeEnum {
	if lb.internal {
		return elbtypes.LoadBalancerSchemeEnumInternal
	}
	return elbtypes.LoadBalancerSchemeEnumInternetFacing
}

func (lb *balancer) describeState() string {
	return strings.TrimSuffix(fmt.Sprintf("the state of %s is %s: %s", lb.key.Name, lb.state, lb.stateReason), ": ")
}

// ownListeners leaves out those that somebody else has added. lb may be nil.
func (lb *balancer) ownListeners() []*listener {
	return lists.Filter(ptr.Value(lb).listeners, func(l *listener) bool { return l.mark.ours })
}

// listenerOn returns the listener of a port, or nil. lb may be nil.
func (lb *balancer) listenerOn(port int32) *listener {
	return lists.Find(ptr.Value(lb).listeners, func(l *listener) bool { return l.port == port })
}

// servingGroups returns the groups of ours that its listeners send to. lb may be nil.
func (lb *balancer) servingGroups() []*targetGroup { return groupsBehind(lb.ownListeners()) }

// admitted returns the ports of our listeners that some rule opens to the clients in question.
func (lb *balancer) admitted(admits func(rule) bool) netrange.PortSet {
	listening := portsOf(lb.ownListeners())
	if len(lb.securityGroups) == 0 || len(lb.securityGroups) < len(lb.securityGroupIDs) {
		return listening
	}
	var ruled []netrange.Ports
	for _, g := range lb.securityGroups {
		for _, r := range lists.Filter(g.rules, admits) {
			ruled = append(ruled, r.ports()...)
		}
	}
	return listening.Common(netrange.NewPortSet(ruled...))
}

func (lb *balancer) openPorts() netrange.PortSet { return lb.admitted(func(rule) bool { return true }) }

// Create implements provider.Body.
func (lb *balancer) Create() []provider.Edit {
	edit := provider.Edit{Write: provider.Call(lb.create)}
	edit.Changes.Add("scheme", "", string(lb.scheme()))
	edit.Changes.AddList("subnets", nil, lists.Map(lb.zones, zone.String))
	edit.Changes.AddList("securityGroups", nil, lists.Map(lb.securityGroups, func(g *securityGroup) string { return g.key.Name }))
	created := &balancer{
		part: lb.asCreated(), zones: lb.zones, securityGroups: lb.securityGroups, state: elbtypes.LoadBalancerStateEnumProvisioning,
		attributes: attributes{deletionProtection: "false", crossZone: "false"},
	}
	return lb.creation(edit, lb.Update(created)...)
}

func (lb *balancer) create(ctx context.Context, values *provider.Values) (provider.Output, error) {
	// A list may lack a namesake, and a create that returns one may put our tags on it.
	found, err := lb.p.listBalancers(ctx, elb.DescribeLoadBalancersInput{Names: []string{lb.key.Name}})
	if retry.UnlessAbsent(err) != nil {
		return provider.Output{}, err
	}
	if len(found) > 0 {
		return provider.Output{ID: balancerARN(found[0])}, lb.checkCreated(ctx, balancerARN(found[0]), doubtBound)
	}
	return lb.build(ctx, values)
}

func (lb *balancer) build(ctx context.Context, values *provider.Values) (provider.Output, error) {
	in := &elb.CreateLoadBalancerInput{
		Name: &lb.key.Name, Type: elbtypes.LoadBalancerTypeEnumNetwork, Scheme: lb.scheme(), IpAddressType: elbtypes.IpAddressTypeIpv4,
		SubnetMappings: mappings(lb.zones, values), SecurityGroups: groupIDs(lb.securityGroups, values), Tags: lb.allTags().forELB(),
	}
	var created elbtypes.LoadBalancer
	// A load balancer that was deleted holds on to its addresses for a while.
	err := repeatWhile(ctx, releaseBound, isInUse, func() error {
		return repeatWhile(ctx, lagBound, refusesNewGroup, func() error {
			reply, err := write(ctx, lb.p, lb.p.elb.CreateLoadBalancer, in)
			created = append(ptr.Value(reply).LoadBalancers, created)[0]
			return err
		})
	})
	switch arn := balancerARN(created); {
	case err != nil:
		return provider.Output{}, err
	case len(in.SecurityGroups) > 0 && len(lists.Common(in.SecurityGroups, created.SecurityGroups)) == 0:
		return provider.Output{}, lb.clash(arn)
	default:
		return provider.Output{ID: arn, Endpoint: model.Endpoint{Hostname: ptr.Value(created.DNSName)}}, lb.checkCreated(ctx, arn, lagBound)
	}
}

func refusesNewGroup(err error) bool { return hasCode(err, "InvalidSecurityGroup") }

// Update implements provider.Body.
func (lb *balancer) Update(live provider.Body) []provider.Edit {
	return updates(&lb.part, lb.diff, live)
}

func (lb *balancer) diff(live *balancer) []provider.Edit {
	if live.state == elbtypes.LoadBalancerStateEnumFailed {
		return []provider.Edit{{Name: "rebuild", Reason: live.describeState(), Write: provider.Call(lb.await)}}
	}
	edits := slices.Concat(lb.tagEdits(&live.part), lb.attributeEdits(live.attributes), lb.securityGroupEdits(live))
	zoneEdits := lb.zoneEdits(live.zones)
	if live.state == elbtypes.LoadBalancerStateEnumProvisioning {
		wait := provider.Edit{Name: "await", Reason: "waits for AWS to set it up, which takes a few minutes", Write: provider.Call(lb.await)}
		wait.Changes.Add("state", string(live.state), string(elbtypes.LoadBalancerStateEnumActive))
		// Listeners can be added meanwhile, unless other steps have to follow the wait.
		if !lb.takesOver && len(zoneEdits) == 0 {
			wait.Phase = provider.Background
		}
		edits = append(edits, wait)
	}
	return append(edits, zoneEdits...)
}

func (lb *balancer) attributeEdits(live attributes) []provider.Edit {
	changed, changes := lb.attributes.changesFrom(live)
	if len(changed) == 0 {
		return nil
	}
	return []provider.Edit{{Name: "attributes", Changes: changes, Write: lb.setAttributes(changed)}}
}

func (lb *balancer) setAttributes(changed attributes) provider.Call {
	list := pairs(changed, func(key, value *string) elbtypes.LoadBalancerAttribute {
		return elbtypes.LoadBalancerAttribute{Key: key, Value: value}
	})
	return lb.call(func(ctx context.Context, arn string) error {
		in := &elb.ModifyLoadBalancerAttributesInput{LoadBalancerArn: &arn, Attributes: list}
		return errorOf(write(ctx, lb.p, lb.p.elb.ModifyLoadBalancerAttributes, in))
	})
}

// securityGroupEdits attaches those of our groups that are missing. Other people's stay.
func (lb *balancer) securityGroupEdits(live *balancer) []provider.Edit {
	missing := lists.Filter(lb.securityGroups, func(g *securityGroup) bool {
		// Under the other lifecycles, a group that does not exist yet may never be made.
		expected := g.id != "" || lb.p.firewalls == v1.LifecycleSync
		return expected && !slices.ContainsFunc(live.securityGroups, func(other *securityGroup) bool { return other.key == g.key })
	})
	if len(missing) == 0 {
		return nil
	}
	edit := provider.Edit{Name: "security groups"}
	names := lists.Map(missing, func(g *securityGroup) string { return g.key.Name })
	edit.Changes.AddList("securityGroups", live.securityGroupIDs, slices.Concat(live.securityGroupIDs, names))
	edit.Write = provider.Call(func(ctx context.Context, values *provider.Values) (provider.Output, error) {
		in := &elb.SetSecurityGroupsInput{
			LoadBalancerArn: new(lb.idIn(values)), SecurityGroups: lists.Set(live.securityGroupIDs, groupIDs(missing, values)),
			EnforceSecurityGroupInboundRulesOnPrivateLinkTraffic: live.privateLink,
		}
		return provider.Output{}, errorOf(write(ctx, lb.p, lb.p.elb.SetSecurityGroups, in))
	})
	return []provider.Edit{edit}
}

// Rewrite implements provider.RecordHolder.
func (lb *balancer) Rewrite(record model.Record) []provider.Edit {
	return lb.rewrite(lb.p.mark(lb.mark.owner, record))
}

// Delete implements provider.Body. The engine has checked by now that the protection may go.
func (lb *balancer) Delete() (edits []provider.Edit) {
	if lb.attributes.isOn(deletionProtection) {
		edit := provider.Edit{
			Name: "unprotect", Removes: []string{"deletion protection"}, Write: lb.setAttributes(attributes{deletionProtection: "false"}),
		}
		edit.Changes.AddBool(deletionProtection, true, false)
		edits = append(edits, edit)
	}
	return append(edits, lb.deletion(provider.Edit{Write: lb.call(lb.p.deleteBalancer)}))
}

func (p *Provider) deleteBalancer(ctx context.Context, arn string) error {
	return errorOf(call(ctx, p, p.elb.DeleteLoadBalancer, &elb.DeleteLoadBalancerInput{LoadBalancerArn: &arn}))
}
