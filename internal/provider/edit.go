package provider

import (
	"strings"

	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider/backends"
)

// Edit is one write to a resource. A resource's edits run in the order given.
//
// An edit is late if it deletes the resource, has Removes, or is in the phase Last. Late
// edits wait for the load balancer's edits that are not late, so that nothing goes before its
// replacement serves. A resource lists them after its other edits.
type Edit struct {
	// Name tells this edit from the resource's other edits. It stays the same from plan to plan.
	Name string
	// Reason tells users what the edit is for.
	Reason  string
	Changes model.Changes
	// Impact is what an update does to traffic.
	Impact model.Impact
	Phase  Phase
	// Removes names what the edit takes away. A plan that is made again during
	// an apply may remove nothing that the approved plan did not.
	Removes []string
	// Recreates is set on the edit that makes a resource again after an earlier edit has deleted it.
	// Like a create, it waits for the deletion of whatever else holds the resource's claims.
	Recreates bool
	// Member names the one backend that the edit is about, if there is one. Errors
	// mention it, and a resource's edits of this kind run together within their phase.
	Member string
	// Wait, if set, delays the write until enough members are healthy.
	Wait *backends.Wait
	// Drain is set on the edits that let leaving members finish their open connections. It comes after the Wait.
	Drain *backends.Drain
	// After lists resources whose edits in the phase Prompt come first, such as a group that is emptied before it is detached.
	After []model.Key
	// Manual is set on every edit of a firewall, and on no other edit.
	Manual *Manual
	Write  Write
}

// Phase moves an edit away from its usual place in the order.
type Phase int

const (
	// Normal edits wait for the resources that their own resource needs.
	Normal Phase = iota
	// Record is for an edit that stores the manager. In an adoption it goes before all other edits.
	Record
	// Background is for an addition that the resource's users do not wait for. It
	// is also late, unless the resource is shared: it would then wait for the slowest user.
	Background
	// Prompt is for a removal that must not wait for the late edits of the resource's users, as other removals do.
	Prompt
	// Last makes an edit late although it removes nothing.
	Last
)

// Manual says how to make a firewall's edit by hand, for when the firewall lifecycle leaves it to the firewall's owner.
type Manual struct {
	// Instructions completes "its owner has to" with what takes the resource to
	// its final state. It returns "" if the resource is in that state already.
	Instructions func(address func(Value) string) string
	// Required is set if the load balancer would be more open than declared without
	// the edit. Leaving the edit undone is then an error under every lifecycle.
	Required bool
}

// RunCommands words shell commands as a Manual's instructions. It returns "" if there are none.
func RunCommands(commands []string) string {
	if len(commands) == 0 {
		return ""
	}
	return "run: " + strings.Join(commands, " && ")
}
