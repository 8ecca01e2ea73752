package gce

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/retry"
)

var _ provider.Checker = (*Provider)(nil)

// Identity implements provider.Checker.
func (p *Provider) Identity(ctx context.Context) (string, error) {
	email, err := p.emailOfToken(ctx)
	// A refusal proves nothing against the token. That of a federated identity works, and is not known there.
	if refusal, ok := errors.AsType[*apiError](err); ok {
		return "", retry.Errorf(retry.Denied, "the cloud does not say whose the access token is (status %d)", refusal.status)
	}
	if err == nil && email == "" {
		return "", retry.Errorf(retry.Denied, "the cloud does not say whose the access token is, since it lacks the scope userinfo.email")
	}
	return email, err
}

// Rights implements provider.Checker.
func (p *Provider) Rights(ctx context.Context, identity string, wanted []string) []provider.Rights {
	project, host := p.cloud.Project, p.cloud.NetworkProject
	if host == project {
		return []provider.Rights{p.rightsIn(ctx, project, identity, wanted)}
	}
	ofNetwork := permissionsOn(wanted, "firewalls", "networks", "subnetworks")
	return []provider.Rights{
		p.rightsIn(ctx, project, identity, lists.Without(wanted, ofNetwork)),
		p.rightsIn(ctx, host, identity, slices.Concat(ofNetwork, permissionsOn(wanted, "globalOperations"))),
	}
}

// permissionsOn returns those of some permissions that are on one of the collections.
func permissionsOn(permissions []string, collections ...string) []string {
	return lists.Filter(permissions, func(permission string) bool {
		collection, _, _ := strings.Cut(strings.TrimPrefix(permission, "compute."), ".")
		return slices.Contains(collections, collection)
	})
}

func (p *Provider) rightsIn(ctx context.Context, project, identity string, wanted []string) provider.Rights {
	rights := provider.Rights{Where: "project " + project, Unneeded: lists.Common(wanted, p.unneededIn(project))}
	wanted = lists.Without(wanted, rights.Unneeded)
	held, err := p.heldIn(ctx, project, wanted)
	if err != nil {
		rights.Doubt = "the test of permissions failed: " + err.Error()
		return rights
	}
	rights.Held, rights.Missing = lists.Common(wanted, held), lists.Without(wanted, held)
	if narrower := permissionsOn(rights.Missing, "subnetworks"); project != p.cloud.Project && len(narrower) > 0 {
		rights.Missing = lists.Without(rights.Missing, narrower)
		rights.Doubt = "a Shared VPC may grant single subnetworks in place of the whole project"
	}
	rights.Grant = grantCommands(project, identity, rights.Missing)
	return rights
}

// unneededIn lists the permissions that the firewall lifecycle does without.
func (p *Provider) unneededIn(project string) []string {
	writes := []string{"compute.firewalls.create", "compute.firewalls.update", "compute.firewalls.delete", "compute.networks.updatePolicy"}
	reads := []string{"compute.firewalls.get", "compute.firewalls.list", "compute.networks.getRegionEffectiveFirewalls"}
	if project != p.cloud.Project {
		reads = append(reads, "compute.globalOperations.get", "compute.globalOperations.list")
	}
	return provider.UnneededForFirewalls(p.firewalls, reads, writes)
}

// grantCommands makes a role of the missing permissions, and binds it. The role is named after
// them, so that the commands work whichever roles the project has already.
func grantCommands(project, identity string, missing []string) []string {
	if len(missing) == 0 {
		return nil
	}
	permissions := strings.Join(lists.Set(missing), ",")
	role := fmt.Sprintf("ballast_%08x", crc32.ChecksumIEEE([]byte(permissions)))
	return []string{
		shellescape.QuoteCommand([]string{"gcloud", "iam", "roles", "create", role, "--project=" + project, "--permissions=" + permissions}),
		shellescape.QuoteCommand([]string{
			"gcloud", "projects", "add-iam-policy-binding", project,
			"--member=" + principal(identity), "--role=projects/" + project + "/roles/" + role, "--condition=None",
		}),
	}
}

// principal returns an identity as a policy spells it, or a placeholder if it is not known.
func principal(identity string) string {
	switch {
	case identity == "":
		return "PRINCIPAL"
	case strings.HasSuffix(identity, ".gserviceaccount.com"):
		return "serviceAccount:" + identity
	}
	return "user:" + identity
}
