package gce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	compute "google.golang.org/api/compute/v1"

	"github.com/ballast/ballast/internal/engine"
)

// sharedPurpose lets an internal address have several rules. It cannot be given later.
const sharedPurpose = "SHARED_LOADBALANCER_VIP"

// address is a static IP.
type address struct {
	object
	// ip is empty on a wanted address that is to get a new one.
	ip string
	placement
	record engine.Record

	// These are set on live addresses.
	id     string
	labels map[string]string
	// usable is false for IPv6, and for ranges that are reserved for something else.
	usable bool
	users  []link

	// passing is set on a wanted address that only holds the IP while rules change.
	passing bool
}

func (p *Provider) liveAddress(item *compute.Address) *address {
	a := &address{
		object: p.liveObject(kindAddress, item.Name, item.Description, item.SelfLink, item.CreationTimestamp),
		labels: item.Labels, ip: item.Address, id: strconv.FormatUint(item.Id, 10),
		usable: item.IpVersion != "IPV6" && slices.Contains([]string{"", "GCE_ENDPOINT", sharedPurpose}, item.Purpose),
	}
	a.placement = placement{tier: cmp.Or(item.NetworkTier, premiumTier), worldwide: a.global, subnet: parseLink(item.Subnetwork)}
	a.exclusive = a.internal() && item.Purpose != sharedPurpose
	for _, user := range item.Users {
		a.users = append(a.users, parseLink(user))
	}
	return a
}

// Create implements engine.Body. An address that names a rule's ephemeral IP makes it static.
func (a *address) Create() []engine.Edit {
	var c engine.Changes
	c.Add("address", "", cmp.Or(a.ip, engine.Unknown))
	if c.Add("subnetwork", "", a.subnet.name); !a.internal() {
		c.Add("networkTier", "", a.tier)
	}
	return append([]engine.Edit{{Changes: c, Records: a.ip != "" && a.mark.Adopted != heritage{}, Do: a.insert}}, a.recordEdits(recordOf(a.mark, nil))...)
}

// Update implements engine.Body. Nothing but labels can change.
func (a *address) Update(live engine.Body) []engine.Edit {
	return a.recordEdits(live.(*address).record)
}

func (a *address) recordEdits(from engine.Record) []engine.Edit {
	if a.passing {
		return nil
	}
	return recordEdits(from, a.record, a.storeRecord)
}

// Delete implements engine.Body.
func (a *address) Delete() engine.Edit {
	edit := engine.Edit{Do: plain(a.release)}
	if a.passing {
		edit.Reason = "one forwarding rule holds the IP, which stays"
	} else {
		edit.Changes = engine.Changes{{Field: "address", From: a.ip}}
	}
	return edit
}

func (a *address) get(ctx context.Context) (*compute.Address, error) {
	if a.global {
		return read(ctx, a.p.api.GlobalAddresses.Get(a.p.cloud.Project, a.name))
	}
	return read(ctx, a.p.api.Addresses.Get(a.p.cloud.Project, a.p.cloud.Region, a.name))
}

func (a *address) wire() *compute.Address {
	item := &compute.Address{Name: a.name, Description: a.mark.String(), Address: a.ip, AddressType: externalScheme, NetworkTier: a.tier}
	if a.internal() {
		item.AddressType, item.NetworkTier, item.Subnetwork = internalScheme, "", a.subnet.String()
	}
	if a.internal() && !a.exclusive {
		item.Purpose = sharedPurpose
	}
	return item
}

func (a *address) insert(ctx context.Context, _ *engine.Values) (_ engine.Output, err error) {
	if a.global {
		err = write(ctx, a.p, a.p.api.GlobalAddresses.Insert(a.p.cloud.Project, a.wire()))
	} else {
		err = write(ctx, a.p, a.p.api.Addresses.Insert(a.p.cloud.Project, a.p.cloud.Region, a.wire()))
	}
	if isQuotaExceeded(err) && a.canBeEphemeral() {
		return engine.Output{}, fmt.Errorf("%w; %s", err, a.quotaAdvice())
	}
	if err != nil || a.ip != "" {
		return engine.Output{Address: a.ip}, err
	}
	created, err := a.get(ctx)
	if err != nil {
		return engine.Output{}, engine.OutcomeUnknown(err)
	}
	if created.Address == "" {
		return engine.Output{}, engine.OutcomeUnknown(errors.New("it has no IP yet"))
	}
	return engine.Output{ID: created.SelfLink, Address: created.Address}, nil
}

func (a *address) quotaAdvice() string {
	if a.passing {
		return "an Ephemeral address needs one static IP while its forwarding rules change, so free one or raise the quota"
	}
	return "raise the quota, or set gce.addressPolicy to Ephemeral, which holds no static IP while one forwarding rule is enough"
}

// release checks the address's users first. The cloud would delete it under
// them, and the IP would then be lost with its last rule.
func (a *address) release(ctx context.Context) error {
	current, err := a.get(ctx)
	switch {
	case err != nil:
		return err
	case a.passing && len(current.Users) != 1:
		return engine.Errorf(engine.Conflict, "it stays reserved, since %d forwarding rules use it instead of one", len(current.Users))
	case !a.passing && len(current.Users) > 0:
		user := parseLink(current.Users[0])
		return engine.Errorf(engine.InUse, "it stays reserved, since %s/%s still uses it; remove that user, then run again", user.collection, user.name)
	case a.global:
		return write(ctx, a.p, a.p.api.GlobalAddresses.Delete(a.p.cloud.Project, a.name))
	}
	return write(ctx, a.p, a.p.api.Addresses.Delete(a.p.cloud.Project, a.p.cloud.Region, a.name))
}

func (a *address) storeRecord(ctx context.Context) error {
	current, err := a.get(ctx)
	if err != nil {
		return err
	}
	labels := a.labelsWith(current.Labels, a.record)
	if a.global {
		request := &compute.GlobalSetLabelsRequest{Labels: labels, LabelFingerprint: current.LabelFingerprint}
		return write(ctx, a.p, a.p.api.GlobalAddresses.SetLabels(a.p.cloud.Project, a.name, request))
	}
	request := &compute.RegionSetLabelsRequest{Labels: labels, LabelFingerprint: current.LabelFingerprint}
	return write(ctx, a.p, a.p.api.Addresses.SetLabels(a.p.cloud.Project, a.p.cloud.Region, a.name, request))
}
