package azure

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/ptr"
)

// scope is a place where a role can be assigned, with the actions that Ballast needs there.
type scope struct {
	name, id string
	actions  []string
}

// scopes gives each wanted action to the narrowest scope that it is needed in.
func (p *Provider) scopes(wanted []string) []scope {
	take := func(prefixes ...string) []string {
		taken := lists.Filter(wanted, func(action string) bool {
			return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(action, prefix) })
		})
		wanted = lists.Without(wanted, taken)
		return taken
	}
	var all []scope
	if subnet := p.cloud.Subnet; subnet != "" {
		id := p.virtualNetworkID() + "/subnets/" + url.PathEscape(subnet)
		all = append(all, scope{"subnet " + subnet, id, take("Microsoft.Network/virtualNetworks/subnets/")})
	}
	all = append(all,
		scope{"virtual network " + p.cloud.VirtualNetwork, p.virtualNetworkID(), take("Microsoft.Network/virtualNetworks/")},
		scope{"security group " + p.cloud.SecurityGroup, p.securityGroupID(), take("Microsoft.Network/networkSecurityGroups/")},
		scope{"subscription " + p.cloud.Subscription, p.subscriptionID(),
			take("Microsoft.Resources/subscriptions/", "Microsoft.Network/locations/", "Microsoft.Network/publicIPAddresses/read")},
	)
	return slices.Insert(all, 0, scope{"resource group " + p.cloud.ResourceGroup, p.groupID(), wanted})
}

// grant is what one of the caller's roles allows. Its patterns ignore case, and "*" stands for any text.
type grant struct{ Actions, NotActions []string }

func (g grant) allows(action string) bool {
	matches := func(pattern string) bool {
		return regexp.MustCompile(`(?i)^` + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, `.*`) + `$`).MatchString(action)
	}
	return slices.ContainsFunc(g.Actions, matches) && !slices.ContainsFunc(g.NotActions, matches)
}

// readGrants returns what the caller may do in a scope, by roles there or above it.
func (p *Provider) readGrants(ctx context.Context, id string) (grants []*grant, err error) {
	err = list(ctx, p, id+"/providers/Microsoft.Authorization/permissions", authorizationVersion, &grants)
	return grants, err
}

// Rights implements provider.Checker.
func (p *Provider) Rights(ctx context.Context, _ string, wanted []string) []provider.Rights {
	return lists.Map(p.scopes(wanted), func(in scope) provider.Rights { return p.rightsIn(ctx, in) })
}

func (p *Provider) rightsIn(ctx context.Context, in scope) provider.Rights {
	rights := provider.Rights{Where: in.name, Unneeded: lists.Common(in.actions, p.unneededActions())}
	grants, err := p.readGrants(ctx, in.id)
	if err != nil {
		rights.Doubt = err.Error()
		return rights
	}
	for _, action := range lists.Without(in.actions, rights.Unneeded) {
		if slices.ContainsFunc(grants, func(g *grant) bool { return ptr.Value(g).allows(action) }) {
			rights.Held = append(rights.Held, action)
		} else {
			rights.Missing = append(rights.Missing, action)
		}
	}
	if len(rights.Missing) > 0 {
		rights.Grant = p.grantCommands(ctx, in.id, rights.Missing)
	}
	return rights
}

// unneededActions lists what the firewall lifecycle does without.
func (p *Provider) unneededActions() []string {
	writes := []string{
		"Microsoft.Network/networkSecurityGroups/write", "Microsoft.Network/applicationSecurityGroups/joinNetworkSecurityRule/action",
	}
	return provider.UnneededForFirewalls(p.firewalls, []string{"Microsoft.Network/networkSecurityGroups/read"}, writes)
}

// roleDefinition is a custom role, as az takes it.
type roleDefinition struct {
	Name                      string
	IsCustom                  bool
	Description               string
	Actions, AssignableScopes []string
}

// grantCommands returns the az commands that make a role of some actions, and assign it to the caller in a scope.
func (p *Provider) grantCommands(ctx context.Context, id string, actions []string) []string {
	// A role's name is unique in its tenant.
	name := fmt.Sprintf("Ballast %.4x", sha256.Sum256([]byte(id+" "+strings.Join(actions, " "))))
	role := roleDefinition{name, true, "What ballast check found missing", actions, []string{p.subscriptionID()}}
	definition, _ := json.Marshal(role) // plain data cannot fail
	who, _ := p.principal(ctx)          // Identity reports the error
	assignee := []string{"--assignee-object-id", cmp.Or(who.ObjectID, "OBJECT_ID")}
	if who.user() != "" {
		assignee = append(assignee, "--assignee-principal-type", "User")
	} else if who.ObjectID != "" {
		assignee = append(assignee, "--assignee-principal-type", "ServicePrincipal")
	}
	az := func(kind string, flags ...string) string {
		return shellescape.QuoteCommand(append([]string{"az", "role", kind, "create", "--subscription", p.cloud.Subscription}, flags...))
	}
	return []string{
		az("definition", "--role-definition", string(definition)), az("assignment", append(assignee, "--role", name, "--scope", id)...),
	}
}
