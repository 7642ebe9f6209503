// Command bench measures pulsync beside the floor, a client that sends only the
// necessary requests, on the broker that PULSYNC_TEST_BROKER describes. It prints
// Markdown, and its progress on standard error. A missed target is no error; a wrong result is.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed"
)

// bench is one run of the benchmark.
type bench struct {
	options
	broker  *testbed.Broker
	routes  []*route
	direct  *route
	scratch string
	results results
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) (err error) {
	b := &bench{}
	if b.options, err = parseOptions(args); err != nil {
		return err
	}
	if b.broker, err = testbed.FromEnv(); err != nil {
		return err
	}
	if b.scratch, err = os.MkdirTemp("", "pulsync-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)

	b.direct = directRoute(b.broker)
	if slices.Contains(b.routeNames, direct) {
		b.routes = append(b.routes, b.direct)
	}
	if slices.Contains(b.routeNames, remote) {
		r, err := remoteRoute(b.broker, b.latency)
		if err != nil {
			return err
		}
		defer r.close()
		b.routes = append(b.routes, r)
	}

	start := time.Now()
	err = b.runScenarios(ctx)
	// What was measured before a failure is still worth seeing.
	b.print(os.Stdout, time.Since(start))
	return err
}

func (b *bench) runScenarios(ctx context.Context) error {
	if err := b.warmUp(ctx); err != nil {
		return fmt.Errorf("warm up: %w", err)
	}
	for _, n := range b.sizes {
		if err := b.measureShape(ctx, w(n), b.scenarios); err != nil {
			return fmt.Errorf("%s: %w", w(n), err)
		}
	}
	for _, extra := range extras {
		if slices.Contains(b.scenarios, extra.name) {
			if err := extra.run(b, ctx); err != nil {
				return fmt.Errorf("%s: %w", extra.name, err)
			}
		}
	}
	if b.peer != "" {
		return b.measurePeer(ctx)
	}
	return nil
}
