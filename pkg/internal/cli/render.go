package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/reconcile"
	"github.com/pulsync/pulsync/pkg/internal/report"
)

func newRender() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "render PATH...",
		Short: "Print the manifests with their templates rendered, without a cluster",
		Long:  "Print every manifest, with a comment of where it came from. Secrets are left out and credentials hidden.\nOn any error, print only the errors.",
	}
	var flags sourceFlags
	flags.register(cmd)
	cmd.RunE = withApp(slog.LevelWarn, func(ctx context.Context, a *reconcile.App, paths []string) error {
		job, err := flags.job(ctx, a, paths)
		if err != nil {
			return err
		}
		loaded, err := a.Render(ctx, job)
		if err != nil {
			return err
		}
		if loaded.Problems.HasErrors() {
			fmt.Fprint(colourStderr, report.Problems(loaded.Problems.Of(diag.Error), coloured(os.Stderr)))
			return exit{code: exitFailed}
		}
		var text bytes.Buffer
		for _, manifest := range loaded.Manifests {
			fmt.Fprintf(&text, "---\n# From %s\n", diag.Printable(manifest.Origin))
			encoder := yaml.NewEncoder(&text)
			encoder.SetIndent(2)
			if err := errors.Join(encoder.Encode(manifest.Root), encoder.Close()); err != nil {
				return fmt.Errorf("%s: %w", manifest.Origin, err)
			}
		}
		_, err = text.WriteTo(os.Stdout)
		return err
	})
	return cmd
}
