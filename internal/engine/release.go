package engine

import "errors"

// NoManager is the manager of a load balancer that was released. Nobody writes as it.
const NoManager Manager = "none"

var errNoCarrier = errors.New("it is incomplete, and has nothing that could record a release; apply or destroy it")

// Carrier is a live Body that holds its load balancer's Record.
type Carrier interface {
	// Rewrite returns the edits that store another record, and change nothing else.
	Rewrite(record Record) []Edit
}

// release adds the steps that give a load balancer up, and leave it serving.
func (d *draft) release(e *entry) error {
	holding, exists := d.live.holdings[e.Owner]
	record := holding.Record
	record.Manager = NoManager
	for _, r := range d.live.byOwner[e.Owner] {
		d.rewriteRecord(e, r, record, "the load balancer is released, and goes on serving")
	}
	if exists && holding.Record != record && len(e.nodes) == 0 {
		return errNoCarrier
	}
	return nil
}
