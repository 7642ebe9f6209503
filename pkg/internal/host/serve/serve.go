// Package serve is the host that runs every function in one process.
package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/host/listen"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

// drainTime is how long requests under way may take after the order to stop.
const drainTime = 3 * time.Second

// Options are what the host needs from its caller.
type Options struct {
	Config *config.Config
	// Handle does a run. Calls for one source never overlap, except that a pull request's plan may overlap its other runs.
	Handle trigger.Handler
	// Log defaults to slog.Default.
	Log *slog.Logger
	// Metrics is served on /metrics, and gains the host's own. It defaults to a new registry.
	Metrics *prometheus.Registry
	// Feed, if set, runs beside the routes until its context ends, and sends hints of its own.
	Feed func(context.Context, trigger.Queue)
}

// Run serves until ctx ends. It then cancels the runs under way, waits for them, and returns nil.
func Run(ctx context.Context, options Options) error {
	if options.Config.Listen == "" {
		return errors.New("no address to listen on: set PULSYNC_LISTEN or PORT")
	}
	options.Log = cmp.Or(options.Log, slog.Default())
	options.Metrics = cmp.Or(options.Metrics, prometheus.NewRegistry())

	metrics, err := registerMetrics(options.Metrics)
	if err != nil {
		return err
	}
	queue := newQueue(options.Config.Triggered(), options.Handle, options.Log, metrics)
	routes, err := newRoutes(options, queue, metrics)
	if err != nil {
		return err
	}
	server, listener, err := listen.Open(options.Config.Listen, routes, options.Log)
	if err != nil {
		return err
	}
	// No route waits for a run.
	server.WriteTimeout = 45 * time.Second

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		queue.run(ctx)
		return nil
	})
	if options.Feed != nil {
		group.Go(func() error {
			options.Feed(ctx, queue)
			return nil
		})
	}
	group.Go(func() error {
		queue.sweepEvery(ctx, options.Config.SweepInterval)
		return nil
	})
	group.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return fmt.Errorf("serve HTTP: %w", err)
		}
		return nil
	})
	group.Go(func() error {
		<-ctx.Done()
		drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
		defer cancel()
		if server.Shutdown(drain) != nil {
			_ = server.Close()
		}
		return nil
	})
	return group.Wait()
}
