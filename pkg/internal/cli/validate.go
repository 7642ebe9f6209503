package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/reconcile"
	"github.com/pulsync/pulsync/pkg/internal/report"
	"github.com/pulsync/pulsync/pkg/internal/source/load"
)

func newValidate() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "validate PATH...",
		Short: "Check manifests, without a cluster",
		Long:  "Check manifests and report every fault, with its file, line, field and remedy.\nA reference to something outside the given files is a warning.",
	}
	runOnManifests(cmd, (*reconcile.App).Validate, func(loaded *load.Result) error {
		errors, warnings := len(loaded.Problems.Of(diag.Error)), len(loaded.Problems.Of(diag.Warning))
		fmt.Print(report.Problems(loaded.Problems, coloured(os.Stdout)))
		fmt.Printf("%s, %s, %s.\n", report.Plural(len(loaded.Resources), "resource"), report.Plural(errors, "error"), report.Plural(warnings, "warning"))
		if errors > 0 {
			return exit{code: exitFailed}
		}
		return nil
	})
	return cmd
}

// runOnManifests makes a command load a source's manifests, without a cluster, and pass them to body.
func runOnManifests(cmd *cobra.Command, loadJob func(*reconcile.App, context.Context, reconcile.Job) (*load.Result, error), body func(*load.Result) error) {
	var flags sourceFlags
	flags.register(cmd)
	cmd.RunE = withApp(slog.LevelWarn, func(ctx context.Context, a *reconcile.App, paths []string) error {
		job, err := flags.job(ctx, a, paths)
		if err != nil {
			return err
		}
		loaded, err := loadJob(a, ctx, job)
		if err != nil {
			return err
		}
		return body(loaded)
	})
}
