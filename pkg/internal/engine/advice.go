package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/api"
	"github.com/pulsync/pulsync/pkg/internal/bulk"
	"github.com/pulsync/pulsync/pkg/internal/plan"
	"github.com/pulsync/pulsync/pkg/internal/policy"
	"github.com/pulsync/pulsync/pkg/internal/resource"
)

// makePlan diffs what was observed, and reads whatever else the planner asks for to judge the steps.
// A plan and an apply both come through here, so that they agree on what is written.
func (r *run) makePlan(ctx context.Context, input plan.Input, fates []plan.Fate, live map[resource.ID]resource.Live) *plan.Plan {
	fates = r.keepOwnCluster(ctx, fates)
	draft := plan.Diff(input, fates, live)
	if affected := draft.Affected(); len(affected) > 0 && r.result.Rest == nil {
		// What has been read is cached, so this costs only the reads of those topics.
		for id, differs := range r.recheck {
			affected[id] = affected[id] || differs
		}
		r.recheck = affected
		if live = r.observe(ctx, input, fates); r.result.Rest != nil {
			// What is gone was not read, and is left to the run that gets through the rest.
			fates = nil
		}
		draft = plan.Diff(input, fates, live)
	}
	r.vet(ctx, draft.Plan)
	var facts plan.Facts
	// The run's own bulk read may have passed over a namespace as too large.
	records := r.bulk.Again()
	for now := time.Now(); !draft.Examine(&facts); {
		answer(r, &facts.Values, func(s plan.Setting) resource.Value { return r.readSetting(ctx, s) })
		answer(r, &facts.IdleDeletion, func(probe resource.ID) policy.IdleDeletion { return policy.ReadIdleDeletion(ctx, r.look, probe) })
		answer(r, &facts.Losses, func(c plan.TopicCut) policy.Loss { return policy.Measure(ctx, r.look, c.Topic, c.Cut, c.Replayed, now) })
		answer(r, &facts.HadGlobal, func(topic resource.ID) plan.Presence { return r.hadGlobal(ctx, records, topic) })
		answer(r, &facts.Topics, func(namespace resource.ID) plan.Listing {
			topics, err := policy.StoringTopics(ctx, r.look, namespace)
			return plan.Listing{Topics: topics, Err: err}
		})
	}
	return draft.Finish()
}

// answer reads the open questions of one sort side by side.
func answer[Q comparable, A any](r *run, answers *plan.Answers[Q, A], read func(Q) A) {
	questions := answers.Open()
	found := make([]A, len(questions))
	each(r.admin.Workers(), questions, func(i int, question Q) { found[i] = read(question) })
	for i, question := range questions {
		answers.Put(question, found[i])
	}
}

// readSetting reads one policy of a topic or namespace, or the broker's default for it.
func (r *run) readSetting(ctx context.Context, s plan.Setting) resource.Value {
	kind := policy.KindOf(cmp.Or(s.ID.Kind, resource.Namespace))
	p := kind.Policy(s.Key)
	if s.ID.Kind == "" {
		return p.ReadDefault(ctx, r.look)
	}
	value := kind.Read(ctx, policy.Target{Client: r.look, ID: s.ID}, []*policy.Policy{p}).Get(s.Key)
	if s.ID.Kind == resource.Topic && api.IsUnserved(value.Err) {
		// A topic cannot hold a policy that the broker has no endpoint for.
		return resource.Value{}
	}
	return value
}

// anySize is enough reads to spare for a bulk read to pay in any namespace.
const anySize = 1 << 24

// hadGlobal looks at the broker's own records, because the admin API does not show one whose policies have all been removed.
func (r *run) hadGlobal(ctx context.Context, records *bulk.Reader, topic resource.ID) plan.Presence {
	if !r.connection.SingleReads {
		if stored := records.Namespace(ctx, topic.Namespace(), anySize).Topic(topic.Name); stored != nil && stored.Fields != nil {
			return plan.Presence{Exists: stored.Global != nil}
		}
	}
	return plan.Presence{Err: errors.New("only a bulk read shows whether the topic has had a global policy")}
}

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

// keepOwnCluster releases the record of the cluster that the connection leads to. Without it the broker serves nothing.
func (r *run) keepOwnCluster(ctx context.Context, fates []plan.Fate) []plan.Fate {
	fates = slices.Clone(fates)
	for i, fate := range fates {
		if fate.Record.Kind != resource.Cluster || !fate.Selected || !fate.Ends() {
			continue
		}
		if settings, err := policy.ReadSettings(ctx, r.look); err != nil {
			fates[i].Unread = err
		} else if settings["clusterName"] == fate.Record.Name {
			fates[i].Released = "it is the cluster that this connection leads to"
		}
	}
	return fates
}

// vet asks the broker about the values that it can judge ahead of the write.
func (r *run) vet(ctx context.Context, p *plan.Plan) {
	existing := slices.DeleteFunc(slices.Clone(p.Resources), func(planned *plan.Resource) bool { return !planned.Live.Exists || !planned.Writes() })
	each(r.admin.Workers(), existing, func(_ int, planned *plan.Resource) {
		for _, change := range planned.Writable() {
			if entry := planned.Kind().Policy(change.Key); change.After.IsSet() && !changesAny(p, planned.ID, entry.JudgedBy) {
				change.Failure = entry.Vet(ctx, policy.Target{Client: r.look, ID: planned.ID}, change.After)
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
