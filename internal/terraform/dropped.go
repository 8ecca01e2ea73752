package terraform

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/ballast/ballast/internal/lists"
)

// The comments by which a later export knows what is retained.
const (
	// retainedFor goes before a resource that keeps an address. The load balancer follows.
	retainedFor = "# Retained for "
	// retains goes in the section of a load balancer that asks for that.
	retains = "# It retains its address."
)

// These match the lines of an export that start a section or a resource, and that protect a resource. They have to keep
// matching the files of earlier releases. A user's text cannot look like these lines, since strings never span lines.
var (
	sectionLine  = regexp.MustCompile(`^# (\w+ \S+/\S+|shared resources)$`)
	resourceLine = regexp.MustCompile(`^resource "(\S+)" "(\S+)" \{$`)
	protectLine  = regexp.MustCompile(`^ {4}prevent_destroy += true$`)
)

// contents is what an unedited export holds.
type contents struct {
	balancers map[string]savedBalancer
	resources map[string]savedResource
}

type savedBalancer struct{ protected, retains bool }

// savedResource names the load balancer in whose section a resource is, and the one for which it retains an address, if any.
type savedResource struct{ section, retainer string }

func contentsOf(text []byte) contents {
	c := contents{balancers: map[string]savedBalancer{}, resources: map[string]savedResource{}}
	section, retainer := "", ""
	for line := range strings.SplitSeq(string(text), "\n") {
		if name, found := strings.CutPrefix(line, retainedFor); found {
			retainer = name
		} else if match := sectionLine.FindStringSubmatch(line); match != nil {
			section = match[1]
		} else if match := resourceLine.FindStringSubmatch(line); match != nil {
			c.resources[match[1]+"."+match[2]], retainer = savedResource{section, retainer}, ""
		}
		if lb := c.balancers[section]; section != "" && section != "shared resources" {
			c.balancers[section] = savedBalancer{lb.protected || protectLine.MatchString(line), lb.retains || line == retains}
		}
	}
	return c
}

// renamed lists the load balancers whose resources belong, in the next export, to a load balancer that is new.
func (c contents) renamed(next contents) (names []string) {
	for name, r := range c.resources {
		heir := next.resources[name].section
		_, was := c.balancers[heir]
		if _, is := next.balancers[heir]; is && !was {
			names = append(names, r.section)
		}
	}
	return names
}

// dropped lists the load balancers that Terraform will destroy once next replaces old. Dropping a protected
// load balancer or a retained address is an error, since prevent_destroy would disappear with its block.
func dropped(path string, old, next []byte) ([]string, error) {
	before, after := contentsOf(old), contentsOf(next)
	names := lists.Without(missing(before.balancers, after.balancers), before.renamed(after))
	var errs []error
	for _, name := range names {
		if before.balancers[name].protected {
			errs = append(errs, fmt.Errorf("%s protects %s, which is not in the input, so the file is left alone; "+
				"put it back, or to let Terraform destroy it, export it with protect off first", path, name))
		}
	}
	for _, resource := range missing(before.resources, after.resources) {
		retainer := before.resources[resource].retainer
		if lb, stays := after.balancers[retainer]; retainer != "" && (!stays || lb.retains) {
			errs = append(errs, fmt.Errorf("%s retains an address of %s in %s, which the input no longer uses, so the file is left alone; "+
				"put it back, or to let Terraform give it up, export it with retainAddress off first", path, retainer, resource))
		}
	}
	return names, errors.Join(errs...)
}

// missing returns the keys that only before has, in order.
func missing[V any](before, after map[string]V) []string {
	return lists.Without(slices.Sorted(maps.Keys(before)), slices.Collect(maps.Keys(after)))
}
