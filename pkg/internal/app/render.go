package app

import (
	"context"

	"github.com/pulsync/pulsync/pkg/internal/load"
)

// Render is Validate, and keeps the manifests for printing.
func (a *App) Render(ctx context.Context, job Job) (*load.Result, error) {
	snapshot, err := job.Fetch(ctx)
	if err != nil {
		return nil, err
	}
	options := a.loadOptions(job)
	options.Offline, options.KeepManifests = true, true
	return load.Load(snapshot, options), nil
}
