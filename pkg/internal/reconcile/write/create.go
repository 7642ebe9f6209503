package write

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/impact"
	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// create creates the resource. If it has no policy whose read-back would verify that, or the request fails, it reads the resource at once.
func (w *resourceWriter) create(ctx context.Context) {
	values := resource.Values{}
	for _, change := range w.Writable() {
		values[change.Key] = change.After
	}
	var included []resource.Key
	err := w.sendWrite(ctx, []resource.Key{""}, func(ctx context.Context) (err error) {
		included, err = w.Kind().Create(ctx, w.target, values)
		return err
	})
	canVerify := slices.ContainsFunc(w.policies(w.Writable()), func(p *policy.Policy) bool { return !p.CreateOnly && !p.WriteOnly })
	if err != nil || !canVerify {
		mayHaveLanded := err == nil || adminapi.MayHaveLanded(err)
		var live resource.Live
		if mayHaveLanded || adminapi.HasStatus(err, http.StatusConflict) {
			live = w.awaitExistence(ctx, true, w.policies(w.Writable()))
		} else {
			live = w.Kind().Observe(ctx, w.uncached(), w.policies(w.Writable()))
		}
		switch {
		case live.Exists && !mayHaveLanded:
			w.joinExisting(ctx, live)
			return
		case !live.Exists:
			w.failCreation(err, live.Err, mayHaveLanded)
			return
		}
	}
	for _, key := range included {
		w.accepted[key], w.MayLandLate[key] = true, w.MayLandLate[""]
	}
	if w.MayLandLate[""] && w.ID.Kind == resource.Topic && policy.IsPartitioned(values) {
		// A broker that failed may have stored the count without making all the partitions. Writing the count again makes them.
		lacks, err := policy.LacksPartitions(ctx, w.uncached(), values, nil)
		w.accepted[policy.PartitionsKey] = !lacks && err == nil
	}
}

func (w *resourceWriter) failCreation(refusal, readErr error, mayHaveLanded bool) {
	switch {
	case refusal != nil:
		w.Failure = refusal
	case readErr != nil:
		w.Failure = fmt.Errorf("created, but it could not be read back: %w", readErr)
	default:
		w.Failure = fmt.Errorf("the broker accepted it, but it does not exist: %w", errNotConverged)
	}
	if mayHaveLanded {
		w.Unconfirmed[""] = true
		for _, change := range w.Changes {
			w.Unconfirmed[change.Key] = true
		}
	}
}

// joinExisting turns a creation into an update, because someone else created the resource after it was observed,
// or that reply was stale. The source does not own it.
func (w *resourceWriter) joinExisting(ctx context.Context, live resource.Live) {
	w.Action, w.Drift, w.Live = "", false, live
	w.Changes = slices.DeleteFunc(w.Changes, func(change *plan.Change) bool {
		p := w.Kind().Policy(change.Key)
		change.Before = live.Get(change.Key)
		switch {
		case change.Failure != nil || p.WriteOnly:
		case p.CreateOnly:
			return true
		case change.Before.Err != nil:
			change.Failure = plan.UnreadFailure(change.Before.Err)
		case p.Satisfied(change.After, change.Before), change.Seeds && change.Before.IsSet():
			w.EditNext().Complete(w.Intent(change))
			return true
		case p.CanDiscard() && w.mayDiscard(ctx, p, change):
			change.Failure = errUnjudged
		default:
			change.Failure = p.Allows(change.Before, change.After)
		}
		return false
	})
	w.BlockOnPrerequisite(w.Plan.Declared)
}

var errUnjudged = retry.Transient(errors.New("not written, because it was planned for a new resource, and may discard messages of the one that turned out to exist; run again"))

// mayDiscard reports whether a change may drop messages from the resource or its topics, whatever they inherit.
func (w *resourceWriter) mayDiscard(ctx context.Context, p *policy.Policy, change *plan.Change) bool {
	tightening := p.Tightening(change.Key, change.Before, p.InForce(change.After)).Only(impact.DiscardsMessages)
	if !tightening.Discards() || tightening.DropsCluster {
		return tightening.DropsCluster
	}
	meter, topics := policy.Meter{Cache: adminapi.NewCache(w.Client), Now: time.Now()}, []policy.TopicCount{{ID: w.ID}}
	if w.ID.Kind == resource.Namespace {
		var err error
		if topics, err = policy.InheritingTopics(ctx, meter.Cache, w.ID, true); err != nil {
			return true
		}
	}
	return slices.ContainsFunc(topics, func(topic policy.TopicCount) bool {
		return policy.StoresMessages(topic.ID) && meter.Measure(ctx, impact.Question{Topic: topic.ID, Tightening: tightening}).Discards()
	})
}
