package cli

import (
	"context"
	"errors"
	"log/slog"
	"net/url"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/kelseyhightower/envconfig"
	"github.com/spf13/cobra"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/handler/crchange"
	"github.com/pulsync/pulsync/pkg/internal/handler/webhook"
	"github.com/pulsync/pulsync/pkg/internal/reconcile"
)

// burst is how long the watcher waits for more changes, so that one `kubectl apply` is one hint.
const burst = 300 * time.Millisecond

func newWatch() *cobra.Command {
	return &cobra.Command{
		Use:   "watch",
		Short: "Tell a webhook function when custom resources change",
		Long: "Watch the custom resources of the sources in PULSYNC_CONFIG, and post a signed hint to\n" +
			"PULSYNC_WEBHOOK_URL when they change. It needs no access to Pulsar, and writes nothing.",
		Args: cobra.NoArgs,
		RunE: withApp(slog.LevelInfo, watch),
	}
}

func watch(ctx context.Context, a *reconcile.App, _ []string) error {
	var env struct {
		URL string `envconfig:"PULSYNC_WEBHOOK_URL"`
	}
	if err := envconfig.Process("", &env); err != nil {
		return usage(err)
	}
	if address, err := url.Parse(env.URL); err != nil || address.Host == "" {
		return usage(errors.New("set PULSYNC_WEBHOOK_URL to the webhook function's URL"))
	}
	clients, err := crchange.Clients(a)
	if err == nil && len(clients) == 0 {
		err = errors.New("no Kubernetes source is configured; name a file of sources in PULSYNC_CONFIG")
	}
	for name := range clients {
		settings, _ := a.Config.Source(name)
		err = errors.Join(err, webhook.CheckHintSecret(settings))
	}
	if err != nil {
		return usage(err)
	}

	var running sync.WaitGroup
	for name, client := range clients {
		settings, _ := a.Config.Source(name)
		log, dirty := a.Log.With("source", name), make(chan struct{}, 1)
		// What was deleted while no watcher ran causes no event, so there is a hint to begin with.
		dirty <- struct{}{}
		running.Go(func() { forward(ctx, dirty, env.URL, settings, log) })
		running.Go(func() {
			client.Watch(ctx, log, func() {
				select {
				case dirty <- struct{}{}:
				default:
				}
			})
		})
	}
	running.Wait()
	return nil
}

// forward sends one hint for each burst of changes, and keeps trying until it arrives.
func forward(ctx context.Context, dirty <-chan struct{}, address string, settings config.Source, log *slog.Logger) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-dirty:
		}
		time.Sleep(burst)
		_, err := backoff.Retry(ctx, func() (struct{}, error) {
			select {
			case <-dirty:
			default:
			}
			return struct{}{}, webhook.Notify(ctx, address, settings)
		}, backoff.WithMaxElapsedTime(0), backoff.WithNotify(func(err error, _ time.Duration) { log.Warn("hint not delivered", "error", err) }))
		if err == nil {
			log.Info("hint delivered")
		}
	}
}
