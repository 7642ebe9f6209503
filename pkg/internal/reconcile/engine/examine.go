package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/bulk"
)

// makePlan diffs what was observed, and reads whatever else the planner asks for to judge the steps.
// A plan and an apply both come through here, so that they agree on what is written.
func (r *run) makePlan(ctx context.Context, input plan.Input, removals []plan.Removal, live map[resource.ID]resource.Live) *plan.Plan {
	removals = r.keepOwnCluster(ctx, removals)
	draft := plan.Diff(input, removals, live)
	if affected := draft.Affected(); len(affected) > 0 && r.result.ResumeFrom == nil {
		// What has been read is cached, so this costs only the reads of those topics.
		for id, differs := range r.recheck {
			affected[id] = affected[id] || differs
		}
		r.recheck = affected
		if live = r.observe(ctx, input, removals); r.result.ResumeFrom != nil {
			// What is gone was not read, and is left to the run that gets through the rest.
			removals = nil
		}
		draft = plan.Diff(input, removals, live)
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
			topics, err := policy.PersistentTopics(ctx, r.look, namespace)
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
	if s.ID.Kind == resource.Topic && adminapi.IsUnserved(value.Err) {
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

// keepOwnCluster releases the record of the cluster that the connection leads to. Without it the broker serves nothing.
func (r *run) keepOwnCluster(ctx context.Context, removals []plan.Removal) []plan.Removal {
	removals = slices.Clone(removals)
	for i, removal := range removals {
		if removal.Record.Kind != resource.Cluster || !removal.Selected || !removal.Proceeds() {
			continue
		}
		if settings, err := policy.BrokerSettings(ctx, r.look); err != nil {
			removals[i].Unread = err
		} else if settings["clusterName"] == removal.Record.Name {
			removals[i].Released = "it is the cluster that this connection leads to"
		}
	}
	return removals
}
