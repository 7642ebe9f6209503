package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pulsync/pulsync/pkg/internal/reconcile"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/engine"
)

// connectionFlag chooses the cluster of a command that reads no manifests.
type connectionFlag struct{ name string }

func newConnectionFlag(cmd *cobra.Command) *connectionFlag {
	f := &connectionFlag{}
	cmd.Flags().StringVar(&f.name, "connection", "", "the `name` of a configured connection (default $PULSYNC_CONNECTION)")
	return f
}

func (f *connectionFlag) engine(a *reconcile.App) (*engine.Engine, error) {
	if _, known := a.Config.Connection(f.name); f.name != "" && !known && len(a.Config.Connections) > 0 {
		var names []string
		for _, connection := range a.Config.Connections {
			names = append(names, connection.Name)
		}
		return nil, usage(fmt.Errorf("--connection: %q is not configured; use one of %s", f.name, strings.Join(names, ", ")))
	}
	return a.Engine(cmp.Or(f.name, a.Config.DefaultConnection))
}
