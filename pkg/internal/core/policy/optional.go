package policy

import "github.com/pulsync/pulsync/pkg/internal/core/resource"

// or returns what an optional field holds, or a default.
func or[F any](field *F, fallback F) F {
	if field == nil {
		return fallback
	}
	return *field
}

// unless gives nil for the usual value, which leaves a default out of an export.
func unless[F comparable](value, usual F) *F {
	if value == usual {
		return nil
	}
	return &value
}

func nonZero[F comparable](value F) *F { return unless(value, *new(F)) }

func optional[W any](w *W) resource.Value {
	if w == nil {
		return resource.Value{}
	}
	return resource.ValueOf(*w)
}
