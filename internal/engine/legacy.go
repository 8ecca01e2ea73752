package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ballast/ballast/internal/lists"
)

// ServiceKind is the Kind of the owners that Kubernetes Services declare.
const ServiceKind = "Service"

// Legacy is a load balancer that an upstream controller built, or what is left of one.
type Legacy struct {
	Builder Manager
	// ID is what upstream named it: as a rule, ServiceID of its Service's UID.
	ID string
	// Owner is the Service that its marks name. It is zero if they name none.
	Owner Owner
	// Cluster is upstream's ID for the Kubernetes cluster, if the marks give one.
	Cluster string
	// Address is empty if only parts are left that hold none. Aliases are other names for it.
	Address   string
	Aliases   []string
	Internal  bool
	Ports     []Ports
	Resources []ResourceRef
	// Unfit, if set, says why it cannot be adopted.
	Unfit string
	// Names is set on one that is not a Service's, and lists the LoadBalancers that mean it.
	// Suits then reports whether one of another name does.
	Names []string
	Suits func(Intent) bool
	// AdmitsBeyond reports whether clients outside some source ranges get through.
	AdmitsBeyond func(ranges []string) bool
}

// Origin is what Kubernetes knows of a Service.
type Origin struct {
	// Known is set if there is a UID, or if the Service is known to have none yet.
	Known bool
	UID   string
	// Address is the one in its status.
	Address string
}

// ServiceID is the name that upstream controllers derive from a Service's UID.
func ServiceID(uid string) string {
	const length = 32
	id := "a" + strings.ReplaceAll(uid, "-", "")
	return id[:min(len(id), length)]
}

// ServiceNamed reads "namespace/name", as upstream's marks have it. It is zero for other text.
func ServiceNamed(text string) Owner {
	namespace, name, _ := strings.Cut(text, "/")
	if namespace == "" || name == "" {
		return Owner{}
	}
	return Owner{Kind: ServiceKind, Namespace: namespace, Name: name}
}

func (l Legacy) String() string {
	return fmt.Sprintf("the load balancer %s at %s, which %s built", l.ID, l.Address, l.Builder)
}

// CheckKinship refuses to adopt a load balancer that shares no backend with its
// declaration, since a namesake in another cluster looks just like that.
func CheckKinship[Backend comparable](live, declared []Backend) error {
	if len(live) == 0 || len(declared) == 0 || len(lists.Common(live, declared)) > 0 {
		return nil
	}
	return errors.New("the load balancer to adopt has none of the declared backends, so it may be another cluster's; " +
		"adopt it with at least one of those that it has")
}

// withLegacies returns the view for some intents, in which the legacies that they
// adopt are theirs already, under the builder as their manager.
func (inv *inventory) withLegacies(ctx context.Context, intents []Intent) *inventory {
	searches, adopted := inv.searchLegacies(intents), map[Owner]Legacy{}
	for _, intent := range intents {
		switch s := searches[intent.Owner]; {
		case s.found == nil || intent.Err != nil:
		case s.found.Unfit != "":
			searches[intent.Owner] = search{err: fmt.Errorf("it has %s; that cannot be adopted, since %s, and a second one would get another address", s.found, s.found.Unfit)}
		case !intent.Adopt:
			searches[intent.Owner] = search{err: fmt.Errorf("it has %s; to take that over with its address, stop that controller and %s; "+
				"to get a new address, have that controller delete it first", s.found, howToAdopt)}
		default:
			adopted[intent.Owner] = *s.found
		}
	}
	view := inv.adopting(ctx, adopted)
	view.searches = searches
	return view
}

// adopting returns a copy.
func (inv *inventory) adopting(ctx context.Context, legacies map[Owner]Legacy) *inventory {
	if len(legacies) > 0 {
		return newInventory(inv.Adopting(ctx, legacies), inv.firewalls)
	}
	return new(*inv)
}
