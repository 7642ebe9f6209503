// Package logging sets up the process's logger.
package logging

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"

	"github.com/kelseyhightower/envconfig"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
)

// New returns a logger as PULSYNC_LOG_LEVEL and PULSYNC_LOG_FORMAT say.
func New(out io.Writer, defaultLevel slog.Level) (*slog.Logger, error) {
	var env struct {
		Level  string `envconfig:"PULSYNC_LOG_LEVEL"`
		Format string `envconfig:"PULSYNC_LOG_FORMAT"`
	}
	if err := envconfig.Process("", &env); err != nil {
		return nil, err
	}
	var level slog.Level
	if level.UnmarshalText([]byte(cmp.Or(env.Level, defaultLevel.String()))) != nil {
		return nil, fmt.Errorf("PULSYNC_LOG_LEVEL: %q is not a level; use debug, info, warn or error", env.Level)
	}
	options := &slog.HandlerOptions{Level: level}
	switch env.Format {
	case "", "text":
		return slog.New(slog.NewTextHandler(out, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(diag.JSONWriter{Out: out}, options)), nil
	}
	return nil, fmt.Errorf("PULSYNC_LOG_FORMAT: %q is not a format; use text or json", env.Format)
}
