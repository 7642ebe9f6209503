package kube

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/pulsync/pulsync/pkg/internal/base/secret"
	"github.com/pulsync/pulsync/pkg/internal/source"
)

// Source is a namespace as a source.Source. It serves one job, and remembers
// the objects that it listed, so that the job's result can be written to them.
type Source struct {
	Client *Client
	// AddsFinalizers makes Fetch put pulsync's finalizer on each object, before anything is created for it.
	AddsFinalizers bool

	// latest has the objects of the latest list, and first those of the first. First is nil until then.
	latest []*Object
	first  map[types.UID]*Object
}

// Fetch lists the custom resources. It leaves out one that is being deleted without pulsync's finalizer, so that it counts as vanished.
func (s *Source) Fetch(ctx context.Context) (*source.Snapshot, error) {
	objects, unserved, err := s.Client.listObjects(ctx)
	if err != nil {
		return nil, err
	}
	namespaces, err := s.Client.listNamespaces(ctx)
	if err != nil {
		return nil, err
	}
	s.remember(objects)
	if s.AddsFinalizers {
		// The error can be dropped: the report after the job repeats the patch, and returns its error.
		_ = PatchEach(objects, func(o *Object) error { return s.Client.SetFinalizer(ctx, o, !o.IsDeleting() || o.HasFinalizer()) })
	}
	snapshot := &source.Snapshot{Kubernetes: &source.Kubernetes{UnservedKinds: unserved}, Namespaces: namespaces}
	snapshot.Secret = func(name, key string) (secret.Text, error) { return s.Client.readSecret(ctx, name, key) }
	for _, o := range objects {
		document, err := o.document()
		switch {
		case err != nil:
			return nil, err
		case !o.IsDeleting() || o.IsConnection():
			// A connection that is being deleted stays usable until the objects that use it have gone.
			snapshot.Documents = append(snapshot.Documents, document)
		case o.HasFinalizer():
			snapshot.Kubernetes.Deleting = append(snapshot.Kubernetes.Deleting, document)
		}
	}
	slices.SortFunc(snapshot.Documents, func(a, b source.Document) int { return strings.Compare(a.Object, b.Object) })
	return snapshot, nil
}

func (s *Source) remember(objects []*Object) {
	s.latest = objects
	if s.first == nil {
		s.first = map[types.UID]*Object{}
		for _, o := range objects {
			s.first[o.UID] = o
		}
	}
}

// Objects returns the objects of the latest Fetch. If there was none, it lists them now.
func (s *Source) Objects(ctx context.Context) ([]*Object, error) {
	if s.first == nil {
		objects, _, err := s.Client.listObjects(ctx)
		if err != nil {
			return nil, err
		}
		s.remember(objects)
	}
	return s.latest, nil
}

// FirstSeen returns an object as it was in the job's first list, or nil if it appeared later. A job fetches
// once for each Pulsar cluster, so only that generation is certain to have reached the object's own cluster.
func (s *Source) FirstSeen(o *Object) *Object { return s.first[o.UID] }
