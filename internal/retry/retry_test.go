package retry

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"
)

func TestWaitForABusyResource(t *testing.T) {
	for _, c := range []struct {
		name string
		// The resource is free after busy, and each operation on it lasts for each.
		busy, each time.Duration
		succeeds   bool
		waits      time.Duration
	}{
		{"one short operation", time.Minute, time.Hour, true, time.Minute},
		{"one stuck operation", time.Hour, time.Hour, false, longestWait},
		{"a long queue", 5 * time.Minute, 25 * time.Second, true, 5 * time.Minute},
		{"a queue with no end", time.Hour, 25 * time.Second, false, longestQueue},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			err := Do(t.Context(), 1, nil, func() error {
				if time.Since(start) >= c.busy {
					return nil
				}
				return Behind(strconv.Itoa(int(time.Since(start)/c.each)), Errorf(Busy, "locked"))
			})
			if waited := time.Since(start); (err == nil) != c.succeeds || waited < c.waits || waited > c.waits+longestPause {
				t.Errorf("%s: got the error %v after %s, want a wait of %s", c.name, err, waited, c.waits)
			}
		})
	}
}
