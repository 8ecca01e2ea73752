package azure

import (
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
	tf "github.com/ballast/ballast/internal/terraform"
)

// strayRecord is a record whose site has been deleted, by hand or by upstream after a release.
type strayRecord struct {
	p *Provider
	balancerRef
	name string
}

func (r *strayRecord) key() model.Key {
	return model.Key{Kind: "probe", Name: r.name}
}

// Create implements provider.Body.
func (*strayRecord) Create() []provider.Edit { return nil }

// Update implements provider.Body.
func (*strayRecord) Update(provider.Body) []provider.Edit { return nil }

// Delete implements provider.Body.
func (r *strayRecord) Delete() []provider.Edit {
	return []provider.Edit{{Write: patchOf(part{in: r.p.balancer(r.balancerRef), removal: true, apply: func(balancer object) error {
		balancer.drop(probeList, func(name string) bool { return name == r.name })
		return nil
	}})}}
}

// translate gives it no form in Terraform, since the frontend brings a record of its own.
func (*strayRecord) translate(*translator) ([]tf.Resource, error) { return nil, nil }
