package model

import (
	"cmp"
	"strconv"
	"strings"
)

// Record is what must be known about a load balancer without its manifest.
// Providers keep it in the cloud.
type Record struct {
	Manager Manager
	Protect bool
	// MinHealthy is stored so that health can be judged from the cloud alone.
	MinHealthy Quorum
	Extras
}

// Merged joins the records on two parts of a load balancer, which can disagree in the middle of a change. Whatever is
// switched on in either stays on, the latest name wins, and r's other values come first. The manager is always r's.
func (r Record) Merged(other Record) Record {
	r.Protect = r.Protect || other.Protect
	r.Retain = r.Retain || other.Retain
	r.Closed = r.Closed || other.Closed
	r.Restricted = r.Restricted || other.Restricted
	r.MinHealthy = cmp.Or(r.MinHealthy, other.MinHealthy)
	r.Share = cmp.Or(r.Share, other.Share)
	r.Drain = cmp.Or(r.Drain, other.Drain)
	r.Alias = LatestAlias(r.Alias, other.Alias)
	return r
}

// Extras is the part of a record that most load balancers leave empty. Providers store it as one text.
type Extras struct {
	// Share is the spec's sharedAddress.
	Share string
	// Retain is set if the address is to outlive the load balancer.
	Retain bool
	// Closed is set on a side that admits nobody, because the source ranges are all of the other family.
	Closed bool
	// Restricted says that there are source ranges. It is set once no firewall shows them, as when all ports are stopped.
	Restricted bool
	// Drain is stored so that a shared pool can drain for the longest time of its users.
	Drain Drain
	Alias Alias
}

// Alias is the name that a load balancer has been given since it was built. Its resources keep the
// names and marks that they have. It is zero if the load balancer was never renamed.
type Alias struct {
	Kind, Name string
	// Serial counts the renames, so that the latest wins where a killed run has left two aliases.
	Serial int
}

// LatestAlias returns the alias from the later rename, or a if neither is later.
func LatestAlias(a, b Alias) Alias {
	if b.Serial > a.Serial {
		return b
	}
	return a
}

func (a Alias) String() string { return strings.TrimPrefix(a.Kind+"/"+a.Name, "/") }

// Stored spells the extras with only the characters that every cloud takes in a label. It is empty for the zero value.
func (e Extras) Stored() string {
	var f fields
	f.add("share", e.Share)
	f.addBool("retain", e.Retain)
	f.addBool("closed", e.Closed)
	f.addBool("restricted", e.Restricted)
	f.add("drain", string(e.Drain))
	if e.Alias.Serial > 0 {
		f.add("kind", strings.ToLower(e.Alias.Kind))
		f.add("name", e.Alias.Name)
		f.add("serial", strconv.Itoa(e.Alias.Serial))
	}
	return f.String()
}

// ReadExtras is the inverse of Stored.
func ReadExtras(stored string) Extras {
	f := readFields(stored)
	e := Extras{
		Share: f.get("share"), Retain: f.get("retain") != "", Closed: f.get("closed") != "", Restricted: f.get("restricted") != "",
		Drain: Drain(f.get("drain")),
	}
	if serial, err := strconv.Atoi(f.get("serial")); err == nil && f.kind() != "" && f.get("name") != "" {
		e.Alias = Alias{Kind: f.kind(), Name: f.get("name"), Serial: serial}
	}
	return e
}

// Manager is the only party that may write a load balancer's resources.
type Manager string

// AnyController acts as the controller of every Kubernetes cluster, each of
// which is named by this, a hyphen and an ID.
const AnyController Manager = "controller"

// NoManager is the manager of a load balancer that was released. Nobody writes as it.
const NoManager Manager = "none"

// Terraform is the manager of what is built from an export.
const Terraform Manager = "terraform"

// IsController reports whether m is one Kubernetes cluster's controller.
func (m Manager) IsController() bool { return strings.HasPrefix(string(m), string(AnyController)+"-") }

// Covers reports whether m may write what other manages.
func (m Manager) Covers(other Manager) bool {
	return m == other || m == AnyController && other.IsController()
}
