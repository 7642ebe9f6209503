package cli

import (
	"bytes"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/reconcile"
	"github.com/pulsync/pulsync/pkg/internal/report"
	"github.com/pulsync/pulsync/pkg/internal/source/load"
)

func newRender() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "render PATH...",
		Short: "Print the manifests with their templates rendered, without a cluster",
		Long:  "Print every manifest, with a comment of where it came from. Secrets are left out and credentials hidden.\nOn any error, print only the errors.",
	}
	runOnManifests(cmd, (*reconcile.App).Render, func(loaded *load.Result) error {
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
		_, err := text.WriteTo(os.Stdout)
		return err
	})
	return cmd
}
