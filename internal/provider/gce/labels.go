package gce

import (
	"context"
	"regexp"
	"slices"

	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/provider/tags"
)

// A spec's tags become labels, which only addresses and forwarding rules have. They are unrelated to the network tags of VMs.

const (
	maxLabels = 64
	// ownLabels is the room that is kept for the record, the title and an adopted resource's mark.
	ownLabels = 28
)

var (
	labelStart = regexp.MustCompile(`^[\p{Ll}\p{Lo}]`)
	labelText  = regexp.MustCompile(`^[-_\p{Ll}\p{Lo}\p{N}]*$`)
)

func labelRules() tags.Rules {
	return tags.Rules{Most: maxLabels - ownLabels, KeyLength: maxLabelValue, ValueLength: maxLabelValue, Refuses: whyNoLabel}
}

func whyNoLabel(key, value string) string {
	const allowed = " on GCE has only lower-case letters, digits, hyphens and underscores"
	switch {
	case !labelText.MatchString(key):
		return "a key" + allowed
	case !labelStart.MatchString(key):
		return "a key on GCE starts with a lower-case letter"
	case !labelText.MatchString(value):
		return "a value" + allowed
	}
	return ""
}

// tagEdits returns the edit, if one is needed, that gives a resource its declared tags. live is nil
// for a new resource: the API says that it drops the labels of an insert.
func tagEdits(live, declared tags.Tags, edit func(context.Context, labelEdit) error) []provider.Edit {
	changes := labelRules().Changes(live, declared)
	if len(changes) == 0 {
		return nil
	}
	merge := func(current map[string]string) map[string]string { return labelRules().Merge(current, declared) }
	return []provider.Edit{{
		Name: "tags", Reason: "stores the declared tags in its labels", Changes: changes,
		Write: provider.Do(func(ctx context.Context) error { return edit(ctx, merge) }),
	}}
}

// addressTags returns the tags for the address that is to hold an IP. ip is empty for a new one.
func (b *batch) addressTags(ip string, title model.Title) tags.Tags {
	shared, holder := title.Share != "" || title.Owner.Kind == model.ShareKind, b.builders[title.Owner]
	onlyRetained := title.Retained && ip != "" && len(b.arriving[ip]) == 0
	isHolder := func(user *builder) bool { return user.Owner == title.Owner }
	hasLeft := title.Retained && !onlyRetained && ip != "" && !slices.ContainsFunc(b.arriving[ip], isHolder)
	switch {
	case shared && !onlyRetained:
		return b.p.sharedTags
	case !shared && holder != nil && !holder.MembersOnly && !hasLeft:
		return holder.Spec.Tags
	case b.snapshot.addressByIP[ip] != nil:
		return labelRules().Ours(b.snapshot.addressByIP[ip].labels)
	case len(b.snapshot.rulesByIP[ip]) > 0:
		// An ephemeral IP is made static, to outlast the rule that has had it.
		return labelRules().Ours(b.snapshot.rulesByIP[ip][0].labels)
	}
	return b.p.sharedTags
}
