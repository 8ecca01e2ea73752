package azure

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ballast/ballast/internal/retry"
)

// The codes of the refusals that no role overcomes.
const (
	byPolicy         = "RequestDisallowedByPolicy"
	byAzuresPolicy   = "RequestDisallowedByAzure"
	byLock           = "ScopeLocked"
	byDenyAssignment = "DenyAssignmentAuthorizationFailed"
)

// apiError is a refusal, from an HTTP error or from inside an operation.
type apiError struct {
	Code    string     `json:"code"`
	Message string     `json:"message"`
	Details []apiError `json:"details"`

	status int
	// trace is what Azure's support asks for, as in "request ID 1234". It is empty if Azure gave no ID.
	trace string
}

func (e *apiError) Error() string {
	detail := e
	if len(e.Details) > 0 {
		detail = &e.Details[0]
	}
	return fmt.Sprintf("%s (%s)", strings.TrimSuffix(detail.Message, "."), strings.TrimSuffix(detail.Code+", "+e.trace, ", "))
}

func (e *apiError) is(codes ...string) bool {
	hasCode := func(each apiError) bool { return slices.Contains(codes, each.Code) }
	return hasCode(*e) || slices.ContainsFunc(e.Details, hasCode)
}

func (e *apiError) class() retry.Class {
	switch {
	// Every write starts from a fresh read, so a write that lost a race can simply be made again.
	case e.status == http.StatusPreconditionFailed, e.is("Canceled", "Cancelled", "CanceledAndSupersededDueToAnotherOperation"):
		return retry.Busy
	case e.is("RetryableError", "AnotherOperationInProgress", "ReferencedResourceNotProvisioned"):
		return retry.Busy
	case e.status == http.StatusTooManyRequests:
		return retry.Throttled
	// No permission and no retry gets past a policy or a lock.
	case e.is(byPolicy, byAzuresPolicy, byLock):
		return retry.Permanent
	case e.status == http.StatusUnauthorized, e.status == http.StatusForbidden:
		return retry.Denied
	case e.is("PublicIPAddressCannotBeDeleted"), strings.Contains(e.Code, "InUseBy"), strings.HasPrefix(e.Code, "CannotRemove"):
		return retry.InUse
	case e.is("InvalidResourceReference", "SecurityRuleConflict", "PublicIPReferencedByMultipleIPConfigs"), e.status == http.StatusConflict:
		return retry.Conflict
	case e.is("ResourceGroupNotFound", "SubscriptionNotFound"):
		return retry.Permanent
	case e.status == http.StatusNotFound:
		return retry.Absent
	case e.status >= http.StatusInternalServerError, e.status == http.StatusRequestTimeout, e.is("InternalServerError"):
		return retry.Transient
	}
	return retry.Permanent
}

// advice says what to do about a refusal. It is empty if Azure's message is all there is to say.
func (e *apiError) advice() string {
	switch {
	case e.is(byPolicy, byAzuresPolicy):
		return "a policy forbids this, whatever the role: if it demands tags, declare them in the Cloud's tags " +
			"and put them on your own security group and interfaces; otherwise ask the policy's owner for an exemption"
	case e.is(byLock):
		return `a lock forbids this, whatever the role: find it with "az lock list", and have its owner lift it`
	case e.is(byDenyAssignment):
		return "a deny assignment forbids this, whatever the role: have its owner exclude this identity"
	case e.class() == retry.Denied:
		return "grant the permission, or use other credentials"
	}
	return ""
}

// lockHolder finds the ID of the operation that a refusal names as being in the way.
var lockHolder = regexp.MustCompile(`Operation (.+?) is updating resource`)

func (e *apiError) classified() error {
	if holder := lockHolder.FindStringSubmatch(e.Error()); holder != nil {
		return retry.Behind(holder[1], retry.Classify(e.class(), e))
	}
	if advice := e.advice(); advice != "" {
		return retry.Errorf(e.class(), "%w; %s", e, advice)
	}
	return retry.Classify(e.class(), e)
}

func refusal(response *reply) error {
	var body struct{ Error apiError }
	_ = json.Unmarshal(response.body, &body) // without a body, only the status is known
	e := &body.Error
	e.status = response.status
	if id := requestID(response.header); id != "" {
		e.trace = "request ID " + id
	}
	e.Code = cmp.Or(e.Code, strconv.Itoa(response.status))
	e.Message = cmp.Or(e.Message, "the reply is not from Azure Resource Manager; check the endpoint")
	return retry.After(retryAfter(response), e.classified())
}

func retryAfter(response *reply) time.Duration {
	seconds, _ := strconv.Atoi(response.header.Get("Retry-After")) // 0 if the header is absent
	return time.Duration(seconds) * time.Second
}

// classify gives a class to the error of a request that got no reply.
func classify(err error) error {
	if _, refused := errors.AsType[loginError](err); refused {
		return err
	}
	// Drop the query from the error, because an operation's URL has a signature there.
	if failure, ok := errors.AsType[*url.Error](err); ok {
		failure.URL, _, _ = strings.Cut(failure.URL, "?")
		err = failure
	}
	return retry.Classify(retry.Transient, err)
}
