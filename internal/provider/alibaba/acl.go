package alibaba

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/retry"
)

// The cloud's limits.
const (
	entriesPerCall = 50
	maxEntries     = 300
)

// acl is an access control list, which our listeners use as a whitelist. An empty list
// admits everyone, so entries are always added before any is removed.
type acl struct {
	p        *Provider
	id, name string
	mark     mark
	// ipv6 has to match the load balancer, and cannot be changed.
	ipv6 bool
	// entries is sorted.
	entries []string
	// tags is set on a live list, and declared on a wanted one.
	tags     tags
	declared declaredTags
	// guardsNewPort is set on a wanted list if a port is about to open behind it.
	guardsNewPort bool
}

func (p *Provider) liveACL(item wireACL) *acl {
	a := &acl{
		p: p, id: item.ID, name: item.Name, mark: p.markIn(item.Tags.index()),
		ipv6: item.AddressIPVersion == ipv6Version, entries: lists.Set(item.entries), tags: item.Tags.index(),
	}
	a.mark.ours = a.mark.ours && p.names.FitsMark(a.name, a.mark.owner)
	return a
}

func (a *acl) key() model.Key { return model.Key{Kind: kindACL, Name: a.name} }

// Create implements provider.Body.
func (a *acl) Create() []provider.Edit {
	byHand := a.manual("create it with exactly these entries: ", true)
	create := provider.Edit{Changes: a.declared.changes(), Write: provider.Call(a.create), Manual: byHand}
	return append([]provider.Edit{create}, a.editsFrom(nil, byHand)...)
}

func (a *acl) create(ctx context.Context, _ *provider.Values) (provider.Output, error) {
	similar, err := a.p.listACLs(ctx, a.name)
	if err != nil {
		return provider.Output{}, err
	}
	if i := slices.IndexFunc(similar, func(other wireACL) bool { return other.Name == a.name }); i >= 0 {
		a.p.unlistedACLs.note(similar[i].ID)
		return provider.Output{}, retry.Errorf(retry.Conflict, "it exists already")
	}
	ps := a.declared.onto(a.mark.tags()).params().with(params{"AclName": a.name, "AddressIPVersion": ipVersion(a.ipv6)})
	created, err := send[wireACL](ctx, a.p, "CreateAccessControlList", ps)
	a.p.unlistedACLs.note(created.ID)
	return provider.Output{ID: created.ID}, err
}

// Update implements provider.Body.
func (a *acl) Update(body provider.Body) []provider.Edit {
	live := body.(*acl)
	tooWide := len(live.entries) == 0 || a.guardsNewPort && len(lists.Without(live.entries, a.entries)) > 0
	edits := a.editsFrom(live.entries, a.manual("give "+live.id+" exactly these entries: ", tooWide))
	return slices.Concat(edits, a.renaming(live), a.retagging(live, edits))
}

// retagging gives a list of ours the declared tags. If its entries change too, it takes that
// edit's manual instructions, since the entries matter more than the tags.
func (a *acl) retagging(live *acl, earlier []provider.Edit) []provider.Edit {
	if !live.mark.ours || !model.Writes(a.p.firewalls) {
		return nil
	}
	byHand := &provider.Manual{Instructions: func(func(provider.Value) string) string {
		return "let Ballast tag the access control list " + live.id
	}}
	if len(earlier) > 0 {
		byHand = earlier[0].Manual
	}
	edits := a.declared.edits(a.p, tagTarget{resourceType: aclType, id: live.id}, live.tags)
	for i := range edits {
		edits[i].Manual = byHand
	}
	return edits
}

// renaming copies the alias to a list, which is all that is left if the load balancer is deleted by hand.
func (a *acl) renaming(live *acl) []provider.Edit {
	from, to := live.mark.record.Alias, a.mark.record.Alias
	if !live.mark.ours || !model.Writes(a.p.firewalls) || to.Serial <= from.Serial {
		return nil
	}
	written := tags{}
	written.setText(tagExtras, a.mark.record.Stored())
	return []provider.Edit{{
		Name: "name", Reason: "its tags hold a copy of the new name",
		Changes: model.Changes{{Field: "name", From: from.String(), To: to.String()}},
		Manual:  &provider.Manual{Instructions: func(func(provider.Value) string) string { return "" }},
		Write: provider.Do(func(ctx context.Context) error {
			return a.p.write(ctx, "TagResources", written.params().with(params{"ResourceType": aclType, "ResourceId.1": live.id}))
		}),
	}}
}

// editsFrom adds entries, and then removes entries. No edit is late, because
// the list has to be narrowed before a new port opens.
func (a *acl) editsFrom(live []string, byHand *provider.Manual) []provider.Edit {
	var edits []provider.Edit
	for batch := range slices.Chunk(lists.Without(a.entries, live), entriesPerCall) {
		edits = append(edits, provider.Edit{
			Name: "add " + batch[0], Reason: "admits the source ranges", Manual: byHand,
			Changes: model.Changes{{Field: "entries", To: strings.Join(batch, ", ")}}, Write: a.change("AddAccessControlListEntry", batch),
		})
	}
	for batch := range slices.Chunk(lists.Without(live, a.entries), entriesPerCall) {
		edits = append(edits, provider.Edit{
			Name: "remove " + batch[0], Reason: "removes entries that are not in sourceRanges", Manual: byHand,
			Changes: model.Changes{{Field: "entries", From: strings.Join(batch, ", ")}}, Write: a.remove(batch),
		})
	}
	return edits
}

func (a *acl) change(action string, entries []string) provider.Call {
	type wireEntry struct {
		Entry string `json:"entry"`
	}
	return provider.DoWith(func(ctx context.Context, values *provider.Values) error {
		batch := lists.Map(entries, func(entry string) wireEntry { return wireEntry{entry} })
		return a.p.write(ctx, action, params{"AclId": values.Output(a.key()).ID, "AclEntrys": inJSON(batch)})
	})
}

// remove reads the entries again first, and refuses to empty the list. Somebody may have removed the entries that were to stay.
func (a *acl) remove(entries []string) provider.Call {
	return func(ctx context.Context, values *provider.Values) (provider.Output, error) {
		current, err := a.p.getACL(ctx, values.Output(a.key()).ID)
		if err == nil && len(lists.Without(current.entries, entries)) == 0 {
			err = retry.Errorf(retry.Conflict, "it would be left empty, and admit everyone")
		}
		if err != nil {
			return provider.Output{}, err
		}
		return a.change("RemoveAccessControlListEntry", entries)(ctx, values)
	}
}

// Delete implements provider.Body.
func (a *acl) Delete() []provider.Edit {
	return []provider.Edit{{
		Changes: model.Changes{{Field: "entries", From: strings.Join(a.entries, ", ")}},
		Manual:  &provider.Manual{Instructions: func(func(provider.Value) string) string { return "delete " + a.id }},
		Write: provider.Do(func(ctx context.Context) error {
			return a.p.write(ctx, "DeleteAccessControlList", params{"AclId": a.id})
		}),
	}}
}

// manual returns the instructions for the list's owner. required is set if a port would
// otherwise be too open, since nothing else enforces the source ranges.
func (a *acl) manual(action string, required bool) *provider.Manual {
	where := a.p.cloud.Region
	if a.ipv6 {
		where += ", for IPv6"
	}
	return &provider.Manual{Required: required, Instructions: func(func(provider.Value) string) string {
		return fmt.Sprintf("%s%s (access control list %s in %s)", action, strings.Join(a.entries, " "), a.name, where)
	}}
}

// idIn resolves the ID of a list that may be created by the same plan.
func (a *acl) idIn(values *provider.Values) string { return cmp.Or(a.id, values.Output(a.key()).ID) }
