package alibaba

import (
	"github.com/ballast/ballast/internal/engine"
	"github.com/ballast/ballast/internal/lists"
)

// chooseBackends resolves the VMs. The cloud adds only those that are running.
func (d *designer) chooseBackends() error {
	roster := engine.Roster[vm]{
		Backends: d.Spec.Backends, Place: d.p.cloud.VPC, Warnings: &d.warnings, Matching: d.vms.matching,
		Named: func(reference string) (*vm, error) { return d.vms.named(reference, d.p.cloud.Region) },
	}
	found, err := roster.Find()
	if err != nil {
		return err
	}
	halted := lists.Without(lists.Filter(found, func(v vm) bool { return !v.running }), d.currentBackends())
	if len(halted) > 0 {
		d.warnings.Addf("%s cannot join while not running", lists.Abridge(lists.Map(halted, func(v vm) string { return v.name }), 5))
	}
	d.backends = roster.OrCurrent(lists.Without(found, halted), d.currentBackends)
	return nil
}

// currentBackends includes members that the list of VMs has left out.
func (d *designer) currentBackends() []vm {
	var current []vm
	seen := map[string]bool{}
	for _, t := range d.live.sites {
		for _, g := range t.groups {
			for _, m := range g.members {
				if m.serverType == ecsType && !seen[m.serverID] {
					seen[m.serverID], current = true, append(current, d.vms.byIDOrBare(m.serverID))
				}
			}
		}
	}
	return current
}
