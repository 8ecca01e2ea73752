package aws

import (
	"context"
	"errors"
	"time"

	"github.com/ballast/ballast/internal/parallel"
	"github.com/ballast/ballast/internal/ptr"
	"github.com/ballast/ballast/internal/retry"
)

const (
	// lagBound is how long a read or a write may fail to find what has just been written.
	lagBound = 10 * time.Second
	// releaseBound is how long a deleted load balancer may go on holding its security groups and addresses.
	releaseBound = 4 * time.Minute

	// readers bounds the reads that one forEach has in flight.
	readers = 8
)

// operation is a method of one of the SDK's clients.
type operation[In, Out, Options any] func(context.Context, *In, ...func(*Options)) (*Out, error)

// call makes one request.
func call[In, Out, Options any](ctx context.Context, p *Provider, do operation[In, Out, Options], in *In) (*Out, error) {
	if err := p.pace.wait(ctx); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, retry.CallBound)
	defer cancel()
	out, err := do(ctx, in)
	if err = classify(err); retry.ClassOf(err) == retry.Throttled {
		p.pace.slowDown()
	}
	return out, err
}

// read makes a request that has no side effects, under the retry policy.
func read[In, Out, Options any](ctx context.Context, p *Provider, do operation[In, Out, Options], in *In) (*Out, error) {
	return retry.Read(ctx, func() (*Out, error) { return call(ctx, p, do, in) })
}

// write makes a request that refers to resources which may be too new for the API to find.
func write[In, Out, Options any](ctx context.Context, p *Provider, do operation[In, Out, Options], in *In) (out *Out, err error) {
	err = repeatWhile(ctx, lagBound, isAbsent, func() error {
		out, err = call(ctx, p, do, in)
		return err
	})
	return out, err
}

// errorOf drops the reply of a call.
func errorOf[Out any](_ Out, err error) error { return err }

// pages reads a whole list. page returns the items of one page, and the token of the next.
func pages[Item any](page func(token *string) ([]Item, *string, error)) (all []Item, err error) {
	var token *string
	for {
		items, next, err := page(token)
		if err != nil {
			return nil, err
		}
		if all = append(all, items...); ptr.Value(next) == "" {
			return all, nil
		}
		if ptr.Value(token) == *next {
			return nil, errors.New("a list gives the same page again and again")
		}
		token = next
	}
}

// forEach runs work on every item, a bounded number at a time.
func forEach[T any](ctx context.Context, items []T, work func(context.Context, T) error) error {
	return parallel.Each(ctx, readers, items, work)
}

type task func(context.Context) error

// together runs some tasks at once.
func together(ctx context.Context, tasks ...task) error {
	return forEach(ctx, tasks, func(ctx context.Context, do task) error { return do(ctx) })
}
