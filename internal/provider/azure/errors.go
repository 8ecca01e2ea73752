package azure

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ballast/ballast/internal/engine"
)

// apiError is a refusal, from an HTTP error or from inside an operation.
type apiError struct {
	Code    string     `json:"code"`
	Message string     `json:"message"`
	Details []apiError `json:"details"`

	status int
}

func (e *apiError) Error() string {
	detail := e
	if len(e.Details) > 0 {
		detail = &e.Details[0]
	}
	return fmt.Sprintf("%s (%s)", strings.TrimSuffix(detail.Message, "."), detail.Code)
}

func (e *apiError) is(codes ...string) bool {
	return slices.Contains(codes, e.Code) || slices.ContainsFunc(e.Details, func(detail apiError) bool { return slices.Contains(codes, detail.Code) })
}

func (e *apiError) class() engine.Class {
	switch {
	// Every write starts from a fresh read, so one that lost a race can simply be made again.
	case e.status == http.StatusPreconditionFailed, e.is("Canceled", "Cancelled", "CanceledAndSupersededDueToAnotherOperation"):
		return engine.Busy
	case e.is("RetryableError", "AnotherOperationInProgress", "ReferencedResourceNotProvisioned"):
		return engine.Busy
	case e.status == http.StatusTooManyRequests:
		return engine.Throttled
	case e.status == http.StatusUnauthorized, e.status == http.StatusForbidden:
		return engine.Denied
	case e.is("PublicIPAddressCannotBeDeleted"), strings.Contains(e.Code, "InUseBy"), strings.HasPrefix(e.Code, "CannotRemove"):
		return engine.InUse
	case e.is("InvalidResourceReference", "SecurityRuleConflict"), e.status == http.StatusConflict:
		return engine.Conflict
	case e.is("ResourceGroupNotFound", "SubscriptionNotFound"):
		return engine.Permanent
	case e.status == http.StatusNotFound:
		return engine.Absent
	case e.status >= http.StatusInternalServerError, e.status == http.StatusRequestTimeout, e.is("InternalServerError"):
		return engine.Transient
	}
	return engine.Permanent
}

func (e *apiError) classified() error {
	if class := e.class(); class != engine.Denied {
		return engine.Classify(class, e)
	}
	return engine.Errorf(engine.Denied, "%w; grant the permission, or use other credentials", e)
}

func refusal(response *reply) error {
	var body struct{ Error apiError }
	_ = json.Unmarshal(response.body, &body) // without a body, the status has to do
	e := &body.Error
	e.status, e.Code = response.status, cmp.Or(e.Code, strconv.Itoa(response.status))
	e.Message = cmp.Or(e.Message, "the reply is not from Azure Resource Manager; check the endpoint")
	return engine.RetryAfter(retryAfter(response), e.classified())
}

func retryAfter(response *reply) time.Duration {
	seconds, _ := strconv.Atoi(response.header.Get("Retry-After")) // absent means no wish
	return time.Duration(seconds) * time.Second
}

// classify sorts an error that came in place of a reply.
func classify(err error) error {
	if _, refused := errors.AsType[loginError](err); refused {
		return err
	}
	// An operation's URL has a signature in its query.
	if failure, ok := errors.AsType[*url.Error](err); ok {
		failure.URL, _, _ = strings.Cut(failure.URL, "?")
		err = failure
	}
	return engine.Classify(engine.Transient, err)
}
