package report

import (
	"fmt"

	"github.com/ballast/ballast/internal/lists"
	"github.com/ballast/ballast/internal/model"
)

// noteAddresses lists the addresses that are retained, since they cost money, and those that are shared.
func (a *auditor) noteAddresses() {
	names := func(owners []model.Owner) string { return lists.Abridge(lists.Map(owners, model.Owner.String), 5) }
	for _, r := range a.Live.RetainedAddresses() {
		message := fmt.Sprintf("%s is retained for it, and the cloud may charge for that; free it with: ballast destroy --release-address %s",
			r.IP, r.IP)
		if !a.Manager.Covers(r.Manager) {
			message += " --manager " + string(r.Manager)
		}
		if len(r.UsedBy) > 0 {
			message = fmt.Sprintf("%s is retained for it, and is in use by %s", r.IP, names(r.UsedBy))
		}
		a.add(false, Finding{Kind: Retained, Owner: r.Owner, Resources: r.Resources, Message: message})
	}
	for _, owner := range a.Live.Owners() {
		if others := a.Live.SharersOf(owner); len(others) > 0 {
			message := fmt.Sprintf("it shares %s with %s", lists.Abridge(a.Live.Balancers[owner].Addresses, 2), names(others))
			a.add(false, Finding{Kind: Shared, Owner: owner, Message: message})
		}
	}
}
