package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

func (w *writer) create(ctx context.Context) {
	values := resource.Values{}
	for _, change := range w.Writable() {
		values[change.Key] = change.After
	}
	carried, err := w.Kind().Create(ctx, w.target, values)
	canVerify := slices.ContainsFunc(w.policies(w.Writable()), func(p *policy.Policy) bool { return !p.CreateOnly && !p.WriteOnly })
	if err != nil || !canVerify {
		live := w.Kind().Observe(ctx, w.fresh(), w.policies(w.Writable()))
		landed := err == nil || adminapi.MayHaveLanded(err)
		switch {
		case live.Exists && !landed:
			w.joinExisting(live)
			return
		case !live.Exists:
			w.failCreation(err, live.Err, landed)
			return
		}
	}
	for _, key := range carried {
		w.sent[key] = true
	}
}

func (w *writer) failCreation(refusal, readErr error, mayHaveLanded bool) {
	switch {
	case refusal != nil:
		w.Failure = refusal
	case readErr != nil:
		w.Failure = fmt.Errorf("created, but it could not be read back: %w", readErr)
	default:
		w.Failure = fmt.Errorf("the broker accepted it, but it does not exist: %w", errNotConverged)
	}
	if mayHaveLanded {
		w.unsure[""] = true
		for _, change := range w.Changes {
			w.unsure[change.Key] = true
		}
	}
}

// joinExisting carries on with a resource that someone else created after it was observed. It is not ours to delete.
func (w *writer) joinExisting(live resource.Live) {
	w.Action, w.Drift, w.Live = "", false, live
	w.Changes = slices.DeleteFunc(w.Changes, func(change *plan.Change) bool {
		p := w.Kind().Policy(change.Key)
		change.Before = live.Get(change.Key)
		switch {
		case change.Failure != nil || p.WriteOnly:
		case p.CreateOnly:
			return true
		case change.Before.Err != nil:
			change.Failure = plan.Unread(change.Before.Err)
		case p.Satisfied(change.After, change.Before), change.Seeds && change.Before.IsSet():
			w.Next = w.Next.Clone()
			w.Next.Complete(intentOf(w.Resource, change))
			return true
		default:
			change.Failure = p.Allows(change.Before, change.After)
		}
		return false
	})
	w.BlockOnPrerequisite(w.Plan.Declared)
}
