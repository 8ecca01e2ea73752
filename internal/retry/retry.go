// Package retry sorts a cloud's errors into classes, and has the one policy for repeating calls.
package retry

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"
)

// The retry policy. A call that was certainly not applied is repeated. After a
// conflict, or a write whose outcome is unknown, the job observes and plans again.
const (
	firstPause   = 200 * time.Millisecond
	longestPause = 10 * time.Second

	// transientTries bounds the tries of a read that fails with no clear cause.
	transientTries = 6
	// longestWait limits the wait for a busy resource or a rate limit. It is long enough to see a per-minute quota refill twice.
	longestWait = 150 * time.Second
	// longestQueue limits the wait for a resource that is busy with one operation after another.
	longestQueue = 10 * time.Minute
)

// CallBound is how long a provider gives one HTTP exchange.
const CallBound = 30 * time.Second

// Read calls a function that has no side effects until it succeeds or the
// retry policy gives up.
func Read[T any](ctx context.Context, read func() (T, error)) (T, error) {
	var result T
	err := Do(ctx, transientTries, nil, func() (err error) {
		result, err = read()
		return err
	})
	return result, err
}

type busyKey struct{}

// WhileBusy returns a context under which calls to a busy resource are repeated for at most
// limit. It is for an observation that can do without that resource.
func WhileBusy(ctx context.Context, limit time.Duration) context.Context {
	return context.WithValue(ctx, busyKey{}, limit)
}

// Do repeats call while its error is Busy or Throttled. It gives up after tries errors that
// are Transient. Before each pause it calls notify, which may be nil.
func Do(ctx context.Context, tries int, notify func(error), call func() error) error {
	wait := patience{start: time.Now(), since: time.Now()}
	for attempt := 0; ; attempt++ {
		err := call()
		switch ClassOf(err) {
		case Busy, Throttled:
			if wait.endsWith(ctx, err) {
				return err
			}
		case Transient:
			tries--
			if tries <= 0 {
				return err
			}
		default:
			return err
		}
		if notify != nil && ctx.Err() == nil {
			notify(err)
		}
		asked, _ := errors.AsType[delayed](err)
		if Sleep(ctx, min(asked.delay, longestWait)+Pause(attempt)) != nil {
			return err
		}
	}
}

// patience limits the wait of one call.
type patience struct {
	start time.Time
	// since is when operation was first in the way.
	since     time.Time
	operation string
}

// endsWith reports whether to give up after err. A new operation in the way shows that the
// resource is not stuck, so the wait begins again.
func (p *patience) endsWith(ctx context.Context, err error) bool {
	if q, ok := errors.AsType[queued](err); ok && q.operation != p.operation {
		p.operation, p.since = q.operation, time.Now()
	}
	if limit, ok := ctx.Value(busyKey{}).(time.Duration); ok && ClassOf(err) == Busy && time.Since(p.start) >= limit {
		return true
	}
	return time.Since(p.since) > longestWait || time.Since(p.start) > longestQueue
}

// WorthReplanning reports whether a fresh look at the cloud could get past err.
func WorthReplanning(err error) bool {
	class := ClassOf(err)
	return class == Absent || class == Conflict || class == Transient
}

// Pause returns the delay before a retry, which doubles with each attempt. Its jitter spreads calls that failed together.
func Pause(attempt int) time.Duration {
	d := min(firstPause<<min(attempt, 10), longestPause)
	return d/2 + rand.N(d/2)
}

// Sleep waits for d, or returns the cause of ctx's end.
func Sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
