package provider

import (
	"maps"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/provider/tags"
)

// Tagger makes the tag edits of one live resource, on a cloud that has one call to set tags and another to remove them.
type Tagger struct {
	Rules  tags.Rules
	Set    func(tags.Tags) Call
	Remove func(keys []string) Call
}

// Edits returns the edits that give the resource the declared tags. The removal goes
// first, since the record that is set afterwards no longer says that those tags were ours.
func (t Tagger) Edits(live, declared tags.Tags) (edits []Edit) {
	set, remove := t.Rules.Diff(live, declared)
	left := maps.Clone(live)
	for _, key := range remove {
		delete(left, key)
	}
	settings := t.Rules.Changes(left, declared)
	if len(remove) > 0 {
		removals := lists.Without(t.Rules.Changes(live, declared), settings)
		edits = append(edits, Edit{Name: "untag", Reason: "removes tags that are no longer declared", Changes: removals, Write: t.Remove(remove)})
	}
	if len(set) > 0 {
		edits = append(edits, Edit{Name: "tag", Changes: settings, Write: t.Set(set)})
	}
	return edits
}
