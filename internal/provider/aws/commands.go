package aws

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/provider"
)

// This file words the commands that a firewall's owner runs in Ballast's place.

// byHand gives all edits of one firewall the commands that take it to its final state.
func byHand(edits []provider.Edit, required bool, commands ...string) []provider.Edit {
	manual := &provider.Manual{Required: required, Instructions: func(func(provider.Value) string) string {
		return provider.RunCommands(commands)
	}}
	for i := range edits {
		edits[i].Manual = manual
	}
	return edits
}

// command takes words that are quoted already.
func (p *Provider) command(verb string, words ...string) string {
	return strings.Join(slices.Concat([]string{"aws", "ec2", verb, "--region", p.cloud.Region}, words), " ")
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func quotedJSON(value any) string {
	text, _ := json.Marshal(value) // plain data cannot fail
	return quote(string(text))
}

// idOfGroup returns the shell's word for the ID of a security group that does not exist yet.
func (p *Provider) idOfGroup(name string) string {
	return `"$(` + p.command("describe-security-groups", "--filters", "Name=vpc-id,Values="+p.cloud.VPC, "Name=group-name,Values="+name,
		"--query", quote("SecurityGroups[0].GroupId"), "--output", "text") + `)"`
}

func (g *securityGroup) creationCommands() []string {
	create := g.p.command("create-security-group", "--vpc-id", g.p.cloud.VPC, "--group-name", g.key.Name,
		"--description", quote(g.description), "--tag-specifications", quotedJSON(g.allTags().atCreation(ec2types.ResourceTypeSecurityGroup)))
	return append([]string{create}, g.p.ruleCommand("authorize", g.p.idOfGroup(g.key.Name), g.rules)...)
}

// ruleCommand returns the command that authorizes or revokes some ranges, or none.
func (p *Provider) ruleCommand(verb, groupID string, rules []rule) []string {
	if len(rules) == 0 {
		return nil
	}
	permissions := lists.Map(rules, func(r rule) string {
		ports := fmt.Sprintf("FromPort=%d,ToPort=%d,", r.from, r.to)
		if r.protocol == allProtocols {
			ports = ""
		}
		return quote(fmt.Sprintf("IpProtocol=%s,%sIpRanges=[{CidrIp=%s}]", r.protocol, ports, r.cidr))
	})
	return []string{p.command(verb+"-security-group-ingress", append([]string{"--group-id", groupID, "--ip-permissions"}, permissions...)...)}
}

func (r *memberRule) command(verb string) string {
	permission := quote("IpProtocol=-1,UserIdGroupPairs=[{GroupId=") + cmp.Or(r.from, r.p.idOfGroup(r.p.sharedGroupName())) +
		quote(`,Description="`+memberRuleDescription+`"}]`)
	return r.p.command(verb+"-security-group-ingress", "--group-id", r.inGroup, "--ip-permissions", permission)
}
