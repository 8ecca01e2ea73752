package provider

import (
	"context"
	"slices"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/model"
)

// Checker is a Provider that can look at an account before anything is built. It only
// reads. Each method answers by itself, so that one refusal hides nothing else.
type Checker interface {
	// Identity names whom the credentials stand for. An error of the class Denied means that
	// they may well work, and that the cloud does not say whose they are.
	Identity(ctx context.Context) (string, error)
	// Rights says which permissions the identity has, for each place where it needs some.
	// wanted is the full role. identity is empty if it is not known.
	Rights(ctx context.Context, identity string, wanted []string) []Rights
	// Quotas lists the quotas that load balancers use.
	Quotas(ctx context.Context) []Quota
	// Surroundings has a finding for each thing that the Cloud names, such as its network.
	Surroundings(ctx context.Context) []model.Finding
}

// Rights is what an identity may do in one place. A wanted permission
// that no Rights has as Held, Missing or Unneeded counts as unknown.
type Rights struct {
	// Where is the place, as in "project p".
	Where string
	// Unneeded lists what this Cloud has no use for, such as firewall writes under the lifecycle Ignore.
	Held, Missing, Unneeded []string
	// Grant lists the shell commands that grant what is missing.
	Grant []string
	// Doubt says why the cloud did not tell, for the permissions that are unknown.
	Doubt string
}

// Quota is one of an account's limits.
type Quota struct {
	Name        string
	Used, Limit int
	// Optional is set if a load balancer with default settings uses none of it.
	Optional bool
	// Doubt says why Used or Limit is not known. Neither counts then.
	Doubt string
}

// Pathfinder is a Snapshot that can say, before a load balancer is built, whether traffic and probes will reach its backends.
type Pathfinder interface {
	// Obstacles has a finding for each thing that is or may be in the way, and that an apply would not
	// remove. It is empty if the way is clear. desired is what Describe gave for the intent, which is one side.
	Obstacles(ctx context.Context, intent model.Intent, desired Desired) []model.Finding
}

// UnneededForFirewalls returns those of the permissions to read and write firewalls that their lifecycle does without.
func UnneededForFirewalls(lifecycle v1.Lifecycle, reads, writes []string) []string {
	switch {
	case readsAreOptional(lifecycle):
		return slices.Concat(writes, reads)
	case !model.Writes(lifecycle):
		return writes
	}
	return nil
}
