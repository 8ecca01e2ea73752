package azure

import (
	"slices"
	"strconv"

	"al.essio.dev/pkg/shellescape"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/provider"
)

// manual gives the az commands with which the security group's owner can turn one set of rules into another.
func (s *securityRules) manual(from, to []securityRule) *provider.Manual {
	return &provider.Manual{Instructions: func(address func(provider.Value) string) string {
		var commands []string
		for _, r := range inSafeOrder(from, to) {
			if old := ruleNamed(from, r.name); old == nil || old.String() != r.String() {
				commands = append(commands, s.command("create", r.name, s.flags(r, address)...))
			}
		}
		for _, name := range lists.Without(ruleNames(from), ruleNames(to)) {
			commands = append(commands, s.command("delete", name))
		}
		return provider.RunCommands(commands)
	}}
}

// inSafeOrder sorts rules so that they keep their order of priority while they are written one by one.
// Those that move up go first, from the top, and then the others from the bottom. A deny that takes over
// from an earlier deny of all ports changes nothing, and goes before them all.
func inSafeOrder(from, to []securityRule) []securityRule {
	var up, others []securityRule
	for _, r := range slices.SortedFunc(slices.Values(to), highestFirst) {
		takesOver := func(wide securityRule) bool { return wide.deniesAllPorts() && r.deny && wide.priority < r.priority }
		switch old := ruleNamed(from, r.name); {
		case old == nil && slices.ContainsFunc(from, takesOver):
			up = slices.Insert(up, 0, r)
		case old != nil && old.priority < r.priority:
			up = append(up, r)
		default:
			others = slices.Insert(others, 0, r)
		}
	}
	return append(up, others...)
}

// command returns an az command for one rule. The verb create also replaces a rule that exists.
func (s *securityRules) command(verb, name string, flags ...string) string {
	resourceGroup, group := s.p.groupAndName(s.p.cloud.SecurityGroup)
	return "az network nsg rule " + shellescape.QuoteCommand(append([]string{
		verb, "--subscription", s.p.cloud.Subscription, "--resource-group", resourceGroup, "--nsg-name", group, "--name", name,
	}, flags...))
}

func (s *securityRules) flags(r securityRule, address func(provider.Value) string) []string {
	access := "Allow"
	if r.deny {
		access = "Deny"
	}
	flags := slices.Concat(
		[]string{"--priority", strconv.Itoa(int(r.priority)), "--direction", "Inbound", "--access", access, "--protocol", titled(r.protocol)},
		[]string{"--source-port-ranges", anything, "--source-address-prefixes"}, r.sources,
		[]string{"--destination-port-ranges"}, r.ports,
		[]string{"--destination-address-prefixes"}, lists.Set(lists.Map(r.destinations, address)),
	)
	if text := s.mark.identity().String(); len(text) <= maxDescription {
		flags = append(flags, "--description", text)
	}
	return flags
}
