package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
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
	Resources []ResourceRef
	// Unfit, if set, says why it cannot be adopted.
	Unfit string
	// Means is set on one that is not a Service's, and reports whether an intent declares it.
	Means func(Intent) bool
	// Resembles may be set on one that names no Service, and reports whether it could be a spec's.
	Resembles func(*Spec) bool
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

// search is the outcome of looking for one intent's legacy.
type search struct {
	found   *Legacy
	err     error
	warning string
}

// findLegacy goes by the surest sign there is: the UID, then the address, then the name.
func findLegacy(all []Legacy, intent Intent) search {
	signs := []func(*Legacy) bool{
		func(l *Legacy) bool { return intent.Origin.UID != "" && l.ID == ServiceID(intent.Origin.UID) },
		func(l *Legacy) bool { return l.hasAddressOf(intent) },
		func(l *Legacy) bool { return l.Means != nil && l.Means(intent) },
		func(l *Legacy) bool { return !intent.Origin.Known && l.Owner == intent.Owner },
	}
	for _, sign := range signs {
		switch found := matching(all, sign); len(found) {
		case 0:
		case 1:
			return search{found: found[0]}
		default:
			return search{err: fmt.Errorf("it could be %s, or %s; %s", found[0], found[1], howToTell)}
		}
	}
	if namesakes := matching(all, func(l *Legacy) bool { return l.Owner == intent.Owner }); len(namesakes) > 0 {
		return search{warning: fmt.Sprintf("%s, is for a Service of this name with another UID, and is left alone; "+
			"to take it over, name its address and adopt it", namesakes[0])}
	}
	unsure := intent.Owner.Kind == ServiceKind && !intent.Origin.Known
	if alike := matching(all, func(l *Legacy) bool { return unsure && l.Resembles != nil && l.Resembles(intent.Spec) }); len(alike) > 0 {
		return search{err: fmt.Errorf("%s, has the same ports and may be this Service's; %s", alike[0], howToTell)}
	}
	return search{}
}

const howToTell = "tell by the Service's UID, which --live supplies, or name the address"

func matching(all []Legacy, sign func(*Legacy) bool) []*Legacy {
	var found []*Legacy
	for i := range all {
		if l := &all[i]; l.Address != "" && sign(l) {
			found = append(found, l)
		}
	}
	return found
}

// hasAddressOf leaves another Service's alone, since upstream lets Services share an address.
func (l *Legacy) hasAddressOf(intent Intent) bool {
	names := func(address string) bool {
		return address != "" && (address == l.Address || slices.Contains(l.Aliases, address))
	}
	anothers := intent.Owner.Kind == ServiceKind && !l.Owner.IsZero() && l.Owner != intent.Owner
	return !anothers && (names(intent.Spec.Address) || names(intent.Origin.Address))
}

// searchLegacies looks for those of the intents that have no load balancer of ours.
func (inv *inventory) searchLegacies(intents []Intent) map[Owner]search {
	homeless := lists.Filter(intents, func(intent Intent) bool {
		_, exists := inv.holdings[intent.Owner]
		return intent.Spec != nil && intent.Err == nil && !exists
	})
	if len(homeless) == 0 {
		return nil
	}
	all, searches, takers := inv.Legacies(), map[Owner]search{}, map[*Legacy]Owner{}
	for _, intent := range homeless {
		s := findLegacy(all, intent)
		if rival, taken := takers[s.found]; taken && s.found != nil {
			s = search{err: fmt.Errorf("%s, is %s's too; %s", s.found, rival, howToTell)}
		}
		searches[intent.Owner], takers[s.found] = s, intent.Owner
	}
	return searches
}

// withLegacies returns the view for some intents, in which the legacies that they
// adopt are theirs already, under the builder as their manager.
func (inv *inventory) withLegacies(ctx context.Context, intents []Intent) *inventory {
	searches, adopted := inv.searchLegacies(intents), map[Owner]Legacy{}
	for _, intent := range intents {
		switch s := searches[intent.Owner]; {
		case s.found == nil:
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
