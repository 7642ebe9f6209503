package kube

import (
	"context"
	"log/slog"
	"maps"
	"sync"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"
)

// Watch calls changed whenever the source may have changed, and for what exists at the start.
// It returns when ctx has ended. Changed must not block.
func (c *Client) Watch(ctx context.Context, log *slog.Logger, changed func()) {
	ctx = logr.NewContextWithSlogLogger(ctx, log)
	var running sync.WaitGroup
	for _, kind := range c.kinds() {
		running.Go(func() { c.watch(ctx, resourceOf(kind.APIVersion, kind.Kind), log, changed) })
	}
	if c.settings.SelectsNamespaces {
		running.Go(func() { c.watch(ctx, namespaces, log, changed) })
	}
	running.Wait()
}

// plainList makes an informer list and then watch. A streamed list needs an etcd version that not every cluster has.
type plainList struct{ *cache.ListWatch }

func (plainList) IsWatchListSemanticsUnSupported() bool { return true }

func (c *Client) watch(ctx context.Context, resource schema.GroupVersionResource, log *slog.Logger, changed func()) {
	informer := cache.NewSharedInformer(plainList{&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return c.endpoint(resource).List(ctx, options)
		},
		WatchFuncWithContext: c.endpoint(resource).Watch,
	}}, &unstructured.Unstructured{}, 0)
	// These two calls can fail only on an informer that has been started.
	_ = informer.SetWatchErrorHandler(func(_ *cache.Reflector, err error) {
		if !apierrors.IsNotFound(err) && ctx.Err() == nil {
			log.Warn("a watch failed, and is tried again", "resource", resource.GroupResource().String(), "error", err)
		}
	})
	_, _ = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(any) { changed() },
		DeleteFunc: func(any) { changed() },
		UpdateFunc: func(before, after any) {
			if needsRun(before.(metav1.Object), after.(metav1.Object)) {
				changed()
			}
		},
	})
	informer.RunWithContext(ctx)
}

// needsRun reports whether an update can change what is declared. pulsync's own status and finalizer patches cannot.
func needsRun(before, after metav1.Object) bool {
	return before.GetUID() != after.GetUID() || before.GetGeneration() != after.GetGeneration() ||
		!before.GetDeletionTimestamp().Equal(after.GetDeletionTimestamp()) ||
		!maps.Equal(before.GetLabels(), after.GetLabels()) || !maps.Equal(before.GetAnnotations(), after.GetAnnotations())
}
