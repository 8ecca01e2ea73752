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

// retainedFor starts the comment before a resource that keeps an address. The load balancer follows.
const retainedFor = "# Retained for "

// These match the lines of an export that start a section or a resource, and that protect a resource. They have to keep
// matching the files of earlier releases. A user's text cannot look like these lines, since strings never span lines.
var (
	sectionLine  = regexp.MustCompile(`^# (\w+ \S+/\S+|shared resources)$`)
	resourceLine = regexp.MustCompile(`^resource "(\S+)" "(\S+)" \{$`)
	protectLine  = regexp.MustCompile(`^ {4}prevent_destroy += true$`)
)

// contents is what an unedited export holds.
type contents struct {
	// balancers says of each load balancer whether it is protected.
	balancers map[string]bool
	// resources has, for each resource, the load balancer for which it retains an address, or "".
	resources map[string]string
}

func contentsOf(text []byte) contents {
	c := contents{balancers: map[string]bool{}, resources: map[string]string{}}
	section, retainer := "", ""
	for line := range strings.SplitSeq(string(text), "\n") {
		if name, found := strings.CutPrefix(line, retainedFor); found {
			retainer = name
		} else if match := sectionLine.FindStringSubmatch(line); match != nil {
			section = match[1]
			c.balancers[section] = false
		} else if match := resourceLine.FindStringSubmatch(line); match != nil {
			c.resources[match[1]+"."+match[2]], retainer = retainer, ""
		} else if protectLine.MatchString(line) {
			c.balancers[section] = true
		}
	}
	delete(c.balancers, "shared resources")
	return c
}

// hasStoppedRetaining reports whether a load balancer is in the export, with retainAddress off.
func (c contents) hasStoppedRetaining(balancer string) bool {
	_, present := c.balancers[balancer]
	return present && !slices.Contains(slices.Collect(maps.Values(c.resources)), balancer)
}

// dropped lists the load balancers that Terraform will destroy once next replaces old. Dropping a protected
// load balancer or a retained address is an error, since prevent_destroy would disappear with its block.
func dropped(path string, old, next []byte) ([]string, error) {
	before, after := contentsOf(old), contentsOf(next)
	names := missing(before.balancers, after.balancers)
	var errs []error
	for _, name := range names {
		if before.balancers[name] {
			errs = append(errs, fmt.Errorf("%s protects %s, which is not in the input, so the file is left alone; "+
				"put it back, or to let Terraform destroy it, export it with protect off first", path, name))
		}
	}
	for _, resource := range missing(before.resources, after.resources) {
		if retainer := before.resources[resource]; retainer != "" && !after.hasStoppedRetaining(retainer) {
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
