package alibaba

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/retry"
)

const (
	internet = "internet"
	intranet = "intranet"

	active   = "active"
	inactive = "inactive"
	locked   = "locked"
)

// balancer is a Classic Load Balancer. Ballast changes its settings only if it made or adopted it.
type balancer struct {
	p *Provider
	// label is its name in plans, which is unique.
	name, label string
	// mark says whom it was made for, and never changes. tenant has the record that its tags hold.
	mark, tenant mark
	// title is zero unless it is ours. titleText is what a wanted load balancer stores for that.
	title            model.Title
	titleText        string
	deleteProtection bool
	declared         declaredTags
	// These cannot be changed after creation. address is empty on a wanted load balancer if the cloud is to choose it.
	addressType, vswitch, address string
	zones                         wireZones
	ipv6                          bool

	// These are set on live load balancers. listeners includes the listeners of all owners.
	id, vpc, status string
	tags            tags
	// adopted is set if upstream made the load balancer, and it is now ours.
	adopted    bool
	created    int64
	listeners  []*listener
	placements []*placement
	// readErr, if set, says why its listeners and groups could not be read.
	readErr error
}

func (p *Provider) liveBalancer(item wireBalancer, o *observation) *balancer {
	b := &balancer{
		p: p, name: item.LoadBalancerName, mark: p.markIn(item.Tags.index()),
		addressType: item.AddressType, vswitch: item.VSwitchID, address: canonical(item.Address), zones: item.wireZones,
		id: item.LoadBalancerID, vpc: item.VpcID, status: item.LoadBalancerStatus,
		ipv6: item.AddressIPVersion == ipv6Version, created: item.CreateTimeStamp, readErr: o.readErr[item.LoadBalancerID],
		tags: item.Tags.index(), deleteProtection: item.DeleteProtection == "on",
	}
	b.tenant, _ = p.tenantIn(b.tags)
	if pending := b.pendingMark(o); pending.ours {
		b.mark, b.tenant = pending, pending
	}
	if b.mark.ours {
		b.title = o.names.ReadTitle(b.tags.text(tagTitle), b.mark.owner)
	}
	// Upstream always turns deletion protection on, so on an adopted load balancer that does not mean protect.
	b.adopted = b.mark.ours && b.isUpstreams()
	if !b.adopted && !b.title.Standalone() {
		b.tenant.record.Protect = b.deleteProtection
	}
	return b
}

func (b *balancer) key() model.Key { return model.Key{Kind: kindBalancer, Name: b.label} }

// resource describes a load balancer of ours, live or wanted, to the engine.
func (b *balancer) resource() provider.Resource {
	r := provider.Resource{Key: b.key(), Body: b, Title: b.title, Shared: b.title.Standalone()}
	if b.id != "" {
		r.Output = provider.Output{ID: b.id, Endpoint: model.At(b.address)}
	}
	return r
}

// Create implements provider.Body.
func (b *balancer) Create() []provider.Edit {
	var c model.Changes
	c.Add("address", "", cmp.Or(b.address, provider.Unknown))
	c.Add("addressType", "", b.addressType)
	c.Add("vswitch", "", b.vswitch)
	c.Add("ipVersion", "", ipVersion(b.ipv6))
	c.AddBool("protect", false, b.deleteProtection)
	c.Add("minHealthy", "", string(b.tenant.record.MinHealthy))
	if b.title.Standalone() {
		c.AddTitle(model.Title{}, b.title)
	}
	return []provider.Edit{{Changes: append(c, b.declared.changes()...), Write: provider.Call(b.create)}}
}

// Update implements provider.Body.
func (b *balancer) Update(body provider.Body) []provider.Edit {
	live := body.(*balancer)
	edits := b.retagging(live)
	if live.deleteProtection != b.deleteProtection {
		edits = append(edits, live.set("protect", strconv.FormatBool(live.deleteProtection), strconv.FormatBool(b.deleteProtection),
			"SetLoadBalancerDeleteProtection", params{"DeleteProtection": onOff(b.deleteProtection)}))
	}
	// Deletion protection is a part of the holder's record, so it has to be right before there is a new holder.
	if live.title != b.title && !b.title.Standalone() {
		slices.Reverse(edits)
	}
	if live.status != b.status {
		edits = append(edits, live.set("status", live.status, b.status, "SetLoadBalancerStatus", params{"LoadBalancerStatus": b.status}))
	}
	return append(edits, b.declared.edits(b.p, tagTarget{live.id, balancerType, live.id}, live.tags)...)
}

// Rewrite implements provider.RecordHolder. The engine never asks a standalone load balancer.
func (b *balancer) Rewrite(record model.Record) []provider.Edit {
	next := *b
	next.tenant.record = record
	next.declared = declaredTags{}
	next.titleText = b.tags.text(tagTitle)
	next.protect(record.Protect)
	return next.Update(b)
}

// protect sets the deletion protection of a wanted load balancer. Where upstream has turned it on, it stays on.
func (b *balancer) protect(on bool) { b.deleteProtection = on || b.adopted && b.deleteProtection }

func (b *balancer) set(field, from, to, action string, ps params) provider.Edit {
	return provider.Edit{
		Name: field, Changes: model.Changes{{Field: field, From: from, To: to}},
		Write: provider.Do(func(ctx context.Context) error {
			return b.p.writeTo(ctx, b.id, action, ps.with(params{"LoadBalancerId": b.id}))
		}),
	}
}

// emptying returns the edit that turns off deletion protection, if it is on. The
// engine has checked protect before it plans a deletion.
func (b *balancer) emptying() []provider.Edit {
	if !b.deleteProtection {
		return nil
	}
	edit := b.set("deleteProtection", onOff(true), onOff(false), "SetLoadBalancerDeleteProtection", params{"DeleteProtection": onOff(false)})
	edit.Reason = "turns off deletion protection, so that it can be deleted"
	edit.Removes = []string{"the deletion protection"}
	return []provider.Edit{edit}
}

// Delete implements provider.Body.
func (b *balancer) Delete() []provider.Edit {
	return append(b.emptying(), provider.Edit{
		Reason:  "another load balancer takes its place",
		Changes: model.Changes{{Field: "address", From: b.address}},
		Write: provider.Do(func(ctx context.Context) error {
			if err := b.checkEmpty(ctx); err != nil {
				return err
			}
			defer b.p.locks.Delete(b.id) // or a controller's locks would pile up
			return b.p.writeTo(ctx, b.id, "DeleteLoadBalancer", params{"LoadBalancerId": b.id})
		}),
	})
}

// checkEmpty fails if the load balancer still has listeners or groups. They are
// somebody else's, and the cloud would delete them too. It also fails if the title has changed.
func (b *balancer) checkEmpty(ctx context.Context) error {
	attribute, err := b.p.getBalancer(ctx, b.id)
	groups, groupsErr := b.p.listGroups(ctx, b.id)
	if err := cmp.Or(err, groupsErr); err != nil {
		return err
	}
	if now := attribute.Tags.index(); now[tagMark] != "" && now.text(tagTitle) != b.tags.text(tagTitle) {
		return retry.Errorf(retry.Conflict, "it has been retained or shared since it was read")
	}
	left := lists.Map(groups, func(g wireGroup) string { return "the group " + g.VServerGroupID })
	for _, l := range attribute.ListenerPortsAndProtocol.ListenerPortAndProtocol {
		left = append(left, fmt.Sprintf("a listener on %s port %d", strings.ToUpper(l.ListenerProtocol), l.ListenerPort))
	}
	if len(left) > 0 {
		return retry.Errorf(retry.InUse, "it is not deleted, since it still has %s; remove that, then run again", lists.Abridge(left, 3))
	}
	return nil
}
