package engine

import (
	"context"
	"fmt"
	"time"
)

// gatePoll is the time between looks at a Gate.
const gatePoll = 2 * time.Second

// Gate is a bounded wait for something that only time brings, such as health.
// When the bound passes, the write goes ahead with a warning.
type Gate struct {
	// For completes "waiting for".
	For   string
	Bound time.Duration
	Open  func(ctx context.Context) (bool, error)
}

// SuccessorGate holds back the removal of members until safe reports that it leaves
// a healthy one, or takes none. probing is how long a new member's probes take.
func SuccessorGate(probing time.Duration, safe func(context.Context) (bool, error)) *Gate {
	const grace = time.Minute
	return &Gate{For: "a healthy successor", Bound: grace + probing, Open: safe}
}

// Await reports whether the gate opened within its bound. A nil gate is open.
// waiting, if set, is called before the first pause.
func (g *Gate) Await(ctx context.Context, waiting func()) (bool, error) {
	if g == nil {
		return true, nil
	}
	for giveUp := time.Now().Add(g.Bound); ; waiting = nil {
		open, err := g.Open(ctx)
		switch {
		case err != nil:
			return false, fmt.Errorf("waiting for %s: %w", g.For, err)
		case open || time.Now().After(giveUp):
			return open, nil
		case waiting != nil:
			waiting()
		}
		if err := Sleep(ctx, gatePoll); err != nil {
			return false, err
		}
	}
}
