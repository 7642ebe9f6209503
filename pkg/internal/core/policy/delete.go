package policy

import (
	"context"
	"net/http"
	"net/url"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// Delete removes a resource. Force applies to topics and subscriptions only: a namespace or tenant must be empty.
func (k *Kind) Delete(ctx context.Context, t Target, force bool) error {
	request := adminapi.Request{Method: http.MethodDelete, Path: k.path(t.ID)}
	if force && (k.Name == resource.Topic || k.Name == resource.Subscription) {
		request.Query = url.Values{"force": {"true"}}
	}
	if k.Name == resource.Topic {
		partitions, err := partitionCount(ctx, t)
		if err != nil {
			return goneIsDone(err)
		}
		if partitions > 0 {
			request.Path += "/partitions"
		}
	}
	return explainRefusal(goneIsDone(send(ctx, t, request)), k.Superuser)
}

// DeletionBlockers reads what stands in the way of deleting a resource that exists.
func (k *Kind) DeletionBlockers(ctx context.Context, t Target) (use resource.DeletionBlockers, err error) {
	switch k.Name {
	case resource.Cluster:
		if use.Children, err = listIsolationPolicies(ctx, t.Client, t.ID); err == nil {
			use.Risk, err = replicationTo(ctx, t)
		}
	case resource.Tenant:
		use.Children, err = listNamespaces(ctx, t.Client, t.ID)
	case resource.Namespace:
		var listed topicListing
		listed, err = listNamespace(ctx, t.Client, t.ID)
		use.Children = topicIDs(slices.Concat(listed.topics, listed.strays))
	case resource.Topic:
		use, err = topicUse(ctx, t)
	case resource.Subscription:
		use, err = subscriptionUse(ctx, t)
	case resource.Function, resource.Sink, resource.Source:
		use, err = k.workloadUse(ctx, t)
	}
	return use, err
}

// replicationTo names a namespace that still replicates to a cluster. The broker deletes the record regardless.
func replicationTo(ctx context.Context, t Target) (string, error) {
	tenants, err := adminapi.Get[[]string](ctx, t.Client, adminV2+"tenants", nil)
	if err != nil {
		return "", err
	}
	for _, tenant := range slices.Sorted(slices.Values(tenants)) {
		namespaces, err := adminapi.Get[[]string](ctx, t.Client, adminV2+"namespaces/"+tenant, nil)
		if err != nil && !adminapi.IsAbsent(err) {
			return "", err
		}
		for _, namespace := range slices.Sorted(slices.Values(namespaces)) {
			clusters, err := adminapi.Get[[]string](ctx, t.Client, adminV2+"namespaces/"+namespace+"/replication", nil)
			if err != nil && !adminapi.IsAbsent(err) {
				return "", err
			}
			if slices.Contains(clusters, t.ID.Name) {
				return "namespace " + namespace + " still replicates to it", nil
			}
		}
	}
	return "", nil
}
