package engine

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/ballast/ballast/internal/lists"
)

// Inspection is what a load balancer's live settings, and other people's firewalls, come to.
type Inspection struct {
	// Check describes the health check, as in "HTTP on port 80, path /healthz".
	Check string
	// Blocked says, by a backend's name, what keeps the probes from it.
	Blocked map[string]string
	// Public lists what anyone on the internet can reach.
	Public []Ports
}

// Ports is a range of TCP or UDP ports.
type Ports struct {
	Protocol string
	From, To int
}

func (p Ports) String() string {
	text := p.Protocol + "/" + strconv.Itoa(p.From)
	if p.To != p.From {
		text += "-" + strconv.Itoa(p.To)
	}
	return text
}

// diagnose explains why some or all of a load balancer's backends get no traffic.
func diagnose(holding Holding, backends []Backend, inspection Inspection) []string {
	switch {
	case len(holding.Ports) == 0:
		return []string{"no port is open; apply it, unless all are meant to be stopped"}
	case len(backends) == 0:
		return []string{"it has no backends; check that its selector, instances or Nodes name VMs in the Cloud's network"}
	}
	byCause := map[string][]string{}
	for _, b := range backends {
		cause := inspection.Blocked[b.Name]
		switch b.Health {
		case Unhealthy:
			cause = cmp.Or(cause, "the health check fails ("+inspection.Check+")")
		case HealthUnknown:
			cause = cmp.Or(cause, "the health check has no verdict yet")
		default:
			continue
		}
		byCause[cause] = append(byCause[cause], b.Name)
	}
	return lists.Map(slices.Sorted(maps.Keys(byCause)), func(cause string) string { return lists.Abridge(byCause[cause], 5) + ": " + cause })
}

// DescribeCheck returns the text for an Inspection's Check.
func DescribeCheck(protocol string, port int, path string) string {
	text := protocol + " on the target port"
	if port > 0 {
		text = protocol + " on port " + strconv.Itoa(port)
	}
	if path != "" {
		text += ", path " + path
	}
	return text
}
