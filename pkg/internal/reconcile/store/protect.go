package store

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/pulsync/pulsync/pkg/internal/base/parallel"
	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/broker"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/observe"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/write"
)

// planProtection plans the policies that keep the system topics' messages, as if a source declared them.
// They are set on the topics, because the namespace may hold other topics too.
func planProtection(ctx context.Context, client *broker.Client) []*result.Resource {
	input := plan.Input{Ledger: state.NewLedger(), Declared: []*resource.Declared{
		{ID: client.LedgerTopic, Values: policy.LedgerProtection()},
		{ID: client.OutcomesTopic, Values: policy.OutcomesProtection()},
	}}
	var run result.Run
	run.SetPlan(plan.Diff(input, nil, observe.New(client, client.Log).Observe(ctx, input, nil, observe.Options{}).Live).Finish())
	return run.Resources
}

// NeedsProtection reports whether a policy of the system topics must be written.
func NeedsProtection(ctx context.Context, client *broker.Client) bool {
	return slices.ContainsFunc(planProtection(ctx, client), (*result.Resource).Writes)
}

// StartProtecting writes the system topics' policies in the background. The function that it returns waits for that, and records the outcome.
// A failure is only a warning of the run if the topics have been protected before.
//
// The writes are given up when stop ends, so that the grace period is left for publishing events. The next run repeats them.
func (l *Locked) StartProtecting(stop, work context.Context, writer *write.Writer, run *result.Run) (wait func() error) {
	var topics []*result.Resource
	var writing sync.WaitGroup
	writing.Go(func() {
		topics = planProtection(stop, l.client)
		parallel.Each(writer.Workers(), topics, func(_ int, topic *result.Resource) { writer.Write(stop, topic) })
	})
	return func() error {
		writing.Wait()
		var failures []error
		for _, topic := range topics {
			failures = append(failures, slices.DeleteFunc(topic.Failures(), areTopicPoliciesOff)...)
		}
		cluster := l.Contents.Cluster
		switch {
		case stop.Err() != nil:
		case len(failures) > 0 && cluster.Protected:
			run.Warnings = append(run.Warnings, "could not check the policies of pulsync's own topics: "+failures[0].Error())
		case len(failures) > 0:
			return fmt.Errorf("protect pulsync's own topics: %w", errors.Join(failures...))
		case !cluster.Protected:
			cluster.Protected = true
			return l.Append(work, cluster.Entry())
		}
		return nil
	}
}

// areTopicPoliciesOff recognises the answer of a broker on which topic policies are switched off.
func areTopicPoliciesOff(err error) bool { return adminapi.HasStatus(err, http.StatusMethodNotAllowed) }
