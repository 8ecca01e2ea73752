// Package manifest reads files into objects, and remembers where each field was.
package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/service"
	"github.com/ballast/ballast/internal/spec"
)

// Input is the objects in a set of files.
type Input struct {
	LoadBalancers []v1.LoadBalancer
	// Services holds the Services that ask Ballast for a load balancer.
	Services []corev1.Service
	// OthersServices holds the Services that ask another controller for a load balancer.
	OthersServices []corev1.Service
	Nodes          []corev1.Node
	EndpointSlices []discoveryv1.EndpointSlice
	// Cloud is nil if there is none.
	Cloud       *v1.Cloud
	CloudSource Source

	// Sources says where each load balancer is declared. Invalid has the errors of any that could not be read whole.
	Sources map[model.Owner]Source
	Invalid map[model.Owner]error
	// Unidentified holds the load balancers whose name or namespace is missing, invalid or misplaced.
	Unidentified map[model.Owner]bool

	// Skipped counts the objects that are not for Ballast.
	Skipped int
	// Notes are for the user, and stop nothing.
	Notes []string

	nodeSources map[string]Source
	live        bool
}

// Load reads files, folders and, for "-", stdin. It fails if anything cannot be
// parsed or is defined twice; a fault within one load balancer goes into Invalid.
func Load(paths []string, stdin io.Reader) (*Input, error) { return load(paths, stdin, false) }

// LoadLive is Load for a file of a cluster's objects. It also reads the addresses in the Services' status.
func LoadLive(path string, stdin io.Reader) (*Input, error) { return load([]string{path}, stdin, true) }

func load(paths []string, stdin io.Reader, live bool) (*Input, error) {
	l := loader{stdin: stdin, remaining: MaxBytes, Input: &Input{
		Sources: map[model.Owner]Source{}, Invalid: map[model.Owner]error{},
		Unidentified: map[model.Owner]bool{}, nodeSources: map[string]Source{}, live: live,
	}}
	var errs []error
	for _, path := range paths {
		errs = append(errs, l.loadPath(path))
	}
	return l.Input, errors.Join(errs...)
}

type typeMeta struct{ apiVersion, kind string }

// add takes in one document or list item. implied is the type of a typed list's items.
func (in *Input) add(source Source, implied typeMeta) error {
	root := source.root
	switch {
	case isNull(root):
		return nil
	case root.Kind == yaml.SequenceNode:
		return in.addItems(source, root, implied)
	case root.Kind != yaml.MappingNode:
		return source.problem("", "expected an object with apiVersion and kind, not %s", describe(root))
	}
	if _, repeated := pairs(root); len(repeated) > 0 {
		key := repeated[0].key
		return &Problem{File: source.file, Line: key.Line, Field: key.Value, Message: "is set twice in one object; is a --- missing?"}
	}
	meta := typeMeta{cmp.Or(text(root, "apiVersion"), implied.apiVersion), cmp.Or(text(root, "kind"), implied.kind)}
	if items, ok := lookUp(root, "items"); ok && strings.HasSuffix(meta.kind, "List") && isList(items.value) {
		return in.addItems(source, items.value, typeMeta{meta.apiVersion, strings.TrimSuffix(meta.kind, "List")})
	}
	switch meta {
	case typeMeta{v1.APIVersion, v1.KindLoadBalancer}:
		return in.addLoadBalancer(source)
	case typeMeta{v1.APIVersion, v1.KindCloud}:
		return in.addCloud(source)
	case typeMeta{"v1", service.Kind}:
		return in.addService(source)
	case typeMeta{"v1", "Node"}:
		return in.addNode(source)
	case typeMeta{"discovery.k8s.io/v1", "EndpointSlice"}:
		return in.addEndpointSlice(source)
	}
	in.Skipped++
	return checkForeign(source, meta)
}

func (in *Input) addItems(source Source, list *yaml.Node, implied typeMeta) error {
	var errs []error
	for _, item := range list.Content {
		errs = append(errs, in.add(Source{source.file, resolve(item)}, implied))
	}
	return errors.Join(errs...)
}

func (in *Input) addLoadBalancer(source Source) error {
	lb, d := decode[v1.LoadBalancer](source.root, false)
	// Commenting out the last source range opens the load balancer to everyone, so warn of that.
	if body, ok := lookUp(source.root, "spec"); ok {
		if ranges, written := lookUp(body.value, "sourceRanges"); written && isNull(ranges.value) {
			in.Notes = append(in.Notes, fmt.Sprintf("%s:%d: sourceRanges is empty, which admits everyone, as if it were left out",
				source.file, ranges.key.Line))
		}
	}
	in.LoadBalancers = append(in.LoadBalancers, *lb)
	return in.register(spec.OwnerOf(v1.KindLoadBalancer, lb.Namespace, lb.Name), source, d)
}

// anyFaulty reports whether any of the fields has a problem, or is misspelt.
func (d *decoder) anyFaulty(fields ...string) bool {
	return slices.ContainsFunc(fields, func(field string) bool {
		return slices.Contains(d.meant, field) || slices.ContainsFunc(d.problems, func(p *model.FieldError) bool { return p.Field == field })
	})
}

func (in *Input) register(owner model.Owner, source Source, d *decoder) error {
	if first, defined := in.Sources[owner]; defined {
		return source.problem("", "%s is defined twice, first at %s", owner, first)
	}
	in.Sources[owner] = source
	if len(d.problems) > 0 {
		in.Invalid[owner] = d.problems.Err()
	}
	strayNamespace := slices.ContainsFunc(d.problems, func(p *model.FieldError) bool { return p.Field == "namespace" })
	if !spec.ValidOwner(owner) || strayNamespace || d.anyFaulty("metadata", "metadata.name", "metadata.namespace") {
		in.Unidentified[owner] = true
	}
	return nil
}

func (in *Input) addCloud(source Source) error {
	if in.Cloud != nil {
		return source.problem("", "a run takes one Cloud, and there is another at %s", in.CloudSource)
	}
	cloud, d := decode[v1.Cloud](source.root, false)
	in.Cloud = cloud
	in.CloudSource = source
	return source.Locate(d.problems.Err())
}

// addNode accepts unknown fields, since Nodes come from a cluster that may be newer than Ballast.
func (in *Input) addNode(source Source) error {
	node, d := decode[corev1.Node](source.root, true)
	if node.Name == "" {
		d.problems.Addf("metadata.name", "is required")
	} else if first, defined := in.nodeSources[node.Name]; defined {
		return source.problem("", "Node %s is defined twice, first at %s", node.Name, first)
	}
	in.Nodes = append(in.Nodes, *node)
	in.nodeSources[node.Name] = source
	return source.Locate(d.problems.Err())
}

func (in *Input) addEndpointSlice(source Source) error {
	slice, d := decode[discoveryv1.EndpointSlice](source.root, true)
	in.EndpointSlices = append(in.EndpointSlices, *slice)
	in.Skipped++ // it counts only with --live
	return source.Locate(d.problems.Err())
}
