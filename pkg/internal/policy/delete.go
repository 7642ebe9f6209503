package policy

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/api"
	"github.com/pulsync/pulsync/pkg/internal/resource"
)

// Delete removes a resource. Force applies to topics and subscriptions only: a namespace or tenant must be empty.
func (k *Kind) Delete(ctx context.Context, t Target, force bool) error {
	request := api.Request{Method: http.MethodDelete, Path: k.path(t.ID)}
	if force && k.Name.HoldsMessages() {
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

// occupants are the kinds of child that the broker refuses to delete with their parent.
var occupants = map[resource.Kind]resource.Kind{
	resource.Cluster: resource.IsolationPolicy, resource.Tenant: resource.Namespace, resource.Namespace: resource.Topic,
}

// Use reads what stands in the way of deleting a resource that exists.
func (k *Kind) Use(ctx context.Context, t Target) (use resource.Use, err error) {
	if child, has := occupants[k.Name]; has {
		if use.Children, err = KindOf(child).List(ctx, t.Client, t.ID); err != nil {
			return use, err
		}
	}
	switch k.Name {
	case resource.Topic, resource.Subscription:
		use, err = traffic(ctx, t)
	case resource.Cluster:
		use.Risk, err = replicationTo(ctx, t)
	}
	return use, err
}

type topicStats struct {
	Publishers    []struct{} `json:"publishers"`
	Subscriptions map[string]struct {
		Backlog   int64      `json:"msgBacklog"`
		Consumers []struct{} `json:"consumers"`
	} `json:"subscriptions"`
	Replication map[string]struct {
		Backlog int64 `json:"replicationBacklog"`
	} `json:"replication"`
}

// traffic says who would lose by a topic's or a subscription's deletion. The broker deletes unread messages without complaint.
// The text has no counts, so that it stays the same while it stays true.
func traffic(ctx context.Context, t Target) (resource.Use, error) {
	partitions, err := partitionCount(ctx, t)
	if err != nil {
		return resource.Use{}, err
	}
	var connected resource.Use
	// The broker's own sum over partitions leaves out those that fail to answer.
	for partition := range max(partitions, 1) {
		id := t.ID
		if partitions > 0 {
			id.Name = resource.Partition(id.Name, int(partition))
		}
		stats, err := api.Get[topicStats](ctx, t.Client, topicPath(id)+"/stats", url.Values{"getPreciseBacklog": {"true"}})
		switch {
		case api.IsAbsent(err):
			continue
		case err != nil:
			return resource.Use{}, err
		case stats.Subscriptions == nil:
			return resource.Use{}, api.ErrBadReply
		}
		// Unread messages come first, since a client may be a function that the same run deletes.
		if unread := stats.unread(t.ID.Part); unread != "" {
			return resource.Use{Busy: unread}, nil
		}
		if client := stats.client(t.ID.Part); client != "" && !connected.Connected {
			connected = resource.Use{Busy: client, Connected: true}
		}
	}
	return connected, nil
}

// subscribers lists one subscription, or with "" all that are not the broker's own.
func (s topicStats) subscribers(only string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Subscriptions)), func(name string) bool {
		return only != "" && name != only || isBrokerCursor(name)
	})
}

func (s topicStats) unread(only string) string {
	for _, name := range s.subscribers(only) {
		if s.Subscriptions[name].Backlog > 0 {
			return fmt.Sprintf("subscription %q has unread messages", name)
		}
	}
	for _, cluster := range slices.Sorted(maps.Keys(s.Replication)) {
		if only == "" && s.Replication[cluster].Backlog > 0 {
			return "it has messages that have not reached cluster " + cluster
		}
	}
	return ""
}

func (s topicStats) client(only string) string {
	for _, name := range s.subscribers(only) {
		if len(s.Subscriptions[name].Consumers) > 0 {
			return fmt.Sprintf("subscription %q has a connected consumer", name)
		}
	}
	if only == "" && len(s.Publishers) > 0 {
		return "it has a connected producer"
	}
	return ""
}

// replicationTo names a namespace that still replicates to a cluster. The broker deletes the record regardless.
func replicationTo(ctx context.Context, t Target) (string, error) {
	tenants, err := api.Get[[]string](ctx, t.Client, adminV2+"tenants", nil)
	if err != nil {
		return "", err
	}
	for _, tenant := range slices.Sorted(slices.Values(tenants)) {
		namespaces, err := api.Get[[]string](ctx, t.Client, adminV2+"namespaces/"+tenant, nil)
		if err != nil && !api.IsAbsent(err) {
			return "", err
		}
		for _, namespace := range slices.Sorted(slices.Values(namespaces)) {
			clusters, err := api.Get[[]string](ctx, t.Client, adminV2+"namespaces/"+namespace+"/replication", nil)
			if err != nil && !api.IsAbsent(err) {
				return "", err
			}
			if slices.Contains(clusters, t.ID.Name) {
				return "namespace " + namespace + " still replicates to it", nil
			}
		}
	}
	return "", nil
}
