package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pulsync/pulsync/pkg/internal/pulsar/broker"
	"github.com/pulsync/pulsync/pkg/internal/reconcile"
)

// connectionFlag adds --connection to a command that reads no manifests, and returns a function that gives that cluster's client.
func connectionFlag(cmd *cobra.Command) func(*reconcile.App) (*broker.Client, error) {
	name := cmd.Flags().String("connection", "", "the `name` of a configured connection (default $PULSYNC_CONNECTION)")
	return func(a *reconcile.App) (*broker.Client, error) {
		if _, known := a.Config.Connection(*name); *name != "" && !known && len(a.Config.Connections) > 0 {
			var names []string
			for _, connection := range a.Config.Connections {
				names = append(names, connection.Name)
			}
			return nil, usage(fmt.Errorf("--connection: %q is not configured; use one of %s", *name, strings.Join(names, ", ")))
		}
		return a.Client(cmp.Or(*name, a.Config.DefaultConnection))
	}
}

// runOnCluster makes a command run body on the cluster that --connection names. checkUsage runs first, unless it is nil.
func runOnCluster(cmd *cobra.Command, checkUsage func(args []string) error, body func(ctx context.Context, a *reconcile.App, client *broker.Client, args []string) error) {
	clientOf := connectionFlag(cmd)
	cmd.RunE = withApp(slog.LevelWarn, func(ctx context.Context, a *reconcile.App, args []string) error {
		if checkUsage != nil {
			if err := checkUsage(args); err != nil {
				return usage(err)
			}
		}
		client, err := clientOf(a)
		if err != nil {
			return err
		}
		return body(ctx, a, client, args)
	})
}
