package observe

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/base/parallel"
	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/bulk"
)

// bulk.Reader skips a namespace that is large compared with the requests that it would save. Passing anySize for those makes it skip none.
const anySize = 1 << 24

// AnswerQuestions reads the facts that a draft asks for, until it has been examined in full.
func (o *Observer) AnswerQuestions(ctx context.Context, draft *plan.Draft) {
	var facts plan.Facts
	var records *bulk.Reader
	if o.Bulk != nil {
		// The run's own bulk read may have skipped a namespace as too large.
		records = o.Bulk.Fresh()
	}
	for now := time.Now(); !draft.Examine(&facts); {
		answer(o, &facts.Refusals, func(w plan.Write) error {
			return policy.KindOf(w.ID.Kind).Policy(w.Key).Precheck(ctx, o.target(w.ID), w.Value)
		})
		answer(o, &facts.Values, func(s plan.Setting) resource.Value { return o.Setting(ctx, s) })
		answer(o, &facts.IdleDeletion, func(probe resource.ID) policy.IdleDeletion { return policy.ReadIdleDeletion(ctx, o.Cache, probe) })
		answer(o, &facts.Losses, func(q plan.LossQuestion) policy.Loss {
			return policy.Measure(ctx, o.Cache, q.Topic, q.Tightening, q.Replayed, now)
		})
		answer(o, &facts.HadGlobal, func(topic resource.ID) plan.Presence { return hadGlobal(ctx, records, topic) })
		answer(o, &facts.Topics, func(namespace resource.ID) plan.Listing {
			topics, err := policy.PersistentTopics(ctx, o.Cache, namespace)
			return plan.Listing{Topics: topics, Err: err}
		})
	}
}

// answer reads the open questions of one type in parallel.
func answer[Q comparable, A any](o *Observer, answers *plan.Answers[Q, A], read func(Q) A) {
	questions := answers.Open()
	for i, found := range parallel.Map(o.Workers(), questions, read) {
		answers.Put(questions[i], found)
	}
}

// Setting reads one policy of a topic or namespace, or the broker's default for it.
func (o *Observer) Setting(ctx context.Context, s plan.Setting) resource.Value {
	kind := policy.KindOf(cmp.Or(s.ID.Kind, resource.Namespace))
	p := kind.Policy(s.Key)
	if s.ID.Kind == "" {
		return p.ReadDefault(ctx, o.Cache)
	}
	value := kind.Read(ctx, o.target(s.ID), []*policy.Policy{p}).Get(s.Key)
	if s.ID.Kind == resource.Topic && adminapi.IsUnserved(value.Err) {
		// A topic cannot hold a policy that the broker has no endpoint for.
		return resource.Value{}
	}
	return value
}

// hadGlobal reads the broker's own record of a topic, because the admin API does not show a record whose policies have all been removed.
func hadGlobal(ctx context.Context, records *bulk.Reader, topic resource.ID) plan.Presence {
	if records != nil {
		if stored := records.Namespace(ctx, topic.Namespace(), anySize).Topic(topic.Name); stored != nil && stored.Fields != nil {
			return plan.Presence{Exists: stored.Global != nil}
		}
	}
	return plan.Presence{Err: errors.New("only a bulk read shows whether the topic has had a global policy")}
}

// KeepOwnCluster turns the deletion of the cluster that the connection leads to into a release. The broker serves nothing without that cluster.
func (o *Observer) KeepOwnCluster(ctx context.Context, removals []plan.Removal) []plan.Removal {
	removals = slices.Clone(removals)
	for i, removal := range removals {
		if removal.Record.Kind != resource.Cluster || !removal.Selected || !removal.Proceeds() {
			continue
		}
		if settings, err := policy.BrokerSettings(ctx, o.Cache); err != nil {
			removals[i].ReadErr = err
		} else if settings["clusterName"] == removal.Record.Name {
			removals[i].Released = "it is the cluster that this connection leads to"
		}
	}
	return removals
}
