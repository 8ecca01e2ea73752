package azure

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/network/armnetwork/v8"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/provider/tags"
	"github.com/ballast/ballast/internal/ptr"
	"github.com/ballast/ballast/internal/retry"
)

// publicIP is a Standard static public IP. Ballast writes only the IPs that it made or adopted.
type publicIP struct {
	p        *Provider
	id, name string
	mark     mark
	dnsLabel string
	// labelHolder is the stem of the owner whose dnsLabel it is.
	labelHolder string
	ipv6        bool
	// title is set if the IP is ours. titleText is its stored form, and formerTitle is that of the live IP.
	title                  model.Title
	titleText, formerTitle string
	// adopted is set if upstream made the IP. adoption names that adoption while the IP is with the owner in its mark.
	adopted  bool
	adoption string
	// idleMinutes is at most maxIPIdleMinutes.
	idleMinutes int32
	// zones is set on an IP that is yet to be created.
	zones []string
	// declared holds the user's tags that the IP is to have. If it is nil, the IP keeps those that it has.
	declared *tags.Tags

	// These are set on live IPs. marked means that the IP has a mark, which may be another cluster's.
	ours, marked bool
	address      string
	tags         tags.Tags
	// usedBy is the folded ID of the frontend, interface or NAT gateway that uses the IP.
	usedBy string
	state  string
	// unusable, if set, says why our frontends cannot use the IP.
	unusable string
	// prefersInternet is set if it has the routing preference Internet.
	prefersInternet bool
}

const maxIPIdleMinutes = 30

func (p *Provider) livePublicIP(item *armnetwork.PublicIPAddress) *publicIP {
	properties := ptr.Value(item.Properties)
	ip := &publicIP{
		p: p, id: ptr.Value(item.ID), name: fold(item.Name), address: canonical(properties.IPAddress),
		dnsLabel: fold(ptr.Value(properties.DNSSettings).DomainNameLabel), idleMinutes: ptr.Value(properties.IdleTimeoutInMinutes),
		usedBy: fold(ptr.Value(properties.IPConfiguration).ID), state: string(ptr.Value(properties.ProvisioningState)),
	}
	if properties.NatGateway != nil {
		ip.usedBy = fold(properties.NatGateway.ID)
	}
	ip.prefersInternet = slices.ContainsFunc(properties.IPTags, func(tag *armnetwork.IPTag) bool {
		return fold(tag.IPTagType) == "routingpreference" && fold(tag.Tag) == "internet"
	})
	ip.ipv6 = ptr.Value(properties.PublicIPAddressVersion) == armnetwork.IPVersionIPv6
	ip.tags = tagsOf(item.Tags)
	ip.readTags(func(name string) string { return ip.tags[name] })
	switch {
	case ptr.Value(ptr.Value(item.SKU).Name) != armnetwork.PublicIPAddressSKUNameStandard:
		ip.unusable = "does not have the SKU Standard"
	case !strings.EqualFold(ptr.Value(item.Location), p.cloud.Location):
		ip.unusable = "is in " + ptr.Value(item.Location) + ", not " + p.cloud.Location
	}
	return ip
}

func (ip *publicIP) inOurGroup() bool {
	return strings.EqualFold(ip.id, ip.p.networkID("publicIPAddresses", ip.name))
}

func (ip *publicIP) key() model.Key { return model.Key{Kind: kindPublicIP, Name: ip.name} }

// Create implements provider.Body.
func (ip *publicIP) Create() []provider.Edit {
	c := model.Changes{{Field: "address", To: provider.Unknown}}
	c.AddList("zones", nil, ip.zones)
	if ip.title.Standalone() {
		c.AddTitle(model.Title{}, ip.title)
	}
	return []provider.Edit{{Changes: append(c, ip.changesFrom(&publicIP{})...), Write: provider.Call(ip.create)}}
}

// Update implements provider.Body.
func (ip *publicIP) Update(body provider.Body) []provider.Edit {
	live := body.(*publicIP)
	c := append(ip.changesFrom(live), repairOf(live.state == stateFailed)...)
	c = append(c, changesOfIdentity(live.mark.record, ip.mark.record)...)
	c.AddTitle(live.title, ip.title)
	if len(c) > 0 {
		return []provider.Edit{{Changes: c, Phase: provider.Record, Write: provider.Call(ip.put)}}
	}
	return nil
}

// Rewrite implements provider.RecordHolder. The record in the IP's tag is used once no frontend is left.
func (ip *publicIP) Rewrite(record model.Record) []provider.Edit {
	c := changesOfIdentity(ip.mark.record, record)
	if len(c) == 0 {
		return nil
	}
	next := *ip
	next.mark.record = record
	return []provider.Edit{{Name: "record", Changes: c, Phase: provider.Record, Write: provider.Call(next.put)}}
}

func (ip *publicIP) changesFrom(old *publicIP) model.Changes {
	var c model.Changes
	c.Add("dnsLabel", old.dnsLabel, ip.dnsLabel)
	c.Add("dnsLabelOf", old.storedLabelHolder(), ip.storedLabelHolder())
	c.Add("idleTimeout", model.WithUnit(old.idleMinutes, "m"), model.WithUnit(ip.idleMinutes, "m"))
	if ip.declared != nil {
		c = append(c, tagRules().Changes(old.tags, *ip.declared)...)
	}
	return c
}

// Delete implements provider.Body. The cloud refuses while anything uses the IP.
func (ip *publicIP) Delete() []provider.Edit {
	return []provider.Edit{{
		Changes: model.Changes{{Field: "address", From: cmp.Or(ip.address, "none")}},
		Write: provider.Call(func(ctx context.Context, _ *provider.Values) (provider.Output, error) {
			current, err := ip.p.awaitIdle(ctx, ip.id)
			if current == nil {
				return provider.Output{}, err
			}
			if err := ip.checkMark(current); err != nil {
				return provider.Output{}, err
			}
			if err := ip.repairUser(ctx, current); err != nil {
				return provider.Output{}, err
			}
			return provider.Output{}, ip.p.write(ctx, call{method: http.MethodDelete, target: ip.id, etag: current.text("etag")})
		}),
	}}
}

// repairUser writes a load balancer again if a failed write has left it holding the IP. A standalone IP has no owner to do that.
func (ip *publicIP) repairUser(ctx context.Context, current object) error {
	user := strings.ToLower(current.properties().child("ipConfiguration").text("id"))
	for _, on := range ownBalancers() {
		if d := ip.p.balancer(on); ip.title.Standalone() && strings.HasPrefix(user, strings.ToLower(d.id)+"/") {
			_, err := d.Write(ctx, []provider.Part{part{in: d, removal: true, apply: func(object) error { return nil }}})
			return err
		}
	}
	return nil
}

// create makes the IP. It fails if another manager has created the IP since the plan was made.
func (ip *publicIP) create(ctx context.Context, _ *provider.Values) (provider.Output, error) {
	return ip.write(ctx, func(current object) error {
		if err := ip.mark.checkManager(readMark(current.child("tags").text(markTag))); err != nil {
			return err
		}
		return ip.apply(current)
	})
}

func (ip *publicIP) put(ctx context.Context, _ *provider.Values) (provider.Output, error) {
	defer ip.p.editedIPs.Store(strings.ToLower(ip.id), true)
	return ip.write(ctx, ip.apply)
}

func (ip *publicIP) write(ctx context.Context, apply func(object) error) (provider.Output, error) {
	d := document{p: ip.p, id: ip.id, blank: func() object {
		blank := object{
			"location": ip.p.cloud.Location, "sku": object{"name": "Standard"},
			"tags":       object{clusterTag: ip.p.names.Cluster},
			"properties": object{"publicIPAllocationMethod": "Static", "publicIPAddressVersion": string(ip.family())},
		}
		ip.putTags(blank)
		blank.merge(object{"zones": ip.zones})
		return blank
	}}
	outputs, err := d.Write(ctx, []provider.Part{part{in: d, apply: apply, output: func(current object) provider.Output {
		return provider.Output{ID: current.text("id"), Endpoint: model.At(canonical(new(current.properties().text("ipAddress"))))}
	}}})
	if err != nil {
		return provider.Output{}, err
	}
	if outputs[0].Address() == "" {
		return provider.Output{}, retry.Classify(retry.Transient, errors.New("it has no IP yet"))
	}
	return outputs[0], nil
}

func (ip *publicIP) apply(current object) error {
	properties := current.properties()
	properties.merge(object{"idleTimeoutInMinutes": ip.idleMinutes})
	switch dns := properties.child("dnsSettings"); {
	case strings.EqualFold(dns.text("domainNameLabel"), ip.dnsLabel):
	case ip.dnsLabel == "":
		delete(properties, "dnsSettings")
	default:
		properties.merge(object{"dnsSettings": object{"domainNameLabel": ip.dnsLabel, "fqdn": nil}})
	}
	if err := ip.checkMark(current); err != nil {
		return err
	}
	ip.putTags(current)
	if ip.declared != nil {
		current.declareTags(*ip.declared)
	}
	return nil
}

func (ip *publicIP) family() v1.IPFamily { return model.Owner{IPv6: ip.ipv6}.Family() }
