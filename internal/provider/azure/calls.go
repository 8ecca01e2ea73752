package azure

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"github.com/ballast/ballast/internal/engine"
)

const (
	// These are the API versions of the SDK, whose types read the replies.
	networkVersion         = "2025-03-01"
	computeVersion         = "2026-04-01"
	scaleSetNetworkVersion = "2018-10-01"

	// callBound bounds one HTTP exchange.
	callBound = 30 * time.Second

	// Polls that the cloud does not pace start quickly and slow down.
	firstPoll   = 50 * time.Millisecond
	slowestPoll = 2 * time.Second
)

// call is one request.
type call struct {
	method string
	// target is a resource ID, or a URL that the cloud has given.
	target string
	body   object
	// etag makes the call conditional. noneYet asks that the object not exist.
	etag string
}

const noneYet = "*"

// reply is an answer that has been read whole.
type reply struct {
	status int
	header http.Header
	body   []byte
}

// send makes a call once.
func (p *Provider) send(ctx context.Context, c call) (*reply, error) {
	ctx, cancel := context.WithTimeout(ctx, callBound)
	defer cancel()
	url := c.target
	if strings.HasPrefix(url, "/") {
		url = p.client.Endpoint() + url + "?api-version=" + networkVersion
	} else if !strings.HasPrefix(strings.Replace(url, ":443/", "/", 1), p.client.Endpoint()+"/") {
		return nil, fmt.Errorf("the reply points away from %s, where the credentials may not follow", p.client.Endpoint())
	}
	request, err := runtime.NewRequest(ctx, c.method, url)
	if err == nil && c.body != nil {
		err = runtime.MarshalAsJSON(request, c.body)
	}
	if err != nil {
		return nil, err
	}
	if c.etag == noneYet {
		request.Raw().Header.Set("If-None-Match", noneYet)
	} else if c.etag != "" {
		request.Raw().Header.Set("If-Match", c.etag)
	}
	response, err := p.client.Pipeline().Do(request)
	if err != nil {
		return nil, classify(err)
	}
	defer response.Body.Close()
	r := &reply{status: response.StatusCode, header: response.Header}
	if r.body, err = runtime.Payload(response); err != nil {
		return nil, classify(err)
	}
	if r.status >= http.StatusMultipleChoices {
		return nil, refusal(r)
	}
	return r, nil
}

// fetch reads JSON under the retry policy.
func fetch[T any](ctx context.Context, p *Provider, target string) (T, error) {
	return engine.Read(ctx, func() (body T, err error) {
		response, err := p.send(ctx, call{method: http.MethodGet, target: target})
		if err != nil {
			return body, err
		}
		err = json.Unmarshal(response.body, &body)
		return body, engine.Classify(engine.Transient, err)
	})
}

// list reads every page of a collection. The SDK's pagers cannot be asked again
// for a page that has failed.
func list[Item any](ctx context.Context, p *Provider, path, version string, into *[]*Item) error {
	seen := map[string]bool{}
	for next := p.client.Endpoint() + path + "?api-version=" + version; next != ""; {
		page, err := fetch[struct {
			Value    []*Item
			NextLink string
		}](ctx, p, next)
		if seen[next] = true; err == nil && (page.Value == nil || seen[page.NextLink]) {
			err = errors.New("the reply is not a page of a list")
		}
		if err != nil {
			return fmt.Errorf("listing %s: %w", lastName(path), err)
		}
		*into = append(*into, page.Value...)
		if next, err = runtime.EncodeQueryParams(page.NextLink); err != nil {
			return fmt.Errorf("listing %s: the link to the next page is not a URL", lastName(path))
		}
	}
	return nil
}

// write makes a call and waits for its operation.
func (p *Provider) write(ctx context.Context, c call) error {
	response, err := p.send(ctx, c)
	if err != nil {
		return err
	}
	var accepted object
	_ = json.Unmarshal(response.body, &accepted) // a delete has no body
	switch operation, location := response.header.Get("Azure-AsyncOperation"), response.header.Get("Location"); {
	case accepted.state() == stateSucceeded:
	case operation != "":
		return p.outcomeOf(ctx, response, operation)
	case location != "" && response.status == http.StatusAccepted:
		_, err = p.follow(ctx, response, location, func(poll *reply) bool { return poll.status != http.StatusAccepted })
	}
	return lostTrack(err)
}

func (p *Provider) outcomeOf(ctx context.Context, accepted *reply, operation string) error {
	var outcome struct {
		Status string
		Error  apiError
	}
	_, err := p.follow(ctx, accepted, operation, func(poll *reply) bool {
		return json.Unmarshal(poll.body, &outcome) != nil || !isRunning(outcome.Status)
	})
	switch {
	case err != nil:
		return lostTrack(err)
	case !isTerminal(outcome.Status):
		return lostTrack(errors.New("the reply has no status"))
	case strings.EqualFold(outcome.Status, stateSucceeded), strings.EqualFold(outcome.Status, "Completed"):
		return nil
	}
	outcome.Error.Code = cmp.Or(outcome.Error.Code, outcome.Status)
	return outcome.Error.classified()
}

// lostTrack marks an error that came after a write was accepted, so that the write is not simply made again.
func lostTrack(err error) error {
	if err == nil {
		return nil
	}
	return engine.Classify(engine.Transient, fmt.Errorf("following its operation: %w", err))
}

// follow polls a URL, as slowly as the cloud asks, and returns the reply that ends the wait.
func (p *Provider) follow(ctx context.Context, last *reply, url string, ended func(*reply) bool) (*reply, error) {
	for pause := firstPoll; ; pause = min(2*pause, slowestPoll) {
		err := engine.Sleep(ctx, cmp.Or(retryAfter(last), pause))
		if err == nil {
			last, err = engine.Read(ctx, func() (*reply, error) { return p.send(ctx, call{method: http.MethodGet, target: url}) })
		}
		if err != nil || ended(last) {
			return last, err
		}
	}
}

const (
	stateSucceeded = "Succeeded"
	stateFailed    = "Failed"
)

func isTerminal(state string) bool {
	return slices.Contains([]string{"succeeded", "completed", "failed", "canceled", "cancelled"}, strings.ToLower(state))
}

func isRunning(state string) bool { return state != "" && !isTerminal(state) }

// settled returns an object once no operation is running on it, or nil if there is none.
func (p *Provider) settled(ctx context.Context, id string) (object, error) {
	return p.await(ctx, id, func(o object) bool { return !isRunning(o.state()) })
}

// await reads an object until it is ready or gone.
func (p *Provider) await(ctx context.Context, id string, ready func(object) bool) (object, error) {
	for pause := firstPoll; ; pause = min(2*pause, slowestPoll) {
		current, err := fetch[object](ctx, p, id)
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case engine.ClassOf(err) == engine.Absent:
			return nil, nil
		case err != nil:
			return nil, err
		case current.text("etag") == "":
			return nil, engine.Classify(engine.Transient, fmt.Errorf("the reply for %s has no etag", lastName(id)))
		case ready(current):
			return current, nil
		}
		if err := engine.Sleep(ctx, pause); err != nil {
			return nil, err
		}
	}
}
