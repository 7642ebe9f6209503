// Demo shows a Git push changing a real Pulsar cluster. Run it with `make demo`, which supplies a fresh broker.
package main

import (
	"context"
	"flag"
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

// paths are the programs and manifests that the demo uses.
type paths struct {
	pulsync, subscriber, manifests string
}

func main() {
	var p paths
	flag.StringVar(&p.pulsync, "pulsync", "bin/pulsync", "the pulsync binary")
	flag.StringVar(&p.subscriber, "subscriber", ".cache/bin/subscriber", "the binary of examples/subscriber")
	flag.StringVar(&p.manifests, "manifests", "examples/acme", "the folder to commit")
	flag.Parse()

	// The signal handler is never removed, so that a second Ctrl-C cannot skip the clean-up.
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, p)
	switch {
	case ctx.Err() != nil:
		fmt.Fprintln(os.Stderr, "\ndemo: interrupted, and cleaned up")
		os.Exit(exitInterrupted)
	case err != nil:
		fmt.Fprintln(os.Stderr, "\ndemo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, p paths) error {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	var s setup
	defer s.close()
	if err := s.open(ctx, p); err != nil {
		return err
	}
	return runSteps(ctx, &s, p.manifests)
}
