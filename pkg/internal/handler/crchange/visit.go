package crchange

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pulsync/pulsync/pkg/internal/base/secret"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/source"
	"github.com/pulsync/pulsync/pkg/internal/source/kube"
	"github.com/pulsync/pulsync/pkg/manifest"
)

const (
	operatorFinalizer = "cloud.streamnative.io/finalizer"
	concurrentPatches = 8
)

// NamespaceSync is one job's dealings with a namespace: it reads the objects, and afterwards reports on them.
type NamespaceSync struct {
	Client *kube.Client
	// AddsFinalizers guards each object before anything is created for it.
	AddsFinalizers bool
	// SwapsFinalizers takes the operator's finalizer away, in the report.
	SwapsFinalizers bool

	// objects are as the job last saw them.
	objects []*kube.Object
	// first has them as the job first saw them. Each cluster's run lists them again, so only
	// that generation is certain to have reached the object's own cluster. It is nil before the first list.
	first map[types.UID]*kube.Object
}

// Fetch reads the source.
func (v *NamespaceSync) Fetch(ctx context.Context) (*source.Snapshot, error) {
	objects, unlisted, err := v.Client.List(ctx)
	if err != nil {
		return nil, err
	}
	snapshot := &source.Snapshot{Separate: true, Unlisted: unlisted, Secret: func(name, key string) (secret.Text, error) { return v.Client.Secret(ctx, name, key) }}
	if snapshot.Namespaces, err = v.Client.Namespaces(ctx); err != nil {
		return nil, err
	}
	v.saw(objects)
	if v.AddsFinalizers {
		// A failure is met again, and returned, by the report.
		_ = v.each(func(o *kube.Object) error { return v.setFinalizers(ctx, o, o.DeletionTimestamp == nil || isGuarded(o)) })
	}
	for _, o := range objects {
		file, err := o.File()
		switch {
		case err != nil:
			return nil, err
		case o.DeletionTimestamp == nil || o.Kind == policy.ConnectionManifest:
			// A connection serves until the objects that use it have gone.
			snapshot.Files = append(snapshot.Files, file)
		case isGuarded(o):
			snapshot.Deleting = append(snapshot.Deleting, file)
		}
	}
	slices.SortFunc(snapshot.Files, func(a, b source.File) int { return strings.Compare(a.Path, b.Path) })
	return snapshot, nil
}

func (v *NamespaceSync) saw(objects []*kube.Object) {
	v.objects = objects
	if v.first == nil {
		v.first = map[types.UID]*kube.Object{}
		for _, o := range objects {
			v.first[o.UID] = o
		}
	}
}

// Report gives each object its status, and lets go of those whose deletion is done.
func (v *NamespaceSync) Report(ctx context.Context, outcome *result.Job) error {
	if v.first == nil {
		// The run did not get as far as the source, and new objects should say why.
		objects, _, err := v.Client.List(ctx)
		if err != nil {
			return nil //nolint:nilerr // the run has an error of its own, probably this one
		}
		v.saw(objects)
	}
	findings, used := gather(outcome), v.usedConnections(outcome)
	stopped, incomplete := outcome.Stopped(), whyIncomplete(outcome)
	othersTerminate := slices.ContainsFunc(v.objects, func(o *kube.Object) bool {
		return o.DeletionTimestamp != nil && isGuarded(o) && o.Kind != policy.ConnectionManifest
	})
	return v.each(func(o *kube.Object) error {
		finding, first := findings.of(o), v.first[o.UID]
		isNeeded := stopped != nil || finding.recorded || first == nil || first.DeletionTimestamp == nil
		if o.Kind == policy.ConnectionManifest {
			// A broken connection must not wait for itself, since deleting it is the way out.
			isNeeded = isNeeded || used[o.Name] || outcome.Incomplete && othersTerminate
		} else if outcome.Incomplete && o.DeletionTimestamp != nil {
			isNeeded, finding.unreached = true, incomplete
		}
		guard := o.DeletionTimestamp == nil || isGuarded(o) && isNeeded
		var err error
		// An object that appeared during the job gets its status from the run that it has triggered.
		if first != nil && guard {
			if status, changed := finding.status(o, first.Generation, stopped); changed {
				err = v.Client.SetStatus(ctx, o, status)
			}
		}
		return errors.Join(err, v.setFinalizers(ctx, o, guard, v.swapped(outcome)...))
	})
}

func (v *NamespaceSync) swapped(outcome *result.Job) []string {
	if v.SwapsFinalizers && outcome.Err == nil {
		return []string{operatorFinalizer}
	}
	return nil
}

func (v *NamespaceSync) each(work func(*kube.Object) error) error {
	var group errgroup.Group
	group.SetLimit(concurrentPatches)
	for _, o := range v.objects {
		group.Go(func() error { return work(o) })
	}
	return group.Wait()
}

func isGuarded(o *kube.Object) bool { return slices.Contains(o.Finalizers, manifest.Finalizer) }

// setFinalizers adds or removes ours, and removes the others that are named. It patches only for a change.
func (v *NamespaceSync) setFinalizers(ctx context.Context, o *kube.Object, guard bool, remove ...string) error {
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

// usedConnections are those that some object names, and those on which a terminating object still has claims.
func (v *NamespaceSync) usedConnections(outcome *result.Job) map[string]bool {
	used, terminating := map[string]bool{}, map[string]bool{}
	for _, o := range v.objects {
		var spec struct{ ConnectionRef, DestinationConnectionRef manifest.Reference }
		if json.Unmarshal(o.Spec, &spec) == nil {
			used[spec.ConnectionRef.Name], used[spec.DestinationConnectionRef.Name] = true, true
		}
		terminating[o.FileName()] = o.DeletionTimestamp != nil
	}
	for _, run := range outcome.Runs {
		for _, record := range run.Records {
			used[run.Connection] = used[run.Connection] || slices.ContainsFunc(record.Files, func(file string) bool { return terminating[file] })
		}
	}
	return used
}
