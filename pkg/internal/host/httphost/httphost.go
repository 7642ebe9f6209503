// Package httphost runs one function as an HTTP server, as Knative Serving and Eventing expect.
package httphost

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/host/listen"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

// defaultTimeout leaves time to queue the rest of a run and to answer within Knative's 300 s.
const defaultTimeout = 280 * time.Second

// Run serves a function until ctx ends, and then until the work that it has begun is finished.
func Run(ctx context.Context, name string, build trigger.FunctionBuilder, log *slog.Logger) error {
	settings, err := config.Load()
	if err != nil {
		return err
	}
	timeout, err := readTimeout()
	if err != nil {
		return err
	}
	queue, err := newSink(settings)
	if err != nil {
		return err
	}
	built, err := build(trigger.FunctionEnv{Config: settings, Queue: queue, Log: log})
	if err != nil {
		return err
	}
	h := &host{name: name, function: built, sources: settings.Sources, timeout: timeout, stopping: ctx.Done(), log: log}
	server, listener, err := listen.Open(settings.Listen, h.routes(), log)
	if err != nil {
		return err
	}

	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return fmt.Errorf("serve HTTP: %w", err)
	case <-ctx.Done():
	}
	log.Info("draining")
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout+2*sendTime)
	defer cancel()
	if err := server.Shutdown(drain); err != nil {
		return fmt.Errorf("drain: %w", err)
	}
	return nil
}

func readTimeout() (time.Duration, error) {
	text := cmp.Or(os.Getenv("PULSYNC_TIMEOUT"), defaultTimeout.String())
	timeout, err := time.ParseDuration(text)
	if err != nil || timeout <= 0 {
		return 0, fmt.Errorf("PULSYNC_TIMEOUT: %q is not a duration above zero; write it like 280s, a little under the Service's timeoutSeconds", text)
	}
	return timeout, nil
}
