package azure

import (
	"cmp"
	"slices"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
)

// dnsLabel returns the label that the side asks for. Only the IPv4 address gets it, since a label is unique in its region.
func (b *builder) dnsLabel() string {
	if b.Owner.IPv6 {
		return ""
	}
	return b.Spec.Azure.DNSLabel
}

// chooseLabel sets or removes the IP's DNS label. On a standalone IP, only the load balancer that gave the label can change it.
func (b *builder) chooseLabel() error {
	ip, label := b.ownIP, b.dnsLabel()
	rival := b.labelRival()
	former := lists.Find(b.currentIPs(), func(old *publicIP) bool { return old.name != ip.name && old.dnsLabel == label })
	old := ip.dnsLabel
	switch {
	case label == "" && !ip.adopted && (!ip.title.Standalone() || ip.labelHolder == b.stem):
		ip.dnsLabel, ip.labelHolder = "", ""
	case label == "", label == ip.dnsLabel && !rival.IsZero():
	case !rival.IsZero():
		return model.FieldErrorf("spec.azure.dnsLabel",
			"an IP has one DNS label, and %s, which shares it, has given it %s", rival, ip.dnsLabel)
	case former != nil:
		return model.FieldErrorf("spec.azure.dnsLabel",
			"is on %s, which it is leaving; remove the label first, and set it again afterwards", former.address)
	default:
		ip.dnsLabel, ip.labelHolder = label, b.stem
	}
	if old != "" && ip.dnsLabel != old && len(b.currentIPs()) > 0 {
		b.gaps = append(b.gaps, provider.Gap{Why: "its DNS label " + old + " goes, and clients of that name are cut off"})
	}
	return nil
}

// currentIPs lists the IPs that the owner is on now.
func (b *builder) currentIPs() []*publicIP {
	ips := lists.Map(b.live.frontends, func(f *frontend) *publicIP { return b.snapshot.publicIP(f.publicIPID) })
	return lists.Without(ips, []*publicIP{nil})
}

// labelRival returns another load balancer that has given the IP its label and still wants one, or the zero owner.
func (b *builder) labelRival() model.Owner {
	ip := b.ownIP
	if ip.dnsLabel == "" || ip.labelHolder == b.stem || !ip.title.Standalone() {
		return model.Owner{}
	}
	for owner, other := range b.builders {
		if other.ownIP == ip && other.stem == ip.labelHolder && other.dnsLabel() != "" {
			return owner
		}
	}
	id, _ := b.p.names.IDIn(ip.labelHolder)
	holder := cmp.Or(b.snapshot.byID[id], &owned{})
	givesUp := func(intent model.Intent) bool {
		return intent.Owner == holder.owner && intent.Err == nil && !intent.MembersOnly &&
			(intent.Spec == nil || intent.Spec.Azure.DNSLabel == "")
	}
	if holder.frontendOn(b.snapshot.siteAt(ip.address)) == nil || slices.ContainsFunc(b.intents, givesUp) {
		return model.Owner{}
	}
	return holder.owner
}
