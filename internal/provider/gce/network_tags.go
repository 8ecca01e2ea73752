package gce

import (
	"maps"
	"slices"
	"strings"

	"github.com/ballast/ballast/internal/lists"
)

// maxChosenTags is half of what a firewall takes, so that it can have the old and the new members' tags during a change.
const maxChosenTags = maxFirewallTags / 2

// firewallTag returns the tag that a firewall should target for the VM, or "". It prefers a tag that starts the
// VM's name. On GKE that tag belongs to the VM's group, so it is the likeliest to last.
func (v *vm) firewallTag() string {
	best := ""
	for _, tag := range v.tags {
		if strings.HasPrefix(v.name, tag) && len(tag) > len(best) {
			best = tag
		}
	}
	if best == "" && len(v.tags) > 0 {
		return v.tags[0]
	}
	return best
}

// tagsOf returns tags that cover the members, and whether a firewall can go by them: every member has one, and they are few enough.
func (vs *vms) tagsOf(members []member) (tags []string, usable bool) {
	tagged, untagged := make([]*vm, 0, len(members)), false
	for _, m := range members {
		if v := vs.byMember[m]; v != nil && len(v.tags) > 0 {
			tagged = append(tagged, v)
			if tag := v.firewallTag(); !slices.Contains(tags, tag) {
				tags = append(tags, tag)
			}
		} else if v != nil {
			untagged = true
		}
	}
	if tags = lists.Set(tags); len(tags) > maxChosenTags {
		tags = sharedTags(tagged)
	}
	return tags, !untagged && len(tags) <= maxChosenTags
}

// sharedTags covers VMs with few tags, by taking the commonest tag of those that are left. It gives up once a firewall is full.
func sharedTags(left []*vm) []string {
	var tags []string
	for len(left) > 0 && len(tags) < maxFirewallTags {
		counts := map[string]int{}
		for _, v := range left {
			for _, tag := range v.tags {
				counts[tag]++
			}
		}
		best := slices.MaxFunc(slices.Sorted(maps.Keys(counts)), func(a, b string) int { return counts[a] - counts[b] })
		tags = append(tags, best)
		left = lists.Filter(left, func(v *vm) bool { return !slices.Contains(v.tags, best) })
	}
	return lists.Set(tags)
}

// uncovered lists the members that a firewall with these target tags leaves out.
func (vs *vms) uncovered(members []member, tags []string) []member {
	if len(tags) == 0 {
		return nil
	}
	var left []member
	for _, m := range members {
		if v := vs.byMember[m]; v != nil && !slices.ContainsFunc(v.tags, func(tag string) bool { return slices.Contains(tags, tag) }) {
			left = append(left, m)
		}
	}
	return left
}
