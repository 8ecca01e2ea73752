package retry

import (
	"errors"
	"fmt"
	"net/http"
	"time"
)

// Class sorts a cloud's errors by what can be done about them.
type Class int

const (
	// Permanent errors are reported. An error with no class is permanent.
	Permanent Class = iota
	// Absent means that the resource, or one that it refers to, does not exist.
	Absent
	// Conflict means that the cloud is not as it was observed.
	Conflict
	// InUse means that a delete was refused because of a remaining user.
	InUse
	// Busy means that the call was not applied, and can be repeated shortly.
	Busy
	// Throttled means that the call was not applied, because of a rate limit.
	Throttled
	// Transient means that the call may or may not have been applied.
	Transient
	// Denied means that the credentials lack a permission.
	Denied
)

type classified struct {
	class Class
	error
}

func (c classified) Unwrap() error { return c.error }

// Classify gives err a class, in place of any that it had. It returns nil if err is nil.
func Classify(class Class, err error) error {
	if err == nil {
		return nil
	}
	return classified{class, err}
}

// Errorf returns a new error of a class.
func Errorf(class Class, format string, args ...any) error {
	return classified{class, fmt.Errorf(format, args...)}
}

// OutcomeUnknown marks an error that came after a write was accepted, so that
// the write is not simply made again.
func OutcomeUnknown(err error) error { return Classify(Transient, err) }

// UnlessAbsent returns err, or nil if its class is Absent. A resource may be deleted between being listed and being read.
func UnlessAbsent(err error) error {
	if ClassOf(err) == Absent {
		return nil
	}
	return err
}

type delayed struct {
	delay time.Duration
	error
}

func (d delayed) Unwrap() error { return d.error }

// After adds to err how long the cloud has asked us to wait.
func After(delay time.Duration, err error) error { return delayed{delay, err} }

type queued struct {
	operation string
	error
}

func (q queued) Unwrap() error { return q.error }

// Behind adds to a Busy error the ID of the operation that is in the way.
func Behind(operation string, err error) error { return queued{operation, err} }

// ClassOf returns the class of err.
func ClassOf(err error) Class {
	c, _ := errors.AsType[classified](err)
	return c.class
}

// IsRetryableStatus reports whether a request that got this HTTP status may succeed if it is repeated.
func IsRetryableStatus(status int) bool {
	return status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
}
