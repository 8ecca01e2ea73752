package aws

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/netrange"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/ptr"
	"github.com/ballast/ballast/internal/retry"
)

const rulesField = "inbound"

// securityGroup is an NLB's own group, which holds its source ranges, or the group that all of the cluster's NLBs share.
// A new group lets everything out, and Ballast leaves that so.
type securityGroup struct {
	part
	rules []rule

	// The rest is set on a wanted group. listening has the ports that its NLB has listeners for now, and willListen those that it is to have.
	description           string
	listening, willListen netrange.PortSet
	// required is set if its NLB cannot be built without it.
	required bool
}

func (p *Provider) liveSecurityGroup(item ec2types.SecurityGroup) *securityGroup {
	return &securityGroup{
		part:  p.livePart(kindSecurityGroup, ptr.Value(item.GroupName), ptr.Value(item.GroupId), ec2Tags(item.Tags)),
		rules: liveRules(item.IpPermissions),
	}
}

func (g *securityGroup) hasOurName() bool {
	_, ours := g.p.names.IDIn(g.key.Name)
	return ours
}

// groupIDs leaves out a group that was left to its owner, and does not exist.
func groupIDs(groups []*securityGroup, values *provider.Values) []string {
	return lists.NonEmpty(lists.Map(groups, func(g *securityGroup) string { return g.idIn(values) }))
}

// Create implements provider.Body.
func (g *securityGroup) Create() []provider.Edit {
	create := provider.Edit{Write: provider.Call(func(ctx context.Context, _ *provider.Values) (provider.Output, error) {
		reply, err := call(ctx, g.p, g.p.ec2.CreateSecurityGroup, &ec2.CreateSecurityGroupInput{
			GroupName: &g.key.Name, Description: &g.description, VpcId: &g.p.cloud.VPC,
			TagSpecifications: g.allTags().atCreation(ec2types.ResourceTypeSecurityGroup),
		})
		return provider.Output{ID: ptr.Value(ptr.Value(reply).GroupId)}, err
	})}
	edits := g.creation(create, g.Update(&securityGroup{part: g.asCreated()})...)
	return byHand(edits, g.required, g.creationCommands()...)
}

// Update implements provider.Body.
func (g *securityGroup) Update(live provider.Body) []provider.Edit {
	return updates(&g.part, g.diff, live)
}

func (g *securityGroup) diff(live *securityGroup) []provider.Edit {
	missing, surplus := lists.Without(g.rules, live.rules), lists.Without(lists.Filter(live.rules, rule.isRange), g.rules)
	var edits []provider.Edit
	if live.mark.ours {
		edits = g.tagEdits(&live.part)
	}
	edits = append(edits, g.ruleEdits(missing, surplus, len(live.rules))...)
	commands := slices.Concat(g.p.ruleCommand("authorize", live.id, missing), g.p.ruleCommand("revoke", live.id, surplus))
	return byHand(edits, slices.ContainsFunc(surplus, g.admitsTooMany), commands...)
}

// admitsTooMany reports whether a live rule would let undeclared clients reach one of the wanted listeners.
func (g *securityGroup) admitsTooMany(r rule) bool {
	return len(r.ports().Common(g.willListen).Minus(portsOpenTo(g.rules, r.cidr))) > 0
}

// take removes the matching rules from a list, and returns them.
func take(rules *[]rule, match func(rule) bool) []rule {
	taken := lists.Filter(*rules, match)
	*rules = lists.Without(*rules, taken)
	return taken
}

// ruleEdits adds rules before it removes any, so that a client which stays admitted is never shut out.
func (g *securityGroup) ruleEdits(missing, surplus []rule, liveCount int) []provider.Edit {
	var inTheWay []rule
	if liveCount+len(missing) > maxRules {
		inTheWay = take(&surplus, g.servesNobodyWanted)
	}
	// The rules of a port that is being stopped have to wait until its listener has gone.
	closing := g.listening.Minus(g.willListen)
	dormant := take(&missing, func(r rule) bool { return r.ports().Overlaps(closing...) })
	// A rule that serves nobody now must not outlast the making of a listener behind it.
	stale := take(&surplus, func(r rule) bool { return !r.ports().Overlaps(g.listening...) && g.admitsTooMany(r) })
	// A narrower range takes effect at once. The rule of a port that goes stays for as long as its listener.
	narrowed := take(&surplus, g.admitsTooMany)
	return slices.Concat(
		g.revocation("make room", provider.Normal, inTheWay), g.authorization("admit", provider.Normal, missing),
		g.revocation("clear", provider.Normal, stale), g.revocation("restrict", provider.Prompt, narrowed),
		g.authorization("admit once stopped", provider.Last, dormant), g.revocation("revoke", provider.Last, surplus),
	)
}

// servesNobodyWanted reports whether a live rule can go first without shutting out a declared client.
func (g *securityGroup) servesNobodyWanted(live rule) bool {
	return !slices.ContainsFunc(g.rules, func(r rule) bool {
		return r.ports().Overlaps(live.ports()...) && netrange.AnyOverlap([]string{r.cidr}, []string{live.cidr})
	})
}

func (g *securityGroup) authorization(name string, phase provider.Phase, rules []rule) []provider.Edit {
	if len(rules) == 0 {
		return nil
	}
	edit := provider.Edit{Name: name, Phase: phase}
	edit.Changes.AddList(rulesField, nil, lists.Map(rules, rule.String))
	edit.Write = g.call(func(ctx context.Context, id string) error { return g.p.authorize(ctx, id, rules...) })
	return []provider.Edit{edit}
}

// revocation returns an edit that is late unless its phase is Normal.
func (g *securityGroup) revocation(name string, phase provider.Phase, rules []rule) []provider.Edit {
	if len(rules) == 0 {
		return nil
	}
	edit := provider.Edit{Name: name, Phase: phase}
	if phase != provider.Normal {
		edit.Removes = lists.Map(rules, rule.String)
	}
	edit.Changes.AddList(rulesField, lists.Map(rules, rule.String), nil)
	edit.Write = g.call(func(ctx context.Context, id string) error { return g.p.revoke(ctx, id, rules...) })
	return []provider.Edit{edit}
}

// Rewrite implements provider.RecordHolder.
func (g *securityGroup) Rewrite(record model.Record) []provider.Edit {
	return byHand(g.rewriteBrief(record), false)
}

// Delete implements provider.Body.
func (g *securityGroup) Delete() []provider.Edit {
	edit := g.deletion(provider.Edit{Write: g.call(g.remove)})
	return byHand(append(g.markBeforeLeaving(), edit), false, g.p.command("delete-security-group", "--group-id", g.id))
}

// remove waits for the network interfaces that outlast a deleted NLB.
func (g *securityGroup) remove(ctx context.Context, id string) error {
	remove := func() error {
		return errorOf(call(ctx, g.p, g.p.ec2.DeleteSecurityGroup, &ec2.DeleteSecurityGroupInput{GroupId: &id}))
	}
	refused := remove()
	if !hasCode(refused, codeDependency) {
		return refused
	}
	if err := g.checkUnreferenced(ctx); err != nil {
		return err
	}
	if err := g.awaitInterfaces(ctx); err != nil {
		return err
	}
	// What is still in the way is not listed yet. The class InUse would count as success for the shared group.
	if err := repeatWhile(ctx, lagBound, isInUse, remove); !isInUse(err) {
		return err
	}
	return retry.Classify(retry.Conflict, refused)
}

// checkUnreferenced names somebody else's rule that refers to the group.
func (g *securityGroup) checkUnreferenced(ctx context.Context) error {
	items, err := g.p.listSecurityGroups(ctx)
	for _, item := range items {
		refers := func(r rule) bool { return r.group == g.id && r.description != memberRuleDescription }
		rules := liveRules(slices.Concat(item.IpPermissions, item.IpPermissionsEgress))
		if id := ptr.Value(item.GroupId); id != g.id && slices.ContainsFunc(rules, refers) {
			return fmt.Errorf("a rule of %s (%s), which is not ours, refers to %s; remove that rule, and run again",
				id, ptr.Value(item.GroupName), g.id)
		}
	}
	return err
}

func (g *securityGroup) awaitInterfaces(ctx context.Context) error {
	started, checked := time.Now(), false
	return poll(ctx, releaseBound, func() error {
		interfaces, err := g.p.listInterfaces(ctx, filter("group-id", g.id))
		if len(interfaces) == 0 {
			return err
		}
		for _, nic := range interfaces {
			if !strings.HasPrefix(ptr.Value(nic.Description), interfacePrefix) {
				return fmt.Errorf("the network interface %s, which is not ours, has the group", ptr.Value(nic.NetworkInterfaceId))
			}
		}
		// By now, a load balancer that is listed is not one that has just been deleted.
		if !checked && time.Since(started) > lagBound {
			checked = true
			err = g.p.checkDetached(ctx, g.id)
		}
		return cmp.Or[error](err, pendingError("the network interfaces of a deleted load balancer still have the group"))
	})
}

// checkDetached returns an error of the class InUse if a load balancer has a security group.
func (p *Provider) checkDetached(ctx context.Context, groupID string) error {
	items, err := p.listBalancers(ctx, elb.DescribeLoadBalancersInput{})
	for _, item := range items {
		if slices.Contains(item.SecurityGroups, groupID) {
			return retry.Errorf(retry.InUse, "the load balancer %s has the security group %s", ptr.Value(item.LoadBalancerName), groupID)
		}
	}
	return err
}
