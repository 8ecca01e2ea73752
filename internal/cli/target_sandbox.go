package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/ballast/ballast"
	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/sandbox/alibaba"
	"github.com/ballast/ballast/internal/sandbox/azure"
	"github.com/ballast/ballast/internal/sandbox/gce"
	"github.com/ballast/ballast/internal/sandbox/remote"
)

const (
	sandboxVariable = "BALLAST_SANDBOX"
	sandboxCluster  = "sandbox"
	sandboxToken    = "sandbox"
)

// sandboxCloud keeps only what a declared Cloud says about load balancers, not where they go.
func (t *targetFlags) sandboxCloud(declared *v1.Cloud) (*v1.Cloud, error) {
	from := cmp.Or(declared, &v1.Cloud{}).Spec
	to := v1.CloudSpec{Cluster: cmp.Or(t.cluster, sandboxCluster), NodeSelector: map[string]string{}, FirewallLifecycle: from.FirewallLifecycle}
	switch t.sandbox {
	case gce.Name:
		to.GCE = &v1.GCECloud{Project: gce.Project, Region: gce.Region, Network: gce.Network, GCEOptions: cmp.Or(from.GCE, &v1.GCECloud{}).GCEOptions}
	case azure.Name:
		to.Azure = &v1.AzureCloud{
			Subscription: azure.Subscription, ResourceGroup: azure.ResourceGroup, Location: azure.Location,
			VirtualNetwork: azure.VirtualNetwork, SecurityGroup: azure.SecurityGroup, AzureOptions: cmp.Or(from.Azure, &v1.AzureCloud{}).AzureOptions,
		}
		to.Azure.Subnet = azure.Subnet
	case alibaba.Name:
		to.Alibaba = &v1.AlibabaCloud{Region: alibaba.Region, VPC: alibaba.VPC, AlibabaOptions: cmp.Or(from.Alibaba, &v1.AlibabaCloud{}).AlibabaOptions}
		to.Alibaba.VSwitch = alibaba.VSwitch
	default:
		return nil, fmt.Errorf("--sandbox takes gce, azure or alibaba, not %q", t.sandbox)
	}
	return &v1.Cloud{Spec: to}, nil
}

func setEndpoint(cloud *v1.Cloud, url string) {
	switch {
	case cloud.Spec.GCE != nil:
		cloud.Spec.GCE.Endpoint = url
	case cloud.Spec.Azure != nil:
		cloud.Spec.Azure.Endpoint = url
	default:
		cloud.Spec.Alibaba.Endpoint = url
	}
}

// aimAtSandbox fills in the sandbox's endpoint and credentials. It returns nil for a real cloud.
func (a *app) aimAtSandbox(ctx context.Context, t *targetFlags, cloud *v1.Cloud, options *ballast.Options) (*remote.Sandbox, error) {
	if t.sandbox == "" {
		return nil, nil
	}
	sandbox, err := a.reachSandbox(ctx)
	if err != nil {
		return nil, err
	}
	setEndpoint(cloud, sandbox.URL)
	options.AccessToken, options.AccessKeyID, options.AccessKeySecret = sandboxToken, alibaba.AccessKeyID, alibaba.AccessKeySecret
	return sandbox, nil
}

func (a *app) reachSandbox(ctx context.Context) (*remote.Sandbox, error) {
	if os.Getenv(sandboxVariable) != "" {
		return findSandbox(ctx)
	}
	background, err := remote.UserBackground()
	if err != nil {
		return nil, err
	}
	sandbox, started, err := background.Ensure(ctx, "sandbox", "run")
	if err == nil && started {
		a.log.line(plain("Started a sandbox in the background at %s. Stop it with \"ballast sandbox stop\".", sandbox.URL).faint())
	}
	return sandbox, err
}

// findSandbox returns the sandbox that commands would use, without starting one.
func findSandbox(ctx context.Context) (*remote.Sandbox, error) {
	if address := os.Getenv(sandboxVariable); address != "" {
		sandbox, err := remote.Dial(ctx, address)
		if err != nil {
			return nil, fmt.Errorf("%s: %w; start one with \"ballast sandbox run\", or unset the variable", sandboxVariable, err)
		}
		return sandbox, nil
	}
	background, err := remote.UserBackground()
	if err != nil {
		return nil, err
	}
	return background.Find(ctx)
}
