package policy

import (
	"context"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/api"
	"github.com/pulsync/pulsync/pkg/internal/resource"
)

func init() {
	namespaceKind.list = listNamespaces
	topicKind.list = listTopics
}

func listNamespaces(ctx context.Context, client api.Client, tenant resource.ID) ([]resource.ID, error) {
	names, err := api.Get[[]string](ctx, client, adminV2+"namespaces/"+tenant.Name, nil)
	var ids []resource.ID
	for _, name := range names {
		ids = append(ids, resource.ID{Kind: resource.Namespace, Name: name})
	}
	return ids, err
}

// listTopics leaves out system topics, single partitions, and non-persistent
// topics without partitions, of which the broker keeps no record.
func listTopics(ctx context.Context, client api.Client, namespace resource.ID) ([]resource.ID, error) {
	var ids []resource.ID
	for _, route := range []string{"persistent/*", "persistent/*/partitioned", "non-persistent/*/partitioned"} {
		names, err := api.Get[[]string](ctx, client, adminV2+strings.Replace(route, "*", namespace.Name, 1), nil)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if !IsSystemTopic(name) && !partitionSuffix.MatchString(name) {
				ids = append(ids, resource.ID{Kind: resource.Topic, Name: name})
			}
		}
	}
	return ids, nil
}
