package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/observe"
)

// idleDeletionWarnings names the declared topics that their own or their namespace's policy lets the broker delete when idle,
// so that pulsync would create them again and again. A partitioned topic is safe, because only its partitions are deleted.
func idleDeletionWarnings(ctx context.Context, observer *observe.Observer, input plan.Input, p *plan.Plan) (warnings []string) {
	const key = policy.InactiveTopicsKey
	subscribed, atRisk := map[string]bool{}, map[string][]string{}
	for _, d := range input.Declared {
		subscribed[d.ID.Name] = subscribed[d.ID.Name] || d.ID.Kind == resource.Subscription
	}
	for _, topic := range p.Resources {
		if topic.ID.Kind != resource.Topic || topic.Declared == nil || topic.Failure != nil || subscribed[topic.ID.Name] || policy.IsPartitioned(topic.Declared.Values) {
			continue
		}
		value, namespace := cmp.Or(topic.Declared.Values[key], topic.Declared.Values[policy.GlobalKey(key)]), topic.ID.Ancestors()[0]
		if planned := p.Resource(namespace); !value.IsSet() && planned != nil && planned.Change(key) != nil {
			value = planned.Change(key).After
		} else if !value.IsSet() {
			value = observer.Setting(ctx, plan.Setting{ID: namespace, Key: key})
		}
		if policy.DeletesIdle(value) {
			atRisk[namespace.Name] = append(atRisk[namespace.Name], topic.ID.Name)
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(atRisk)) {
		warnings = append(warnings, fmt.Sprintf(
			"the broker deletes idle topics in %s, so %s will vanish whenever inactive; declare inactiveTopicPolicies: {deleteWhileInactive: false}, or a subscription",
			namespace, plan.NameSome(atRisk[namespace])))
	}
	return warnings
}
