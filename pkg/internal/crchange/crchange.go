// Package crchange is the function that reconciles the custom resources of a Kubernetes namespace.
package crchange

import (
	"context"
	"errors"
	"fmt"

	"github.com/pulsync/pulsync/pkg/internal/app"
	"github.com/pulsync/pulsync/pkg/internal/function"
	"github.com/pulsync/pulsync/pkg/internal/hint"
	"github.com/pulsync/pulsync/pkg/internal/kube"
)

// Build makes the function.
func Build(env function.Environment) (function.Function, error) {
	a := app.New(env.Config, env.Log)
	handle, err := Handler(a, env.Queue)
	return function.Function{Handle: handle, Metrics: a.Metrics.Handler(), Close: a.Close}, errors.Join(err, a.CheckGuardrails())
}

// Clients returns a client for every configured Kubernetes source, by the source's name.
func Clients(a *app.App) (map[string]*kube.Client, error) {
	clients := map[string]*kube.Client{}
	for _, settings := range a.Config.Sources {
		if settings.Kubernetes == nil {
			continue
		}
		client, err := kube.New(*settings.Kubernetes)
		if err != nil {
			return nil, fmt.Errorf("source %s: %w", settings.Name, err)
		}
		clients[settings.Name] = client
	}
	return clients, nil
}

// Handler serves every configured Kubernetes source.
func Handler(a *app.App, queue hint.Queue) (hint.Handler, error) {
	clients, err := Clients(a)
	return func(ctx context.Context, h hint.Hint) error {
		settings, _ := a.Config.Source(h.Source)
		if clients[h.Source] == nil {
			return hint.Lasting(fmt.Errorf("no Kubernetes source is named %q", h.Source))
		}
		visit := &Visit{Client: clients[h.Source], AddsFinalizers: true}
		outcome, err := a.Trigger(ctx, app.Job{Source: settings, Fetch: visit.Fetch}, h, queue)
		if errors.Is(err, hint.ErrBusy) {
			return err
		}
		return errors.Join(err, visit.Report(ctx, outcome))
	}, err
}
