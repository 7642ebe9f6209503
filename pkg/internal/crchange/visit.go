package crchange

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/pulsync/pulsync/pkg/internal/app"
	"github.com/pulsync/pulsync/pkg/internal/kube"
	"github.com/pulsync/pulsync/pkg/internal/policy"
	"github.com/pulsync/pulsync/pkg/internal/secret"
	"github.com/pulsync/pulsync/pkg/internal/source"
	"github.com/pulsync/pulsync/pkg/manifest"
)

const (
	operatorFinalizer = "cloud.streamnative.io/finalizer"
	concurrentPatches = 8
)

// Visit is one job's dealings with a namespace: it reads the objects, and afterwards reports on them.
type Visit struct {
	Client *kube.Client
	// AddsFinalizers guards each object before anything is created for it.
	AddsFinalizers bool
	// SwapsFinalizers takes the operator's finalizer away, in the report.
	SwapsFinalizers bool

	// objects are as the job last saw them, so that a status is about the generation that was applied.
	objects []*kube.Object
	fetched bool
}

// Fetch reads the source.
func (v *Visit) Fetch(ctx context.Context) (*source.Snapshot, error) {
	objects, err := v.Client.List(ctx)
	if err != nil {
		return nil, err
	}
	snapshot := &source.Snapshot{Separate: true, Secret: func(name, key string) (secret.Text, error) { return v.Client.Secret(ctx, name, key) }}
	if snapshot.Namespaces, err = v.Client.Namespaces(ctx); err != nil {
		return nil, err
	}
	v.objects, v.fetched = objects, true
	if v.AddsFinalizers {
		// A failure is met again, and returned, by the report.
		_ = v.each(func(o *kube.Object) error { return v.setFinalizers(ctx, o, o.DeletionTimestamp == nil || isGuarded(o)) })
	}
	for _, o := range objects {
		switch {
		case o.DeletionTimestamp == nil || o.Kind == policy.ConnectionManifest:
			// A connection serves until the objects that use it have gone.
			file, err := o.File()
			if err != nil {
				return nil, err
			}
			snapshot.Files = append(snapshot.Files, file)
		case isGuarded(o):
			snapshot.Deleting = append(snapshot.Deleting, o.FileName())
		}
	}
	slices.SortFunc(snapshot.Files, func(a, b source.File) int { return strings.Compare(a.Path, b.Path) })
	return snapshot, nil
}

// Report gives each object its status, and lets go of those whose deletion is done.
func (v *Visit) Report(ctx context.Context, outcome *app.Outcome) error {
	if !v.fetched {
		// The run did not get as far as the source, and new objects should say why.
		var err error
		if v.objects, err = v.Client.List(ctx); err != nil {
			return nil //nolint:nilerr // the run has an error of its own, probably this one
		}
	}
	findings, used := gather(outcome), v.usedConnections()
	return v.each(func(o *kube.Object) error {
		finding := findings.of(o)
		isNeeded := outcome.Err != nil || outcome.Incomplete || finding.recorded || o.Kind == policy.ConnectionManifest && used[o.Name]
		guard := o.DeletionTimestamp == nil || isGuarded(o) && isNeeded
		var err error
		if status, changed := finding.status(o, outcome.Err); changed && guard {
			err = v.Client.SetStatus(ctx, o, status)
		}
		return errors.Join(err, v.setFinalizers(ctx, o, guard, v.swapped(outcome)...))
	})
}

func (v *Visit) swapped(outcome *app.Outcome) []string {
	if v.SwapsFinalizers && outcome.Err == nil {
		return []string{operatorFinalizer}
	}
	return nil
}

func (v *Visit) each(work func(*kube.Object) error) error {
	var group errgroup.Group
	group.SetLimit(concurrentPatches)
	for _, o := range v.objects {
		group.Go(func() error { return work(o) })
	}
	return group.Wait()
}

func isGuarded(o *kube.Object) bool { return slices.Contains(o.Finalizers, manifest.Finalizer) }

// setFinalizers adds or removes ours, and removes the others that are named. It patches only for a change.
func (v *Visit) setFinalizers(ctx context.Context, o *kube.Object, guard bool, remove ...string) error {
	finalizers := slices.DeleteFunc(slices.Clone(o.Finalizers), func(name string) bool {
		return slices.Contains(remove, name) || name == manifest.Finalizer && !guard
	})
	if guard && !isGuarded(o) {
		finalizers = append(finalizers, manifest.Finalizer)
	}
	if slices.Equal(finalizers, o.Finalizers) {
		return nil
	}
	return v.Client.SetFinalizers(ctx, o, finalizers)
}

// usedConnections are those that some object names.
func (v *Visit) usedConnections() map[string]bool {
	used := map[string]bool{}
	for _, o := range v.objects {
		var spec struct{ ConnectionRef, DestinationConnectionRef manifest.Reference }
		if json.Unmarshal(o.Spec, &spec) == nil {
			used[spec.ConnectionRef.Name], used[spec.DestinationConnectionRef.Name] = true, true
		}
	}
	return used
}
