package azure

import (
	"cmp"
	"strings"

	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/provider/naming"
	"github.com/ballast/ballast/internal/retry"
)

// frontend is one owner's place on a site, with its record. The first creates the site, and the last deletes it.
type frontend struct {
	*site
	// seat names the place and its record. It is the site's name, unless that is another's.
	seat string
	mark mark
	// retagging is set on a wanted frontend if its Azure load balancer does not have the Cloud's tags as declared.
	retagging model.Changes

	// recorded is set on a live frontend if the probe with the record exists.
	recorded bool
	// onMarkedIP is set if the frontend's public IP has the mark too. That IP also shows if a removal of the frontend
	// has failed. Any other frontend has to be deleted after the rest of its owner's parts.
	onMarkedIP bool
}

func (f *frontend) key() model.Key { return model.Key{Kind: kindFrontend, Name: f.seat} }

// isAdopted reports whether the owner was on this site when it was adopted.
func (f *frontend) isAdopted() bool {
	return f.mark.adoption.covers(f.seat) || strings.HasSuffix(f.seat, adoptedSuffix)
}

// recordName returns the name of the probe that stores the record. It is a name of ours even if the frontend was adopted.
func (f *frontend) recordName() string {
	if f.isAdopted() {
		return f.p.names.Stem(f.mark.owner) + adoptedSuffix + recordSuffix
	}
	return f.seat + recordSuffix
}

// recordText returns the path of that probe.
func (f *frontend) recordText() string {
	m := f.mark
	if m.frontend = ""; f.seat != f.name {
		m.frontend = f.name
	}
	return m.String()
}

// Create implements provider.Body.
func (f *frontend) Create() []provider.Edit {
	var c model.Changes
	c.Add("loadBalancer", "", lastName(f.p.balancerID(f.balancerRef)))
	c.Add("address", "", cmp.Or(f.address, provider.Unknown))
	c.Add("publicIP", "", lastName(f.publicIPID))
	c.Add("subnet", "", lastName(f.subnetID))
	c.AddList("zones", nil, f.zones)
	c.AddRecord(model.Record{Manager: f.mark.record.Manager}, f.mark.record)
	edits := []provider.Edit{{Changes: append(c, f.retagging...), Write: f.add().Combined()}}
	if f.internal && (f.address == "" || f.isOurs() && !f.pinned) {
		edits = append(edits, f.pin())
	}
	return edits
}

// Update implements provider.Body. A frontend never changes its address: a new frontend replaces it.
func (f *frontend) Update(body provider.Body) []provider.Edit {
	live := body.(*frontend)
	c := append(repairOf(live.failed), f.retagging...)
	if !live.recorded {
		c.Add("record", "", f.recordText())
	} else {
		c.AddRecord(live.mark.record, f.mark.record)
	}
	var edits []provider.Edit
	if len(c) > 0 {
		edits = append(edits, provider.Edit{Changes: c, Phase: provider.Record, Write: f.put(false)})
	}
	if f.internal && !live.pinned {
		edits = append(edits, f.pin())
	}
	return edits
}

// Rewrite implements provider.RecordHolder.
func (f *frontend) Rewrite(record model.Record) []provider.Edit {
	c := changesOfIdentity(f.mark.record, record)
	if len(c) == 0 {
		return nil
	}
	next := *f
	next.mark.record = record
	return []provider.Edit{{Name: "record", Changes: c, Phase: provider.Record, Write: next.put(false)}}
}

// pin returns the edit that makes the private address static. It is late so that nothing waits for it.
func (f *frontend) pin() provider.Edit {
	return provider.Edit{
		Name: "pin", Reason: "makes the private address static", Phase: provider.Last,
		Changes: model.Changes{{Field: "allocation", From: "Dynamic", To: "Static"}}, Write: f.put(true),
	}
}

// add returns the patch that creates the frontend. It fails if another manager has created the frontend since the
// plan was made, or if another run has stored the record for another site. That site would be left with no record.
func (f *frontend) add() provider.Patch {
	p := f.part(false)
	put := p.apply
	p.apply = func(balancer object) error {
		recorded := readMark(balancer.item(probeList, f.recordName()).properties().text("requestPath"))
		if balancer.item(frontendList, f.name) != nil {
			if err := f.mark.checkManager(recorded); err != nil {
				return err
			}
		}
		if at := cmp.Or(recorded.frontend, f.seat); !recorded.owner.IsZero() && at != f.name && balancer.item(frontendList, at) != nil {
			return retry.Errorf(retry.Conflict, "it has been put on the frontend %s since the plan was made", at)
		}
		return put(balancer)
	}
	return patchOf(p)
}

func (f *frontend) put(pin bool) provider.Patch { return patchOf(f.part(pin)) }

func (f *frontend) part(pin bool) part {
	p := f.site.part(pin, f.recordName(), f.recordText())
	put := p.apply
	p.apply = func(balancer object) error {
		if len(f.retagging) > 0 {
			balancer.declareTags(f.p.tags)
		}
		return put(balancer)
	}
	return p
}

// Delete implements provider.Body. It decides in the write itself whether the site goes too, so that no sharer loses it.
func (f *frontend) Delete() []provider.Edit {
	removal := patchOf(part{in: f.p.balancer(f.balancerRef), removal: true, apply: func(balancer object) error {
		balancer.drop(probeList, func(name string) bool { return name == f.recordName() })
		if text := f.storedTitle(balancer); text != "" && naming.Holder(text, model.Owner{}) == f.mark.owner {
			balancer.drop(probeList, func(name string) bool { return name == f.titleName() })
		}
		return f.dropIfVacant(balancer, f.mark)
	}})
	removal.Combine = f.onMarkedIP
	return []provider.Edit{{Changes: model.Changes{{Field: "address", From: f.address}}, Write: removal}}
}
