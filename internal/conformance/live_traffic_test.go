package conformance

import (
	"context"
	"fmt"
	"io"
	"net"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ballast/ballast"
	v1 "github.com/ballast/ballast/api/v1"
	"github.com/ballast/ballast/internal/lists"
)

// staying lists the TCP endpoints that are open to everyone before, during and after a stage.
func staying(from []lb, next stage, before map[string]ballast.Status) (endpoints []string) {
	public := func(l lb) []int32 {
		open := lists.Filter(l.parsedPorts(), func(p v1.Port) bool {
			return p.Protocol == v1.TCP && !p.Stopped && l.sources == nil && !l.internal && len(l.members()) > 0
		})
		return lists.Map(open, func(p v1.Port) int32 { return p.Port })
	}
	for _, old := range from {
		if l, stays := named(next.lbs, old.name); stays && next.impact() == ballast.NoImpact {
			for _, port := range lists.Common(public(old), public(l)) {
				endpoints = append(endpoints, net.JoinHostPort(before[old.name].Address, strconv.Itoa(int(port))))
			}
		}
	}
	return endpoints
}

// keepBusy connects again and again to those of the endpoints that answer now, until it
// is stopped or ctx ends. Stopping returns the first connection that was lost.
func (a *account) keepBusy(ctx context.Context, t *testing.T, endpoints []string) (stop func() error) {
	busy, cancel := context.WithCancel(ctx)
	var clients errgroup.Group
	for _, endpoint := range endpoints {
		if err := ask(ctx, endpoint); err != nil {
			a.silent.Add(1)
			t.Logf("%s is not watched: %v", endpoint, err)
			continue
		}
		a.watched.Add(1)
		clients.Go(func() error {
			for ; busy.Err() == nil; time.Sleep(100 * time.Millisecond) {
				if err := ask(ctx, endpoint); err != nil {
					return fmt.Errorf("%s stopped answering: %w", endpoint, err)
				}
			}
			return nil
		})
	}
	return func() error {
		cancel()
		return clients.Wait()
	}
}

// ask takes any reply, so that an SSH server will do as well as an HTTP one.
func ask(ctx context.Context, endpoint string) error {
	const bound = 20 * time.Second
	conn, err := (&net.Dialer{Timeout: bound}).DialContext(ctx, "tcp", endpoint)
	if err != nil {
		return err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(bound))
	if _, err = io.WriteString(conn, "GET / HTTP/1.0\r\n\r\n"); err == nil {
		_, err = conn.Read(make([]byte, 1))
	}
	return err
}
