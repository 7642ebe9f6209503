package command

import (
	"context"
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/spf13/cobra"

	"github.com/pulsync/pulsync/pkg/internal/app"
	"github.com/pulsync/pulsync/pkg/internal/gitpush"
	"github.com/pulsync/pulsync/pkg/internal/serve"
	"github.com/pulsync/pulsync/pkg/internal/webhook"
)

func newServe() *cobra.Command {
	return &cobra.Command{
		Use:   "serve",
		Short: "Reconcile on every Git push, in one process",
		Long: "Receive webhooks and reconcile the configured sources, in one process.\n" +
			"It needs PULSYNC_ADMIN_URL, PULSYNC_GIT_URL and PULSYNC_WEBHOOK_SECRET, or PULSYNC_CONFIG.\n" +
			"Routes: POST /webhook, POST /events, GET /healthz, /readyz, /metrics.",
		Args: cobra.NoArgs,
		RunE: withApp(slog.LevelInfo, func(ctx context.Context, a *app.App, _ []string) error {
			handle, err := gitpush.Handler(a, nil)
			if err == nil {
				_, err = webhook.New(a.Config.Sources, nil, a.Log)
			}
			if err != nil {
				return usage(err)
			}
			metrics := prometheus.NewRegistry()
			metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
			return serve.Run(ctx, serve.Options{Config: a.Config, Handle: handle, Log: a.Log, Metrics: metrics})
		}),
	}
}
