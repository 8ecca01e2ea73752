package aws

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/ballast/ballast/internal/retry"
)

// A throttled provider stays below the rate at which AWS refills its buckets, which the whole account shares.
const (
	slowRate = 8
	slowFor  = 30 * time.Second
)

// pace spaces the calls for a while after one has been throttled.
type pace struct {
	limiter   *rate.Limiter
	slowUntil atomic.Int64
}

func newPace() *pace { return &pace{limiter: rate.NewLimiter(slowRate, slowRate)} }

func (p *pace) slowDown() { p.slowUntil.Store(time.Now().Add(slowFor).UnixNano()) }

func (p *pace) wait(ctx context.Context) error {
	if time.Now().UnixNano() >= p.slowUntil.Load() {
		return nil
	}
	return retry.Sleep(ctx, p.limiter.Reserve().Delay())
}
