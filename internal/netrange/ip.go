// Package netrange has ranges of ports and of IP addresses, as firewall rules and load balancers state them.
package netrange

import (
	"net/netip"
	"slices"
)

// The ranges that hold every address of a family.
const (
	AllIPv4 = "0.0.0.0/0"
	AllIPv6 = "::/0"
)

// Private returns the IPv4 ranges that are set aside for private networks.
func Private() []string { return []string{"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"} }

// Parse reads a range or a bare address. Other text, such as a service tag, gives a prefix that overlaps nothing.
func Parse(text string) netip.Prefix {
	if address, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(address, address.BitLen())
	}
	prefix, _ := netip.ParsePrefix(text)
	return prefix
}

// prefixes parses ranges. "*" stands for every address of both families.
func prefixes(ranges []string) []netip.Prefix {
	var all []netip.Prefix
	for _, text := range ranges {
		if text == "*" {
			all = append(all, Parse(AllIPv4), Parse(AllIPv6))
		} else {
			all = append(all, Parse(text))
		}
	}
	return all
}

// IsIPv6 reports whether text is an IPv6 address or range.
func IsIPv6(text string) bool { return Parse(text).Addr().Is6() }

// Everyone returns the range of all addresses of a family.
func Everyone(ipv6 bool) string {
	if ipv6 {
		return AllIPv6
	}
	return AllIPv4
}

// OfFamily leaves out the other family's ranges, and spells out "*". Text that is no range, such as a service tag, stays.
func OfFamily(ranges []string, ipv6 bool) []string {
	var kept []string
	for _, text := range ranges {
		if text == "*" {
			kept = append(kept, Everyone(ipv6))
		} else if prefix := Parse(text); !prefix.IsValid() || prefix.Addr().Is6() == ipv6 {
			kept = append(kept, text)
		}
	}
	return kept
}

// AnyOverlap reports whether some address is in both lists.
func AnyOverlap(ranges, others []string) bool {
	outers := prefixes(others)
	return slices.ContainsFunc(prefixes(ranges), func(r netip.Prefix) bool { return slices.ContainsFunc(outers, r.Overlaps) })
}

// AllWithin reports whether each range lies in one of the others. To judge a rule by what it
// means for an address of one family, pass its ranges through OfFamily first.
func AllWithin(ranges, others []string) bool {
	outers := prefixes(others)
	return !slices.ContainsFunc(prefixes(ranges), func(inner netip.Prefix) bool {
		return !slices.ContainsFunc(outers, func(outer netip.Prefix) bool { return outer.Overlaps(inner) && outer.Bits() <= inner.Bits() })
	})
}
