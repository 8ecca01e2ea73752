package aws

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ballast/ballast/internal/retry"
)

const shortestPoll, longestPoll = 250 * time.Millisecond, 4 * time.Second

// repeatWhile repeats work for as long as its error is one that passes, up to a bound. It returns the last error.
func repeatWhile(ctx context.Context, bound time.Duration, passes func(error) bool, work func() error) error {
	for started := time.Now(); ; {
		err := work()
		waited := time.Since(started)
		if err == nil || !passes(err) || waited >= bound {
			return err
		}
		if retry.Sleep(ctx, min(max(waited/4, shortestPoll), longestPoll)) != nil {
			return err
		}
	}
}

// pendingError says what a poll is still waiting for.
type pendingError string

func (e pendingError) Error() string { return string(e) }

func isPending(err error) bool {
	_, pending := errors.AsType[pendingError](err)
	return pending
}

// poll repeats a look at the cloud for as long as it returns a pendingError. If the time runs out, the error calls for a new plan.
func poll(ctx context.Context, bound time.Duration, look func() error) error {
	err := repeatWhile(ctx, bound, isPending, look)
	if isPending(err) {
		return retry.OutcomeUnknown(fmt.Errorf("%w after %s", err, bound))
	}
	return err
}
