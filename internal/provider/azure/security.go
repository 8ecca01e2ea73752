package azure

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/netrange"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/ptr"
	"github.com/ballast/ballast/internal/retry"
)

// securityRules is all of one owner's rules in the security group. They change in one write.
type securityRules struct {
	p     *Provider
	stem  string
	mark  mark
	rules []securityRule
	// interim is the rules that a wanted set has until ports, members and address have changed. They admit old and new traffic.
	interim []securityRule
	// failed is set on a live set if the last write of the security group failed.
	failed bool
	// namesMembers is set on a wanted set without floating IP, whose destinations are the members' addresses.
	namesMembers bool
}

// securityRule has its lists sorted, and its name and protocol in lower case.
type securityRule struct {
	name     string
	priority int32
	deny     bool
	protocol string
	// ports holds ports, ranges or "*". sources holds ranges, or one service tag or "*".
	ports, sources []string
	destinations   []provider.Value
	// foreignSettings describes the settings that Ballast never writes: source ports, and the outbound direction.
	foreignSettings string
}

const anything = "*"

// liveSecurityRule reads a rule. It replaces application security groups by their members' addresses.
func (o *observation) liveSecurityRule(item *armnetwork.SecurityRule) securityRule {
	properties := ptr.Value(item.Properties)
	either := func(one *string, many []*string) []string {
		return lists.NonEmpty(lists.Set(lists.Map(append(many, one), ptr.Value)))
	}
	r := securityRule{
		name: fold(item.Name), priority: ptr.Value(properties.Priority), protocol: strings.ToLower(string(ptr.Value(properties.Protocol))),
		deny:    strings.EqualFold(string(ptr.Value(properties.Access)), "Deny"),
		ports:   either(properties.DestinationPortRange, properties.DestinationPortRanges),
		sources: either(properties.SourceAddressPrefix, properties.SourceAddressPrefixes),
	}
	r.sources = append(r.sources, netrange.Aggregate(o.addressesIn(properties.SourceApplicationSecurityGroups))...)
	destinations := either(properties.DestinationAddressPrefix, properties.DestinationAddressPrefixes)
	for _, destination := range append(destinations, netrange.Aggregate(o.addressesIn(properties.DestinationApplicationSecurityGroups))...) {
		r.destinations = append(r.destinations, provider.Value{Known: destination})
	}
	if sourcePorts := either(properties.SourcePortRange, properties.SourcePortRanges); !slices.Equal(sourcePorts, []string{anything}) {
		r.foreignSettings = " from the ports " + strings.Join(sourcePorts, " ")
	}
	if !strings.EqualFold(string(ptr.Value(properties.Direction)), "Inbound") {
		r.foreignSettings += outbound
	}
	return r
}

const outbound = " outbound"

func (r securityRule) isOutbound() bool { return strings.HasSuffix(r.foreignSettings, outbound) }

// hasPort reports whether the rule applies to a destination port.
func (r securityRule) hasPort(protocol string, port int32) bool {
	if r.protocol != anything && r.protocol != protocol {
		return false
	}
	return slices.ContainsFunc(r.ports, func(text string) bool {
		ports, err := netrange.ParsePorts(protocol, text)
		return text == anything || err == nil && ports.Has(protocol, int(port))
	})
}

func (r securityRule) targets() []string {
	return lists.Set(lists.Map(r.destinations, provider.Value.String))
}

func (r securityRule) admitsClients() bool {
	return !r.deny && !slices.Equal(r.sources, []string{probeTag})
}

func (r securityRule) admitsClientsTo(target rule) bool {
	return r.admitsClients() && r.protocol == target.protocol && slices.Contains(r.ports, strconv.Itoa(int(target.backendPort)))
}

func (r securityRule) String() string {
	verb := "allow"
	if r.deny {
		verb = "deny"
	}
	return fmt.Sprintf("%s %s:%s from %s to %s%s, priority %d", verb, r.protocol, strings.Join(r.ports, ","),
		strings.Join(r.sources, " "), strings.Join(r.targets(), " "), r.foreignSettings, r.priority)
}

func (s *securityRules) key() model.Key { return model.Key{Kind: kindSecurity, Name: s.stem} }

// OfMembers implements provider.MemberHolder.
func (s *securityRules) OfMembers(string) bool { return s.namesMembers }

// Create implements provider.Body.
func (s *securityRules) Create() []provider.Edit {
	return s.editsFrom(&securityRules{})
}

// Update implements provider.Body.
func (s *securityRules) Update(body provider.Body) []provider.Edit {
	return s.editsFrom(body.(*securityRules))
}

func (s *securityRules) editsFrom(live *securityRules) []provider.Edit {
	var edits []provider.Edit
	if c := append(s.changes(live.rules, s.interim), repairOf(live.failed)...); len(c) > 0 {
		edits = append(edits, provider.Edit{Changes: c, Write: s.put(s.interim), Manual: s.manual(live.rules, s.rules)})
	}
	if c := s.changes(s.interim, s.rules); len(c) > 0 && len(s.rules) > 0 {
		edits = append(edits, provider.Edit{
			Name: "narrow", Reason: "narrows the rules to what is declared, once traffic no longer needs the old rules",
			Changes: c, Removes: []string{"old rules"}, Write: s.put(s.rules), Manual: s.manual(live.rules, s.rules),
		})
	}
	return edits
}

// Delete implements provider.Body.
func (s *securityRules) Delete() []provider.Edit {
	return []provider.Edit{{Write: s.put(nil), Manual: s.manual(s.rules, nil)}}
}

func (s *securityRules) changes(from, to []securityRule) model.Changes {
	texts := func(rules []securityRule) map[string]string {
		m := map[string]string{}
		for _, r := range rules {
			m[r.name] = r.String()
		}
		return m
	}
	var c model.Changes
	old, next := texts(from), texts(to)
	for _, name := range lists.Set(ruleNames(from), ruleNames(to)) {
		c.Add(strings.TrimPrefix(name, s.stem+"-"), old[name], next[name])
	}
	return c
}

func ruleNames(rules []securityRule) []string {
	return lists.Map(rules, func(r securityRule) string { return r.name })
}

func (s *securityRules) put(rules []securityRule) provider.Patch {
	return provider.Patch{Part: func(values *provider.Values) provider.Part {
		return part{in: document{p: s.p, id: s.p.securityGroupID()}, removal: len(rules) == 0, apply: func(group object) error {
			wanted := ruleNames(rules)
			group.drop(securityList, func(name string) bool { return strings.HasPrefix(name, s.stem+"-") && !slices.Contains(wanted, name) })
			placed, err := s.fitInto(group, rules)
			for _, r := range placed {
				group.put(securityList, r.name, s.properties(r, values))
			}
			return err
		}}
	}}
}

// fitInto returns the rules at their planned priorities. Where another of the cluster's rules has taken one since the plan
// was made, they move down and keep their order. It fails if that would take a rule past a foreign one, which needs a new plan.
func (s *securityRules) fitInto(group object, rules []securityRule) ([]securityRule, error) {
	holders := map[string]string{}
	for _, other := range group.items(securityList) {
		name := strings.ToLower(other.text("name"))
		if !strings.HasPrefix(name, s.stem+"-") && strings.EqualFold(other.properties().text("direction"), "Inbound") {
			holders[fmt.Sprint(other.properties()["priority"])] = name
		}
	}
	placed, bound := slices.Clone(rules), int32(lastPriority+1)
	for _, planned := range slices.SortedFunc(slices.Values(rules), highestFirst) {
		r := ruleNamed(placed, planned.name)
		for r.priority = min(r.priority, bound-1); ; r.priority-- {
			holder := holders[strconv.Itoa(int(r.priority))]
			if _, ours := s.p.names.IDIn(holder); holder != "" && !ours || r.priority < firstPriority {
				return nil, retry.Errorf(retry.Conflict, "another rule has taken the priority %d", planned.priority)
			}
			if holder == "" {
				break
			}
		}
		bound = r.priority
	}
	return placed, nil
}

func highestFirst(a, b securityRule) int { return cmp.Compare(b.priority, a.priority) }

func (s *securityRules) properties(r securityRule, values *provider.Values) object {
	properties := object{"priority": r.priority, "direction": "Inbound", "access": "Allow", "protocol": titled(r.protocol)}
	if r.deny {
		properties["access"] = "Deny"
	}
	if text := s.mark.identity().String(); len(text) <= maxDescription {
		properties["description"] = text
	}
	// Azure takes either the singular or the plural field, and a service tag only in the singular.
	set := func(one, many string, items []string) {
		properties[one] = nil
		properties[many] = items
		if len(items) == 1 {
			properties[one] = items[0]
			properties[many] = nil
		}
	}
	set("sourcePortRange", "sourcePortRanges", []string{anything})
	set("destinationPortRange", "destinationPortRanges", r.ports)
	set("sourceAddressPrefix", "sourceAddressPrefixes", r.sources)
	set("destinationAddressPrefix", "destinationAddressPrefixes", lists.Set(lists.Map(r.destinations, values.Address)))
	return properties
}

// addressesIn returns the addresses of the interfaces that are in any of some application security groups.
func (o *observation) addressesIn(groups []*armnetwork.ApplicationSecurityGroup) []string {
	if len(groups) == 0 {
		return nil
	}
	id := func(group *armnetwork.ApplicationSecurityGroup) string { return fold(group.ID) }
	var ips []string
	for _, nic := range o.interfaces {
		for _, configuration := range ptr.Value(nic.Properties).IPConfigurations {
			properties := ptr.Value(configuration.Properties)
			if len(lists.Common(lists.Map(properties.ApplicationSecurityGroups, id), lists.Map(groups, id))) > 0 {
				ips = append(ips, ptr.Value(properties.PrivateIPAddress))
			}
		}
	}
	return ips
}
