package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pulsync/pulsync/pkg/internal/app"
	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/engine"
	"github.com/pulsync/pulsync/pkg/internal/gitsource"
	"github.com/pulsync/pulsync/pkg/internal/load"
	"github.com/pulsync/pulsync/pkg/internal/source"
)

// sourceFlags say which source the files on the command line are.
type sourceFlags struct {
	name string
}

func (f *sourceFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.name, "source", "", "the name under which these files claim what they manage (default $PULSYNC_SOURCE)")
}

// job reads the files. If the source is configured, its settings apply to them.
func (f *sourceFlags) job(a *app.App, paths []string) (app.Job, error) {
	name := cmp.Or(f.name, a.Config.DefaultSource)
	if err := config.CheckSourceName(name); name != "" && err != nil {
		return app.Job{}, usage(fmt.Errorf("--source: %w", err))
	}
	settings, configured := a.Config.Source(name)
	if !configured {
		settings = config.Source{Name: name, Connection: a.Config.DefaultConnection}
	}
	if len(paths) == 0 {
		return configuredJob(settings)
	}
	snapshot, err := load.Paths(paths)
	return app.Job{
		Source: settings, Local: true, Request: engine.Request{Trigger: "cli"},
		Fetch: func(context.Context) (*source.Snapshot, error) { return snapshot, nil },
	}, err
}

// configuredJob is a source read from where its configuration says, and trusted no more than when a push triggers it.
func configuredJob(settings config.Source) (app.Job, error) {
	if settings.Git == nil {
		return app.Job{}, usage(errors.New("name at least one PATH: a folder or file of manifests; without one, --source must name a configured Git source"))
	}
	repository, err := gitsource.New(*settings.Git)
	if err != nil {
		return app.Job{}, usage(err)
	}
	return app.Job{Source: settings, Fetch: repository.Fetch, Request: engine.Request{Trigger: "cli"}}, nil
}
