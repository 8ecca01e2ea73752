package spec

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/ptr"
)

func (c *Checked) checkBackends() {
	backends := c.Spec.Backends
	switch {
	case backends.Selector != nil && backends.Instances != nil:
		c.Problems.Addf("spec.backends", "takes selector or instances, not both")
	case backends.Selector == nil && backends.Instances == nil:
		c.Problems.Addf("spec.backends", "needs selector or instances; for no backends at all, write instances: []")
	case backends.Selector != nil && len(backends.Selector) == 0:
		c.Problems.Addf("spec.backends.selector", "is empty, and would choose every VM; give at least one label")
	}
	for i, instance := range backends.Instances {
		if strings.TrimSpace(instance) == "" {
			c.Problems.Addf(fmt.Sprintf("spec.backends.instances[%d]", i), "is empty")
		}
	}
	for i, name := range backends.Exclude {
		if strings.TrimSpace(name) == "" {
			c.Problems.Addf(fmt.Sprintf("spec.backends.exclude[%d]", i), "is empty")
		}
	}
	if backends.Pool != "" {
		checkName(&c.Problems, "spec.backends.pool", backends.Pool, validation.IsDNS1123Label, 63)
	}
}

// CheckPools fails all load balancers that name a pool, if they define it differently.
func CheckPools(all []*Checked) {
	type poolID struct{ namespace, name string }
	users := map[poolID][]*Checked{}
	for _, c := range all {
		if pool := c.Spec.Backends.Pool; pool != "" {
			id := poolID{c.Owner.Namespace, pool}
			users[id] = append(users[id], c)
		}
	}
	for id, group := range users {
		for _, c := range group {
			differs := func(other *Checked) bool { return !sameMembers(c.Spec.Backends, other.Spec.Backends) }
			if i := slices.IndexFunc(group, differs); i >= 0 {
				c.Problems.Addf("spec.backends", "%s defines the pool %q differently", group[i].Owner, id.name)
			}
		}
	}
}

func sameMembers(a, b v1.Backends) bool {
	return maps.Equal(a.Selector, b.Selector) && slices.Equal(lists.Set(a.Instances), lists.Set(b.Instances)) &&
		slices.Equal(lists.Set(a.Exclude), lists.Set(b.Exclude))
}

// longestHealthTimeout keeps a mistyped unit from holding a run for days.
const longestHealthTimeout = 24 * time.Hour

var quorumForm = regexp.MustCompile(`^(\d{1,5}|(\d{1,2}|100)%)$`)

// normalizeRollout checks minHealthy, healthTimeout and drain. It replaces an invalid value with the
// default, since a Service's members follow the Nodes even while its spec is invalid.
func (c *Checked) normalizeRollout() {
	backends := &c.Spec.Backends
	if backends.MinHealthy != nil {
		text := strings.TrimSpace(backends.MinHealthy.String())
		backends.MinHealthy = new(intstr.Parse(text))
		if !quorumForm.MatchString(text) {
			c.Problems.Addf("spec.backends.minHealthy", "must be a count such as 2, or a whole percentage up to 100%%, not %q", text)
			backends.MinHealthy = nil
		}
	}
	if timeout := backends.HealthTimeout.Duration; timeout < 0 || timeout > longestHealthTimeout {
		c.Problems.Addf("spec.backends.healthTimeout", "must be from 0s to 24h, not %s", timeout)
		backends.HealthTimeout.Duration = 0
	}
	if drain := ptr.Value(backends.Drain).Duration; drain < 0 || drain > model.LongestDrain || drain%time.Second != 0 {
		c.Problems.Addf("spec.backends.drain", "must be whole seconds from 0s to 1h, not %s", drain)
		backends.Drain = nil
	}
}
