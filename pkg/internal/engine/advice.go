package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/api"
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
	for now := time.Now(); !draft.Examine(&facts); {
		answer(r, &facts.Values, func(s plan.Setting) resource.Value { return r.readSetting(ctx, s) })
		answer(r, &facts.IdleDeletion, func(probe resource.ID) policy.IdleDeletion { return policy.ReadIdleDeletion(ctx, r.look, probe) })
		answer(r, &facts.Losses, func(c plan.TopicCut) policy.Loss { return policy.Measure(ctx, r.look, c.Topic, c.Cut, now) })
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

// keepOwnCluster releases the record of the cluster that the connection leads to. Without it the broker serves nothing.
func (r *run) keepOwnCluster(ctx context.Context, fates []plan.Fate) []plan.Fate {
	fates = slices.Clone(fates)
	for i, fate := range fates {
		if fate.Record.Kind != resource.Cluster || !fate.Ends() {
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
