package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/handler/crchange"
	"github.com/pulsync/pulsync/pkg/internal/reconcile"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/engine"
	"github.com/pulsync/pulsync/pkg/internal/source/folder"
	"github.com/pulsync/pulsync/pkg/internal/source/git"
	"github.com/pulsync/pulsync/pkg/internal/source/kube"
)

// sourceFlags name the source to which the files on the command line belong.
type sourceFlags struct {
	name           string
	values         []string
	isNew          bool
	swapFinalizers bool
	// kubernetes is set for a configured Kubernetes source.
	kubernetes *kube.Source
}

func (f *sourceFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.name, "source", "", "the name under which these files claim what they manage (default $PULSYNC_SOURCE)")
	cmd.Flags().BoolVar(&f.isNew, "new-source", false, "confirm that --source is meant, although it is nearly a configured source's name")
	cmd.Flags().StringArrayVar(&f.values, "values", nil, "a YAML `file` of values for templates; repeat it to merge several, the last one winning")
}

// job reads the files at paths. If the source is configured, its settings apply to them.
func (f *sourceFlags) job(ctx context.Context, a *reconcile.App, paths []string) (reconcile.Job, error) {
	name := cmp.Or(f.name, a.Config.DefaultSource)
	if err := config.CheckSourceName(name); name != "" && err != nil {
		return reconcile.Job{}, usage(fmt.Errorf("--source: %w", err))
	}
	settings, configured := a.Config.Source(name)
	if !configured && name != "" && !f.isNew {
		if err := checkSourceTypo(ctx, a, name); err != nil {
			return reconcile.Job{}, err
		}
	}
	if !configured {
		settings = config.Source{Name: name, Connection: a.Config.DefaultConnection, ValuesFiles: a.Config.ValuesFiles}
	}
	values, err := readValuesFiles(f.values)
	if err != nil {
		return reconcile.Job{}, err
	}
	if len(paths) == 0 {
		job, err := f.configuredJob(settings)
		job.Values = values
		return job, err
	}
	settings.ValuesFiles = resolveValuesFiles(paths[0], settings.ValuesFiles)
	snapshot, err := folder.Paths(paths).Fetch(ctx)
	if err == nil {
		snapshot.Documents = withoutFiles(snapshot.Documents, f.values)
	}
	return reconcile.Job{
		Source: settings, Local: true, Values: values, Request: engine.Request{Trigger: "cli"},
		Manifests: snapshot,
	}, err
}

// configuredJob returns a job that reads a source from its configured Git repository or Kubernetes cluster. Its manifests get no more trust
// than when a push triggers the run.
func (f *sourceFlags) configuredJob(settings config.Source) (reconcile.Job, error) {
	job := reconcile.Job{Source: settings, Request: engine.Request{Trigger: "cli"}}
	switch {
	case settings.Git != nil:
		repository, err := git.New(*settings.Git)
		if err != nil {
			return job, usage(err)
		}
		job.Manifests = repository
	case settings.Kubernetes != nil:
		client, err := kube.New(*settings.Kubernetes)
		if err != nil {
			return job, usage(err)
		}
		f.kubernetes = &kube.Source{Client: client}
		job.Manifests, job.Report = f.kubernetes, crchange.Reporter{Source: f.kubernetes, SwapsFinalizers: f.swapFinalizers}.Report
	default:
		return job, usage(errors.New("name at least one PATH: a folder or file of manifests; without one, --source must name a configured Git or Kubernetes source"))
	}
	return job, nil
}
