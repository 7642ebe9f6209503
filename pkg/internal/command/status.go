package command

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/pulsync/pulsync/pkg/internal/app"
	"github.com/pulsync/pulsync/pkg/internal/report"
)

func newStatus() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show each source's revision, last run, failures and suspensions, and who holds the lock",
		Args:  cobra.NoArgs,
	}
	output, connection := outputFlag(cmd, "text", "json"), newConnectionFlag(cmd)
	only := cmd.Flags().String("source", "", "show only the source of this `name`")
	cmd.RunE = withApp(slog.LevelWarn, func(ctx context.Context, a *app.App, _ []string) error {
		e, err := connection.engine(a)
		if err != nil {
			return err
		}
		book, err := e.Book(ctx)
		if err != nil {
			return err
		}
		holder, err := e.LockHolder(ctx)
		if err != nil {
			return err
		}
		status := report.StatusOf(e.Name(), book, holder, a.Config.Sources, time.Now())
		status.Sources = slices.DeleteFunc(status.Sources, func(s report.SourceStatus) bool { return *only != "" && s.Name != *only })
		if output.value == "json" {
			return report.WriteJSON(os.Stdout, status)
		}
		return status.Text(os.Stdout)
	})
	return cmd
}
