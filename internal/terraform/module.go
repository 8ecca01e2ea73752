package terraform

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
)

// module is an export after translation.
type module struct {
	provider Provider
	imports  bool
	// sections has a section for each load balancer, then a section for the shared resources.
	sections []*section
	// translated holds the Terraform resources that stand for each of the provider's resources.
	translated map[model.Key][]*declaration
	// taken holds the addresses of resources and outputs.
	taken map[Address]bool
}

type section struct {
	owner     model.Owner
	resources []*declaration
	address   Value
	retains   bool
}

// declaration is a resource block, with what decides its depends_on and prevent_destroy.
type declaration struct {
	Resource
	needs     []model.Key
	protected bool
	title     model.Title
}

// Render returns the text of an export. It returns nil if any load balancer has an Err or
// gets an Err here, since Terraform would destroy whatever was left out.
func Render(export *Export, exporter Exporter) []byte {
	translator := exporter.Terraform(export)
	shared := &section{}
	m := &module{
		provider: translator.Provider(), imports: export.Live,
		translated: map[model.Key][]*declaration{}, taken: map[Address]bool{},
	}
	complete := true
	for _, lb := range export.LoadBalancers {
		if lb.Err == nil {
			lb.Err = m.add(translator, lb, shared)
		}
		complete = complete && lb.Err == nil
	}
	if !complete {
		return nil
	}
	for _, container := range translator.Containers() {
		shared.resources = append(shared.resources, &declaration{Resource: container})
	}
	m.sections = append(m.sections, shared)
	return withChecksum(m.write())
}

func (m *module) add(translator Translator, lb *Exported, shared *section) error {
	own := &section{owner: lb.Owner, address: translator.Address(lb), retains: lb.Record.Retain}
	m.sections = append(m.sections, own)
	errs := []error{m.reserve(At("output", outputName(lb.Owner)))}
	for _, r := range lb.Parts {
		if _, done := m.translated[r.Key]; done {
			continue
		}
		resources, err := translator.Translate(lb, r)
		if err != nil && !slices.ContainsFunc(errs, func(other error) bool { return other != nil && other.Error() == err.Error() }) {
			errs = append(errs, err)
		}
		in := own
		if r.Shared {
			in = shared
		}
		for _, resource := range resources {
			d := &declaration{Resource: resource, needs: r.Needs, title: r.Title, protected: lb.Record.Protect && !r.Shared || r.Title.Retained}
			in.resources = append(in.resources, d)
			m.translated[r.Key] = append(m.translated[r.Key], d)
			errs = append(errs, m.reserve(d.Address))
		}
	}
	return errors.Join(errs...)
}

func (m *module) reserve(a Address) error {
	if m.taken[a] {
		return fmt.Errorf("two things would both be called %s in Terraform; rename one", a)
	}
	m.taken[a] = true
	return nil
}

// dependencies returns a resource's depends_on: the resources that it needs, and does not refer to.
func (m *module) dependencies(d *declaration) []Address {
	var all []Address
	for _, key := range d.needs {
		for _, needed := range m.translated[key] {
			all = append(all, needed.Address)
		}
	}
	slices.SortFunc(all, func(a, b Address) int { return cmp.Compare(a.String(), b.String()) })
	return lists.Without(slices.Compact(all), d.Arguments.refers())
}

func outputName(owner model.Owner) string {
	name := owner.Namespace + "_" + owner.Name + "_address"
	if owner.IPv6 {
		name += "_ipv6"
	}
	if owner.Kind != v1.KindLoadBalancer {
		name = strings.ToLower(owner.Kind) + "_" + name
	}
	return identifier(name)
}
