// Package ptr reads the optional fields of the clouds' SDKs.
package ptr

// Value returns what a pointer points to, or zero for nil.
func Value[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}
