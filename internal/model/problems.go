package model

import (
	"errors"
	"fmt"
)

// FieldError is a problem with one field of a declaration.
type FieldError struct {
	// Field is a path such as "spec.ports[0].port".
	Field   string
	Message string
}

func (e *FieldError) Error() string { return e.Field + ": " + e.Message }

// FieldErrorf returns a FieldError with a formatted message.
func FieldErrorf(field, format string, args ...any) error {
	return &FieldError{Field: field, Message: fmt.Sprintf(format, args...)}
}

// AddressErrorf returns a FieldError for spec.address.
func AddressErrorf(format string, args ...any) error {
	return FieldErrorf("spec.address", format, args...)
}

// Problems collects the FieldErrors of one declaration.
type Problems []*FieldError

// Addf records a problem with a field.
func (p *Problems) Addf(field, format string, args ...any) {
	*p = append(*p, &FieldError{Field: field, Message: fmt.Sprintf(format, args...)})
}

// Err joins the problems, and is nil if there are none.
func (p Problems) Err() error {
	errs := make([]error, len(p))
	for i, problem := range p {
		errs[i] = problem
	}
	return errors.Join(errs...)
}
