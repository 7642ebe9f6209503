// Demo shows a Git push changing a real Pulsar cluster. Run it with `make demo`, which supplies a fresh broker.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

const (
	timeLimit       = 3 * time.Minute
	exitInterrupted = 130
)

// The demo runs in the repository's root, after make has built these programs.
const (
	pulsync    = "bin/pulsync"
	subscriber = ".cache/bin/subscriber"
	manifests  = "examples/acme"
)

func main() {
	// The signal handler is never removed, so that a second Ctrl-C cannot skip the clean-up.
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx)
	switch {
	case ctx.Err() != nil:
		fmt.Fprintln(os.Stderr, "\ndemo: interrupted, and cleaned up")
		os.Exit(exitInterrupted)
	case err != nil:
		fmt.Fprintln(os.Stderr, "\ndemo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	var s setup
	defer s.close()
	if err := s.open(ctx); err != nil {
		return err
	}
	return runSteps(ctx, &s)
}
