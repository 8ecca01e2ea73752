package model

import "strings"

// Title says whose an address is that Ballast allocated. It is stored with the address, and overrides the address's mark.
// An address of the user's own has the zero Title.
type Title struct {
	// Owner is the side of a load balancer that has the address, or that it is retained for.
	// For an address that is shared and not retained, it is a ShareOwner.
	Owner Owner
	// Share is the sharedAddress of the load balancers that use it.
	Share string
	// Retained keeps the address when its last user goes. Manager is then the only party that may free it, or take it back.
	Retained bool
	Manager  Manager
}

// TitleOf returns the title of an address that has only its mark.
func TitleOf(marked Owner) Title {
	if marked.Kind == ShareKind {
		return Title{Owner: marked, Share: marked.Name}
	}
	return Title{Owner: marked}
}

// IsZero reports whether the address is the user's own.
func (t Title) IsZero() bool { return t == Title{} }

// Standalone reports whether the address does not end with any one load balancer. Its resources are then Shared.
func (t Title) Standalone() bool { return t.Retained || t.Owner.Kind == ShareKind }

// String completes "the address is", as plans show it.
func (t Title) String() string {
	var parts []string
	if t.Share != "" {
		parts = append(parts, "shared as "+t.Owner.Namespace+"/"+t.Share)
	}
	switch {
	case t.Retained:
		parts = append(parts, "retained for "+t.Owner.Base().String()+" by "+string(t.Manager))
	case t.Owner.Kind == ShareKind && t.Share == "":
		parts = append(parts, "shared")
	case !t.IsZero() && !t.Standalone():
		parts = append(parts, "held by "+t.Owner.Base().String())
	}
	return strings.Join(parts, " and ")
}

// Stored spells the title with only the characters that every cloud takes in a label. Providers use naming.Namer.StoredTitle.
func (t Title) Stored() string {
	var f fields
	f.add("kind", strings.ToLower(t.Owner.Kind))
	f.add("in", t.Owner.Namespace)
	f.add("name", t.Owner.Name)
	f.addBool("ipv6", t.Owner.IPv6)
	f.add("share", t.Share)
	f.addBool("retain", t.Retained)
	f.add("by", string(t.Manager))
	return f.String()
}

// ReadTitle is the inverse of Stored. Any other text gives the zero Title.
func ReadTitle(stored string) Title {
	f := readFields(stored)
	if f.kind() == "" || f.get("in") == "" {
		return Title{}
	}
	return Title{
		Owner: Owner{Kind: f.kind(), Namespace: f.get("in"), Name: f.get("name"), IPv6: f.get("ipv6") != ""},
		Share: f.get("share"), Retained: f.get("retain") != "", Manager: Manager(f.get("by")),
	}
}

// Placement is the engine's decision on the address of one side of a load balancer.
type Placement struct {
	// IP, if set, is the existing address to be on. It overrides the spec's address, and a spec that it does not fit is an error.
	// Without it, the provider goes by the spec's address, then by the address that the side has, and else allocates one.
	//
	// For a deletion, IP is set if the address has to stay under another Title. Describe then lists what holds the address.
	IP string
	// Leave lists addresses that the side is on, and that stay with others. The provider must not choose them, or list them.
	Leave []string
	// Title is what to store with the address that the side ends up on, if Ballast allocated that. It is zero only if
	// IP is the user's own. A new address is named and marked after Title.Owner.
	Title Title
	// Shared is set if other load balancers are on the address, or may join it. A new rule must then hold only declared
	// ports. It can change with no edit of the spec, so it must not change a resource that exists.
	Shared bool
	// Alone is set if Ballast's other load balancers on the IP are known to be leaving it, outside this plan.
	Alone bool
}
