package aws

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/parallel"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/retry"
)

const whyUnknown = "only EC2 lets a write be tried without making it, and some calls need a resource to be tried on " +
	"(deploy/iam/aws-full.json grants them all)"

// namedPermission finds the permission in a refusal, which need not be the call's own.
var namedPermission = regexp.MustCompile(`\b(ec2|elasticloadbalancing):[A-Z]\w+`)

// Rights implements provider.Checker. It makes each read, and tries EC2's writes as dry runs.
func (p *Provider) Rights(ctx context.Context, identity string, wanted []string) []provider.Rights {
	rights := provider.Rights{Where: "the account", Unneeded: lists.Filter(wanted, p.hasNoUseFor), Doubt: whyUnknown}
	forbidden := provider.Rights{Where: "the account, where a control policy, a boundary or a Deny statement has to be changed"}
	outcomes := p.try(ctx, identity, lists.Without(wanted, rights.Unneeded))
	for _, permission := range slices.Sorted(maps.Keys(outcomes)) {
		err := outcomes[permission]
		switch r, refused := errors.AsType[*refusal](err); {
		case err == nil, hasCode(err, "DryRunOperation"):
			rights.Held = append(rights.Held, permission)
		case refused && r.noGrantHelps():
			forbidden.Missing = append(forbidden.Missing, cmp.Or(namedPermission.FindString(r.message), permission))
		case refused && retry.ClassOf(err) == retry.Denied && !refusesKey(err):
			rights.Missing = append(rights.Missing, cmp.Or(namedPermission.FindString(r.message), permission))
		case !isAbsent(err):
			rights.Doubt = fmt.Sprintf("a call failed with %v, and %s", err, whyUnknown)
		}
	}
	rights.Held = lists.Without(rights.Held, slices.Concat(rights.Missing, forbidden.Missing))
	rights.Grant = grantCommands(identity, lists.Set(rights.Missing))
	if len(forbidden.Missing) > 0 {
		return []provider.Rights{rights, forbidden}
	}
	return []provider.Rights{rights}
}

func (r *refusal) noGrantHelps() bool {
	return r.isByOrganization() || strings.Contains(r.message, "explicit deny") || strings.Contains(r.message, "permissions boundary")
}

// hasNoUseFor reports whether the firewall lifecycle rules out every call that needs a permission.
func (p *Provider) hasNoUseFor(permission string) bool {
	writesGroups := strings.HasSuffix(permission, "SecurityGroup") || strings.HasSuffix(permission, "SecurityGroupIngress")
	return writesGroups && !model.Writes(p.firewalls)
}

// try returns the error of each wanted permission's trial, for those that have one.
func (p *Provider) try(ctx context.Context, identity string, wanted []string) map[string]error {
	trials := p.balancerTrials(ctx, identity)
	maps.Copy(trials, p.ec2ReadTrials())
	maps.Copy(trials, p.ec2WriteTrials(ctx))
	tried := lists.Filter(wanted, func(permission string) bool { return trials[permission] != nil })
	errs := parallel.Map(ctx, readers, tried, func(ctx context.Context, permission string) error { return trials[permission](ctx) })
	outcomes := map[string]error{}
	for i, permission := range tried {
		outcomes[permission] = errs[i]
	}
	return outcomes
}

// principal matches the identity of an IAM user, which may have a path, or of an assumed role, which ends in its session.
var principal = regexp.MustCompile(`^arn:[\w-]+:(?:iam::\d+:user/(?:.*/)?([^/]+)|sts::\d+:assumed-role/([^/]+)/.*)$`)

// grantCommands returns the command that gives an identity an inline policy with some permissions.
func grantCommands(identity string, missing []string) []string {
	if len(missing) == 0 {
		return nil
	}
	put := "put-role-policy --role-name ROLE"
	if match := principal.FindStringSubmatch(identity); match != nil && match[1] != "" {
		put = "put-user-policy --user-name " + quote(match[1])
	} else if match != nil {
		put = "put-role-policy --role-name " + quote(match[2])
	}
	document := quotedJSON(policyOf(missing))
	return []string{fmt.Sprintf("aws iam %s --policy-name ballast-%.4x --policy-document %s", put, sha256.Sum256([]byte(document)), document)}
}
