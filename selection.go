package ballast

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/engine/plan"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
	"github.com/ballast/ballast/internal/spec"
)

// Selection chooses load balancers that exist.
type Selection struct {
	// Names may leave out Namespace, which is then "default", and Kind, unless a
	// Service and a LoadBalancer have the same name.
	Names []Ref
	// Declared chooses the load balancers in a request. Their lifecycles hold, and
	// a Service with the annotation ballast.dev/release is released.
	Declared Request
	// All chooses every load balancer that the client's manager has in the cluster.
	All bool
	// ReleaseAddress also frees the addresses that are retained for them. They may be gone already.
	// A name may then also be a retained IP, which frees that address alone.
	ReleaseAddress bool
}

// withRetained lists the load balancers that exist, and those that have left only a retained address.
func withRetained(live *plan.Inventory) []provider.LiveLoadBalancer {
	all := maps.Clone(live.Balancers)
	for _, r := range live.RetainedAddresses() {
		if _, exists := all[r.Owner]; !exists {
			all[r.Owner] = provider.LiveLoadBalancer{Owner: r.Owner, Record: model.Record{Manager: r.Manager}}
		}
	}
	return slices.Collect(maps.Values(all))
}

// deletions treats a name that matches nothing as deleted already, so that a
// destroy can be repeated.
func (c *Client) deletions(s Selection, live *plan.Inventory) ([]model.Intent, error) {
	existing := live.LoadBalancers()
	if s.ReleaseAddress {
		existing = withRetained(live)
	}
	names, declared := owners(s.Names), map[model.Owner]model.Intent{}
	for _, checked := range convert(&c.cloud, s.Declared) {
		names = append(names, checked.Owner)
		declared[checked.Owner] = checked.Deletion()
	}
	names = append(names, owners(slices.Collect(maps.Keys(s.Declared.Invalid)))...)
	for _, lb := range existing {
		if s.All && c.manager.Covers(lb.Record.Manager) {
			names = append(names, lb.Owner)
		}
	}
	intents := map[model.Owner]model.Intent{}
	for _, name := range names {
		found, err := match(existing, name)
		intent := declared[found.Owner]
		intent.Owner = found.Owner
		missing, isMissing := errors.AsType[notFoundError](err)
		if ip, notIP := netip.ParseAddr(name.Name); isMissing && notIP == nil {
			if !s.ReleaseAddress {
				return nil, fmt.Errorf("%s is an address; name its load balancer, or to free a retained address, pass --release-address", ip)
			}
			intent = c.addressRelease(ip.String(), live)
		} else if isMissing {
			intent = model.Intent{Owner: missing.name, Warnings: []string{err.Error()}}
			kept, _ := match(withRetained(live), name) // the outcome then says what is retained
			intent.Owner.Kind = cmp.Or(name.Kind, kept.Owner.Kind, v1.KindLoadBalancer)
		} else if err != nil {
			return nil, err
		}
		intent.ReleaseAddress = s.ReleaseAddress
		intents[intent.Owner] = intent
	}
	return slices.Collect(maps.Values(intents)), nil
}

// addressRelease frees one address, and leaves alone the load balancer that it is retained for. The address names the intent.
func (c *Client) addressRelease(ip string, live *plan.Inventory) model.Intent {
	intent := model.Intent{Owner: model.Owner{Kind: model.ShareKind, Name: ip}, ReleaseAddress: true, Joins: []string{ip}}
	retained, balancers := live.RetainedAddresses(), live.LoadBalancers()
	i := slices.IndexFunc(retained, func(r plan.RetainedAddress) bool { return r.IP == ip })
	user := slices.IndexFunc(balancers, func(lb provider.LiveLoadBalancer) bool { return slices.Contains(lb.Addresses, ip) })
	switch {
	case user >= 0:
		intent.Err = fmt.Errorf("it is in use by %s; destroy that first", balancers[user].Owner)
	case i < 0:
		intent.Warnings = []string{"the cluster has no such retained address"}
	case !c.manager.Covers(retained[i].Manager):
		intent.Err = fmt.Errorf("it is retained by %q, and only that manager may release it; this run is %q", retained[i].Manager, c.manager)
	}
	return intent
}

func releases(existing []provider.LiveLoadBalancer, names []model.Owner) ([]model.Intent, error) {
	if len(names) == 0 {
		return nil, errors.New("name the load balancers to release")
	}
	picked, err := pick(existing, names)
	intents := map[model.Owner]model.Intent{}
	for _, lb := range picked {
		intents[lb.Owner] = model.Intent{Owner: lb.Owner, Release: true}
	}
	return slices.Collect(maps.Values(intents)), err
}

func pick(existing []provider.LiveLoadBalancer, names []model.Owner) ([]provider.LiveLoadBalancer, error) {
	if len(names) == 0 {
		return existing, nil
	}
	var picked []provider.LiveLoadBalancer
	var errs []error
	for _, name := range names {
		found, err := match(existing, name)
		picked = append(picked, found)
		errs = append(errs, err)
	}
	return picked, errors.Join(errs...)
}

func match(existing []provider.LiveLoadBalancer, name model.Owner) (provider.LiveLoadBalancer, error) {
	name.Namespace = cmp.Or(name.Namespace, "default")
	var found []provider.LiveLoadBalancer
	missing := notFoundError{name: name}
	for _, lb := range existing {
		switch owner := lb.Owner; {
		case owner.Name != name.Name:
		case owner.Namespace == name.Namespace && cmp.Or(name.Kind, owner.Kind) == owner.Kind:
			found = append(found, lb)
		default:
			missing.namesake = owner
		}
	}
	switch len(found) {
	case 0:
		return provider.LiveLoadBalancer{}, missing
	case 1:
		return found[0], nil
	default:
		return provider.LiveLoadBalancer{}, fmt.Errorf("%[1]s/%[2]s is both a Service and a LoadBalancer; write Service/%[1]s/%[2]s "+
			"or LoadBalancer/%[1]s/%[2]s",
			name.Namespace, name.Name)
	}
}

type notFoundError struct{ name, namesake model.Owner }

func (e notFoundError) Error() string {
	text := "the cluster has no load balancer " + e.name.Namespace + "/" + e.name.Name
	if !e.namesake.IsZero() {
		text += "; there is " + e.namesake.String()
	}
	return text
}

// candidates returns the load balancers that some names could mean.
func candidates(names []model.Owner) []model.Owner {
	var all []model.Owner
	for _, name := range names {
		all = append(all, spec.OwnerOf(name.Kind, name.Namespace, name.Name).Candidates()...)
	}
	return all
}
