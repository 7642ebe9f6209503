// Package logging sets up the process's logger.
package logging

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
)

// New returns a logger that is configured by PULSYNC_LOG_LEVEL and PULSYNC_LOG_FORMAT.
func New(out io.Writer, defaultLevel slog.Level) (*slog.Logger, error) {
	levelName, format := os.Getenv("PULSYNC_LOG_LEVEL"), os.Getenv("PULSYNC_LOG_FORMAT")
	var level slog.Level
	if level.UnmarshalText([]byte(cmp.Or(levelName, defaultLevel.String()))) != nil {
		return nil, fmt.Errorf("PULSYNC_LOG_LEVEL: %q is not a level; use debug, info, warn or error", levelName)
	}
	options := &slog.HandlerOptions{Level: level}
	switch format {
	case "", "text":
		return slog.New(slog.NewTextHandler(out, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(diag.JSONWriter{Out: out}, options)), nil
	}
	return nil, fmt.Errorf("PULSYNC_LOG_FORMAT: %q is not a format; use text or json", format)
}
