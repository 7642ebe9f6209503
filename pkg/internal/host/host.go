// Package host runs a function on whichever host the process finds itself.
package host

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/pulsync/pulsync/pkg/internal/function"
	"github.com/pulsync/pulsync/pkg/internal/httphost"
	"github.com/pulsync/pulsync/pkg/internal/lambdahost"
	"github.com/pulsync/pulsync/pkg/internal/logging"
)

// Main runs a function on Lambda if that is where it is, and otherwise as an HTTP server. It returns the exit code.
func Main(name string, build function.Builder) int {
	log, err := logging.New(os.Stderr, slog.LevelInfo)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	run := httphost.Run
	if os.Getenv("AWS_LAMBDA_RUNTIME_API") != "" {
		run = lambdahost.Run
	}
	log = log.With("function", name)
	if err := run(ctx, name, build, log); err != nil {
		log.Error("cannot run", "error", err)
		return 1
	}
	return 0
}
