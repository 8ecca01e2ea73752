package aws

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/smithy-go"

	"github.com/ballast/ballast/internal/retry"
)

// The error codes that get a response of their own.
const (
	codeDependency    = "DependencyViolation"
	codeDuplicateRule = "InvalidPermission.Duplicate"
	codeInvalidTarget = "InvalidTarget"
	// codeAuthFailure means bad credentials, and also an address that a deleted load balancer still holds.
	codeAuthFailure = "AuthFailure"
)

// refusal is an error that the API has answered with.
type refusal struct {
	action, code, message, requestID string
	status                           int
}

func (r *refusal) Error() string {
	text := fmt.Sprintf("%s: %s: %s", r.action, r.code, r.message)
	if r.requestID != "" {
		text += " (request ID " + r.requestID + ")"
	}
	return text
}

func hasCode(err error, codes ...string) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && slices.Contains(codes, r.code)
}

func isAbsent(err error) bool { return retry.ClassOf(err) == retry.Absent }

// classify gives an SDK error its class. Without an answer, a write may have been applied.
func classify(err error) error {
	operation, ok := errors.AsType[*smithy.OperationError](err)
	if !ok {
		return err
	}
	// This must not have the class Denied, which a firewall lifecycle may ignore.
	if missing, ok := errors.AsType[credentialsError](err); ok {
		return missing
	}
	if invalid, ok := errors.AsType[smithy.InvalidParamsError](err); ok {
		return fmt.Errorf("%s: %w", operation.OperationName, invalid)
	}
	answer, answered := errors.AsType[smithy.APIError](err)
	if !answered {
		cause := operation.Err
		if failure, ok := errors.AsType[*url.Error](err); ok {
			cause = failure.Err
		}
		return retry.Errorf(retry.Transient, "%s: %w", operation.OperationName, cause)
	}
	r := &refusal{action: operation.OperationName, code: answer.ErrorCode(), message: answer.ErrorMessage()}
	if response, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		r.status, r.requestID = response.HTTPStatusCode(), response.ServiceRequestID()
	}
	r.tidy()
	return retry.Classify(r.class(), r)
}

// tidy replaces the messages that would fill the screen, or quote the signed request with its token.
func (r *refusal) tidy() {
	switch r.code {
	case "SignatureDoesNotMatch", "IncompleteSignature":
		r.message = "the access key's secret is wrong, or this machine's clock is"
	case "UnauthorizedOperation":
		r.message, _, _ = strings.Cut(r.message, " Encoded authorization failure message")
		if !strings.Contains(r.message, ec2Service) {
			r.message += " It needs the permission " + ec2Service + r.action + "."
		}
	}
	if r.isByOrganization() {
		r.message += " No permission of the role's can override that; ask the organization's administrator for an exception."
	}
}

func (r *refusal) isByOrganization() bool {
	return strings.Contains(r.message, "service control policy") || strings.Contains(r.message, "resource control policy")
}

// class is decided mainly by the code, since most errors share the status 400.
func (r *refusal) class() retry.Class {
	is := func(codes ...string) bool { return slices.Contains(codes, r.code) }
	switch {
	case r.isByOrganization():
		return retry.Permanent
	case strings.HasPrefix(r.code, "Throttling"), is("RequestLimitExceeded"):
		return retry.Throttled
	case is("PriorRequestNotComplete"):
		return retry.Busy
	case retry.IsRetryableStatus(r.status):
		return retry.Transient
	case strings.HasSuffix(r.code, "NotFound"):
		return retry.Absent
	// A target or a security group is invalid if it has stopped or gone since it was observed.
	case strings.Contains(r.code, "Duplicate") && !is("DuplicateTagKeys"), is(codeInvalidTarget, "InvalidSecurityGroup"):
		return retry.Conflict
	case is("ResourceInUse", codeDependency, "InvalidIPAddress.InUse"):
		return retry.InUse
	case r.status == http.StatusForbidden, r.status == http.StatusUnauthorized, is("AccessDenied", "UnauthorizedOperation", codeAuthFailure):
		return retry.Denied
	}
	return retry.Permanent
}

func isInUse(err error) bool { return retry.ClassOf(err) == retry.InUse }
