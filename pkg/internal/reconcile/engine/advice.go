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
)

// warnOfIdleDeletion warns of the declared topics that their own or their namespace's setting lets the broker
// delete, so that pulsync creates them again and again. A partitioned topic survives: only its partitions go.
func (r *run) warnOfIdleDeletion(ctx context.Context, input plan.Input) {
	const key = policy.InactiveTopicsKey
	subscribed, doomed := map[string]bool{}, map[string][]string{}
	for _, d := range input.Declared {
		subscribed[d.ID.Name] = subscribed[d.ID.Name] || d.ID.Kind == resource.Subscription
	}
	for _, topic := range r.result.Plan.Resources {
		if topic.ID.Kind != resource.Topic || topic.Declared == nil || topic.Failure != nil || subscribed[topic.ID.Name] || policy.IsPartitioned(topic.Declared.Values) {
			continue
		}
		value, namespace := cmp.Or(topic.Declared.Values[key], topic.Declared.Values[policy.GlobalKey(key)]), topic.ID.Ancestors()[0]
		if planned := r.result.Plan.Resource(namespace); !value.IsSet() && planned != nil && planned.Change(key) != nil {
			value = planned.Change(key).After
		} else if !value.IsSet() {
			value = r.readSetting(ctx, plan.Setting{ID: namespace, Key: key})
		}
		if policy.DeletesIdle(value) {
			doomed[namespace.Name] = append(doomed[namespace.Name], topic.ID.Name)
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(doomed)) {
		r.result.Warnings = append(r.result.Warnings, fmt.Sprintf(
			"the broker deletes idle topics in %s, so %s will vanish whenever inactive; declare inactiveTopicPolicies: {deleteWhileInactive: false}, or a subscription",
			namespace, plan.NameSome(doomed[namespace])))
	}
}

// vet asks the broker about the values that it can judge ahead of the write.
func (r *run) vet(ctx context.Context, p *plan.Plan) {
	existing := slices.DeleteFunc(slices.Clone(p.Resources), func(planned *plan.Resource) bool { return !planned.Live.Exists || !planned.Writes() })
	each(r.admin.Workers(), existing, func(_ int, planned *plan.Resource) {
		for _, change := range planned.Writable() {
			if entry := planned.Kind().Policy(change.Key); change.After.IsSet() && !changesAny(p, planned.ID, entry.PrecheckDependsOn) {
				change.Failure = entry.Precheck(ctx, policy.Target{Client: r.look, ID: planned.ID}, change.After)
			}
		}
	})
}

// changesAny reports whether the plan changes one of the named policies on a resource or above it.
func changesAny(p *plan.Plan, id resource.ID, policies []string) bool {
	return len(policies) > 0 && slices.ContainsFunc(append(id.Ancestors(), id), func(id resource.ID) bool {
		planned := p.Resource(id)
		return planned != nil && slices.ContainsFunc(planned.Changes, func(c *plan.Change) bool { return slices.Contains(policies, c.Key.Policy()) })
	})
}
