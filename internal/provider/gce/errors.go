package gce

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"cloud.google.com/go/auth"
	"golang.org/x/oauth2"
	compute "google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"

	"github.com/ballast/ballast/internal/retry"
)

// apiError is an error from the API. Many errors can arrive either in an HTTP reply or
// inside an operation, with the reason spelt differently.
type apiError struct {
	status  int
	reason  string
	message string
	// id is what the cloud's support asks for, as in "operation NAME". It may be empty.
	id string
}

func (e *apiError) Error() string {
	text := fmt.Sprintf("%s (%d %s)", strings.TrimSuffix(e.message, "."), e.status, e.reason)
	if e.id != "" {
		text += " [" + e.id + "]"
	}
	return text
}

// is compares the reason in either spelling: camelCase or UPPER_SNAKE.
func (e *apiError) is(reasons ...string) bool {
	own := strings.ReplaceAll(e.reason, "_", "")
	return slices.ContainsFunc(reasons, func(reason string) bool { return strings.EqualFold(own, reason) })
}

func (e *apiError) says(text string) bool { return strings.Contains(e.message, text) }

// violatesPolicy reports whether a constraint of the organisation refused the call, built in or custom.
func (e *apiError) violatesPolicy() bool {
	return e.says("Constraint") && e.says("violated") || e.says("denied by custom org polic") || e.says("denied by org polic")
}

// notForRights says what to do about a refusal that no permission would overcome, or returns "".
func (e *apiError) notForRights() string {
	switch {
	case e.violatesPolicy():
		return "an organisation policy forbids this, whatever the role; declare what it allows, or ask its administrator for an exception"
	case e.says("prohibited by organization's policy"):
		return "a policy of VPC Service Controls forbids this, whatever the role; call from inside the perimeter, or ask its administrator"
	case e.is("accessNotConfigured"), e.says("has not been used in project"):
		return "enable that API, then run again"
	}
	return ""
}

func (e *apiError) class() retry.Class {
	switch {
	case e.notForRights() != "":
		return retry.Permanent
	case e.is("resourceInUseByAnotherResource"), e.says("being used by"):
		return retry.InUse
	case e.is("resourceNotReady"):
		return retry.Busy
	case e.status == http.StatusTooManyRequests, e.is("rateLimitExceeded", "userRateLimitExceeded", "resourceOperationRateExceeded"):
		return retry.Throttled
	case e.is("quotaExceeded"):
		return retry.Permanent
	case e.status == http.StatusUnauthorized, e.status == http.StatusForbidden:
		return retry.Denied
	case e.status == http.StatusNotFound, e.is("resourceNotFound"):
		return retry.Absent
	case e.meansStaleView():
		return retry.Conflict
	case e.status >= http.StatusInternalServerError, e.status == http.StatusRequestTimeout:
		return retry.Transient
	}
	return retry.Permanent
}

func (e *apiError) meansStaleView() bool {
	return e.status == http.StatusConflict || e.status == http.StatusPreconditionFailed ||
		e.is("resourceAlreadyExists", "memberAlreadyExists", "memberNotFound", "instanceInMultipleLoadBalancedIgs") ||
		e.says("already reserved") || e.says("conflict") || e.says("resource.IPAddress") || e.says("not currently attached")
}

func (e *apiError) classified() error {
	if advice := e.notForRights(); advice != "" {
		return retry.Errorf(retry.Permanent, "%w; %s", e, advice)
	}
	class := e.class()
	switch class {
	case retry.Denied:
		return retry.Errorf(class, "%w; grant the permission, or use other credentials", e)
	case retry.InUse:
		return retry.Errorf(class, "%w; remove that user, then run again", e)
	default:
		return retry.Classify(class, e)
	}
}

// classify gives an error from the SDK its retry class. requestID may be empty.
func classify(err error, requestID string) error {
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[*googleapi.Error](err); ok {
		e := &apiError{status: refusal.Code, reason: http.StatusText(refusal.Code), message: refusal.Message}
		if len(refusal.Errors) > 0 {
			e.reason = refusal.Errors[0].Reason
		}
		if e.message == "" {
			e.message = "the reply is not from the Compute Engine API; check the endpoint"
		}
		if requestID != "" {
			e.id = "request " + requestID
		}
		return e.classified()
	}
	// The SDK's error quotes everything that a credential helper printed, which may be secret.
	text := err.Error()
	if strings.Contains(text, "externalaccount: unable to parse") || strings.Contains(text, "credentials: unable to parse") {
		return errors.New("the output of the program that supplies the Google credentials cannot be parsed")
	}
	// Refused credentials must not count as Denied, because a firewall lifecycle may ignore that class.
	if credentialsRefused(err) {
		return fmt.Errorf("the Google credentials were refused; log in again: %w", err)
	}
	return retry.Classify(retry.Transient, err)
}

func credentialsRefused(err error) bool {
	if refusal, ok := errors.AsType[*auth.Error](err); ok {
		return !refusal.Temporary()
	}
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	return ok && refusal.Response != nil && !retry.IsRetryableStatus(refusal.Response.StatusCode)
}

// operationError returns why a finished operation failed, or nil.
func operationError(op *compute.Operation) error {
	if e := failureOf(op); e != nil {
		return e.classified()
	}
	return nil
}

func failureOf(op *compute.Operation) *apiError {
	if op.Error == nil || len(op.Error.Errors) == 0 {
		return nil
	}
	messages := make([]string, len(op.Error.Errors))
	for i, item := range op.Error.Errors {
		messages[i] = item.Message
	}
	return &apiError{
		status: int(op.HttpErrorStatusCode), reason: op.Error.Errors[0].Code, message: strings.Join(messages, "; "), id: "operation " + op.Name,
	}
}

func isQuotaExceeded(err error) bool {
	e, ok := errors.AsType[*apiError](err)
	return ok && e.is("quotaExceeded")
}
