package report

import (
	"fmt"
	"slices"

	"github.com/ballast/ballast/internal/engine/plan"
	"github.com/ballast/ballast/internal/model"
	"github.com/ballast/ballast/internal/provider"
)

func (a *auditor) findLeaks(services []model.Intent) {
	var strays []provider.Upstream
	ownClusters := map[string]bool{}
	for _, l := range a.Live.Upstream() {
		switch i := slices.IndexFunc(services, func(intent model.Intent) bool { return a.accountsFor(intent, l) }); {
		case i >= 0:
			ownClusters[l.Cluster] = l.Cluster != ""
			a.add(false, Finding{Kind: FromUpstream, Owner: services[i].Owner, Resources: l.Resources, Message: string(l.Controller) + " serves it"})
		case l.Names == nil:
			strays = append(strays, l)
		}
	}
	for _, l := range strays {
		a.add(true, Finding{Kind: FromUpstream, Owner: l.Owner, Resources: l.Resources, Message: describeStray(l, ownClusters[l.Cluster])})
	}
}

func (a *auditor) accountsFor(service model.Intent, l provider.Upstream) bool {
	if found := a.searches[service.Owner].Found; found != nil {
		return found.ID == l.ID && found.Address == l.Address
	}
	existing, exists := a.Live.Balancers[service.Owner]
	ours := exists && existing.Record.Manager != model.NoManager
	namesake := l.Owner == service.Owner && (!service.Origin.Known || plan.HasAddressOf(&l, service) ||
		service.Spec == nil && service.Origin.Address == "")
	return !ours && (plan.HasUIDOf(&l, service) || namesake)
}

func describeStray(l provider.Upstream, ofThisCluster bool) string {
	text := fmt.Sprintf("%s built %s", l.Controller, l.ID)
	if l.Address != "" {
		text += " at " + l.Address
	}
	switch text += ", and no Service in the input accounts for it"; {
	case ofThisCluster:
		return text + "; it has this cluster's ID, so it has leaked unless the input is incomplete"
	case l.Cluster != "":
		return text + "; it has the cluster ID " + l.Cluster + ", and may be in use by that cluster"
	}
	return text + "; it does not say which cluster it is of, and may be in use by another"
}
