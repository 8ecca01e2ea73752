package engine_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/engine"
	"github.com/ballast/ballast/internal/engine/plan"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/retry"
)

const writeTime = 10 * time.Second

// fakeCloud has the two shapes that GCE lacks. Each load balancer is a "group",
// whose ID the cloud assigns, and a "frontend" that refers to that ID and is one
// entry in a document that all share. Both hold the spec's address as their value.
type fakeCloud struct {
	mu      sync.Mutex
	objects map[model.Key]object
	serial  int

	observations, documentWrites int
	inFlight, mostInFlight       int
	// history lists the values that groups have been given.
	history []string
	// slow makes a group's writes take longer.
	slow map[string]time.Duration
	// forgetful accepts updates of groups without applying them.
	forgetful bool
}

type object struct{ id, value, groupID string }

func withFake(t *testing.T, concurrency int, test func(*testing.T, *fakeCloud, *engine.Engine)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		cloud := &fakeCloud{objects: map[model.Key]object{}, slow: map[string]time.Duration{}}
		test(t, cloud, engine.New(engine.Config{Provider: cloud, Planner: plan.Planner{Manager: "test"}, Concurrency: concurrency}))
	})
}

func owner(name string) model.Owner { return model.Owner{Kind: "Test", Name: name} }

func intents(value string, names ...string) []model.Intent {
	all := make([]model.Intent, len(names))
	for i, name := range names {
		all[i] = model.Intent{Owner: owner(name), Spec: &model.Spec{LoadBalancerSpec: v1.LoadBalancerSpec{Address: value}}}
	}
	return all
}

func names(n int) []string {
	all := make([]string, n)
	for i := range all {
		all[i] = fmt.Sprint("lb", i)
	}
	return all
}

func (c *fakeCloud) get(kind, name string) object {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.objects[model.Key{Kind: kind, Name: name}]
}

func (*fakeCloud) Scope() string { return "fake" }

func (c *fakeCloud) Observe(ctx context.Context, _ provider.Focus) (provider.Snapshot, error) {
	c.mu.Lock()
	c.observations++
	snapshot := fakeSnapshot{c, maps.Clone(c.objects)}
	c.mu.Unlock()
	return snapshot, retry.Sleep(ctx, 100*time.Millisecond)
}

// write takes its time, and then calls apply under the lock.
func (c *fakeCloud) write(ctx context.Context, takes time.Duration, apply func() error) error {
	c.mu.Lock()
	c.inFlight++
	c.mostInFlight = max(c.mostInFlight, c.inFlight)
	c.mu.Unlock()
	err := retry.Sleep(ctx, takes)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.inFlight--
	if err != nil {
		return err
	}
	return apply()
}

type fakeSnapshot struct {
	cloud   *fakeCloud
	objects map[model.Key]object
}

func (s fakeSnapshot) resource(key model.Key, value string) provider.Resource {
	r := provider.Resource{Key: key, Body: body{s.cloud, key, value}}
	if key.Kind == "frontend" {
		r.Needs = []model.Key{{Kind: "group", Name: key.Name}}
	}
	return r
}

func (s fakeSnapshot) Resources() (all []provider.Resource) {
	for key, o := range s.objects {
		r := s.resource(key, o.value)
		r.Owner = owner(key.Name)
		r.ID = o.id
		all = append(all, r)
	}
	return all
}

func (s fakeSnapshot) LoadBalancers() (all []provider.LiveLoadBalancer) {
	for key := range s.objects {
		if key.Kind == "group" {
			all = append(all, provider.LiveLoadBalancer{Owner: owner(key.Name), Record: model.Record{Manager: "test"}})
		}
	}
	return all
}

func (fakeSnapshot) RunningOperations(model.Owner) []provider.Operation { return nil }

func (fakeSnapshot) Serving(model.Owner) provider.Serving { return provider.Serving{} }
func (fakeSnapshot) Network() []string                    { return nil }

func (s fakeSnapshot) Describe(intents []model.Intent) []provider.Desired {
	designs := make([]provider.Desired, len(intents))
	for i, intent := range intents {
		if intent.Spec == nil {
			continue
		}
		group := s.resource(model.Key{Kind: "group", Name: intent.Owner.Name}, intent.Spec.Address)
		frontend := s.resource(model.Key{Kind: "frontend", Name: intent.Owner.Name}, intent.Spec.Address)
		if intent.Spec.Address == "cycle" {
			group.Needs = []model.Key{frontend.Key}
		}
		designs[i].Resources = []provider.Resource{frontend, group}
	}
	return designs
}

type body struct {
	cloud *fakeCloud
	key   model.Key
	value string
}

func (b body) Create() []provider.Edit { return []provider.Edit{b.edit(b.value)} }
func (b body) Delete() []provider.Edit { return []provider.Edit{b.edit("")} }

func (b body) Update(live provider.Body) []provider.Edit {
	if live.(body).value == b.value {
		return nil
	}
	return b.Create()
}

// edit deletes if value is empty.
func (b body) edit(value string) provider.Edit {
	c := b.cloud
	if b.key.Kind == "frontend" {
		return provider.Edit{Write: provider.Patch{Part: func(values *provider.Values) provider.Part {
			return part{c, b.key, object{value: value, groupID: values.Output(model.Key{Kind: "group", Name: b.key.Name}).ID}}
		}}}
	}
	return provider.Edit{Write: provider.Call(func(ctx context.Context, _ *provider.Values) (output provider.Output, err error) {
		provider.Accepted(ctx, "op-"+b.key.Name)
		err = c.write(ctx, writeTime+c.slow[b.key.Name], func() error {
			o, exists := c.objects[b.key]
			c.history = append(c.history, value)
			if !exists {
				c.serial++
				o.id = fmt.Sprint("id-", c.serial)
			}
			if _, used := c.objects[model.Key{Kind: "frontend", Name: b.key.Name}]; value == "" && used {
				return retry.Classify(retry.InUse, errors.New("in use"))
			}
			if !exists || !c.forgetful {
				o.value, output.ID = value, o.id
				c.put(b.key, o)
			}
			return nil
		})
		return output, err
	})}
}

func (c *fakeCloud) put(key model.Key, o object) {
	c.objects[key] = o
	if o.value == "" {
		delete(c.objects, key)
	}
}

type part struct {
	cloud *fakeCloud
	key   model.Key
	object
}

func (p part) Document() provider.Document { return p.cloud }

func (c *fakeCloud) Key() model.Key { return model.Key{Kind: "document", Name: "shared"} }

// Write refuses the whole document if any part's name starts with "bad".
func (c *fakeCloud) Write(ctx context.Context, parts []provider.Part) ([]provider.Output, error) {
	return make([]provider.Output, len(parts)), c.write(ctx, writeTime, func() error {
		c.documentWrites++
		if slices.ContainsFunc(parts, func(p provider.Part) bool { return strings.HasPrefix(p.(part).key.Name, "bad") }) {
			return errors.New("the document is invalid")
		}
		for _, p := range parts {
			c.put(p.(part).key, p.(part).object)
		}
		return nil
	})
}
