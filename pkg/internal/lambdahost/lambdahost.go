package lambdahost

import (
	"context"
	"errors"
	"log/slog"

	"github.com/pulsync/pulsync/pkg/internal/function"
)

// Run serves a function until ctx ends.
func Run(_ context.Context, _ string, _ function.Builder, _ *slog.Logger) error {
	return errors.ErrUnsupported
}
