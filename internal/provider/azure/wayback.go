package azure

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/provider/tags"
	"github.com/ballast/ballast/internal/ptr"
)

// WayBack implements provider.Returner.
func (s *snapshot) WayBack(owner model.Owner) provider.WayBack {
	own := s.ownedBy(owner)
	front, adopted := own.currentFrontend(), own.mark.adoption
	switch {
	case front == nil:
		return provider.WayBack{Abandoned: own.mark.record.Manager == model.NoManager && len(own.publicIPs) == 0}
	case adopted.name == "" || owner.Kind != model.ServiceKind:
		return provider.WayBack{}
	}
	way, rules := provider.WayBack{Controller: cloudProvider}, ptr.Value(own.servingRules()).rules
	switch i := slices.IndexFunc(rules, func(r rule) bool { return !adopted.covers(r.name) }); {
	case !front.isAdopted():
		way.Caveat = fmt.Sprintf("it has left the address that it was adopted with, so %s would build a second load balancer", cloudProvider)
	case i >= 0:
		way.Misfit = fmt.Sprintf("every sync would fail on the rule %s, which has a port of the Service's", rules[i].name)
	case len(rules) > 0 && s.upstreamAdmits(own, front, rules):
		way.Resumed = true
		way.Spare, way.Unmark = own.spare(), s.unmarks(own, front)
	}
	return way
}

// upstreamAdmits reports whether the clients of every rule would get in without Ballast's security rules. Upstream
// makes none for an internal Service that has no source ranges, and relies on the group's default rules.
func (s *snapshot) upstreamAdmits(own *owned, front *frontend, rules []rule) bool {
	entries := ptr.Value(own.entries).rules
	if front.internal && len(entries)+len(own.sourceRanges()) == 0 {
		return !slices.ContainsFunc(s.securityRules, func(r securityRule) bool {
			return r.deny && !r.isOutbound() && !s.isOurs(r.name) && !strings.HasPrefix(r.name, upstreamRulePrefix)
		})
	}
	return !slices.ContainsFunc(rules, func(r rule) bool {
		return !slices.ContainsFunc(entries, func(entry securityRule) bool { return entry.hasPort(r.protocol, r.backendPort) && !entry.deny })
	})
}

func (own *owned) spare() []provider.Resource {
	if len(ptr.Value(own.security).rules) == 0 {
		return nil
	}
	return []provider.Resource{{Key: own.security.key(), Body: own.security, Firewall: true}}
}

// unmarks returns the edits that remove the record, Ballast's probes that no rule uses, and, with its last user, the IP's tags.
func (s *snapshot) unmarks(own *owned, front *frontend) map[model.Key]provider.Edit {
	edits := map[model.Key]provider.Edit{front.key(): {
		Name: "unmark", Changes: model.Changes{{Field: "record", From: front.recordText()}},
		Write: front.p.dropProbes(front.balancerRef, own.mark),
	}}
	if ip := s.publicIP(front.publicIPID); ip != nil && ip.ours && ip.marked && ip.adopted && len(front.users) == 1 {
		changes := model.Changes{{Field: "tags", From: "Ballast's mark"}}
		edits[ip.key()] = provider.Edit{Name: "unmark", Changes: changes, Write: provider.Do(ip.unmark)}
	}
	return edits
}

// dropProbes removes an owner's probes that have Ballast's names and that no rule uses, among them its record.
func (p *Provider) dropProbes(on balancerRef, m mark) provider.Patch {
	return patchOf(part{in: p.balancer(on), removal: true, apply: func(balancer object) error {
		balancer.drop(probeList, func(name string) bool {
			return strings.HasPrefix(name, p.names.Stem(m.owner)+"-") && checkUnused(balancer, p.childID(on, probeList, name)) == nil
		})
		return nil
	}})
}

func (ip *publicIP) unmark(ctx context.Context) error {
	defer ip.p.editedIPs.Store(strings.ToLower(ip.id), true)
	d := document{p: ip.p, id: ip.id}
	_, err := d.Write(ctx, []provider.Part{part{in: d, removal: true, apply: func(current object) error {
		for name := range ip.ownTags() {
			delete(current.child("tags"), name)
		}
		maps.DeleteFunc(current.child("tags"), func(name string, _ any) bool { return tags.IsRecord(name) })
		return nil
	}}})
	return err
}

// Rewrite implements provider.RecordHolder, for a release. The rules' descriptions are all that is left
// of the record if upstream deletes the load balancer before Ballast's parts have been removed.
func (s *securityRules) Rewrite(record model.Record) []provider.Edit {
	released := record.Manager == model.NoManager && s.mark.record.Manager != model.NoManager
	if !released || s.mark.adoption.name == "" || len(s.rules) == 0 || cmp.Or(s.p.firewalls, v1.LifecycleSync) != v1.LifecycleSync {
		return nil
	}
	next := *s
	next.mark.record = record
	return []provider.Edit{{
		Changes: model.Changes{{Field: "manager", From: string(s.mark.record.Manager), To: string(record.Manager)}},
		Write:   next.put(s.rules), Manual: s.manual(s.rules, s.rules),
	}}
}
