package write

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
)

// resourceWriter carries out one resource's steps.
type resourceWriter struct {
	*Writer
	*result.Resource
	target policy.Target

	// accepted are the changes that need not be sent again, unless their read-back shows otherwise.
	accepted map[resource.Key]bool
	// unverified are the changes that start has sent and finish must read back.
	unverified []*plan.Change
	// sendErrors are the results of the latest requests.
	sendErrors map[resource.Key]error
	// sentAt is when each key's latest request ended.
	sentAt map[resource.Key]time.Time
	// isAbsent means that the last write was refused with a 404 that lasted, so the next is not tried again for one.
	isAbsent bool
	// hasWrittenLimit means that a backlog quota or a retention has been accepted.
	hasWrittenLimit bool

	// paced means that each of a topic's writes must become visible before the next is sent.
	paced bool
	// lastWrite is the latest request, if the broker accepted it.
	lastWrite []policy.Edit
	// hasTimedOut means that a write did not become visible in time, so later ones get only the short wait.
	hasTimedOut bool
}

// start sends a resource's writes once. It reads back only the prerequisites, because the other writes depend on them.
func (w *Writer) start(ctx context.Context, r *result.Resource) *resourceWriter {
	rw := &resourceWriter{Writer: w, Resource: r, target: policy.Target{Client: w.Client, ID: r.ID, Declared: r.Plan.Declared}}
	if r.Writes() {
		rw.sendAll(ctx)
	}
	return rw
}

func (w *resourceWriter) sendAll(ctx context.Context) {
	w.accepted, w.Unconfirmed, w.MayLandLate = map[resource.Key]bool{}, map[resource.Key]bool{}, map[resource.Key]bool{}
	w.sentAt = map[resource.Key]time.Time{}
	w.paced = w.ID.Kind == resource.Topic && len(w.Writable()) > 1 && w.ErasesQuickWrites(ctx)
	for _, change := range w.Changes {
		w.target.Recorded = append(w.target.Recorded, change.Key)
	}
	switch w.Action {
	case state.Create:
		w.create(ctx)
	case state.Delete:
		w.delete(ctx)
	}
	prerequisites := slices.DeleteFunc(w.Writable(), func(c *plan.Change) bool {
		return !w.Kind().Policy(c.Key).Prerequisite || !c.After.IsSet() || w.accepted[c.Key]
	})
	w.verifyAndRetry(ctx, w.attempt(ctx, slices.Clone(prerequisites), w.Live), nil)
	w.BlockOnPrerequisite(w.Plan.Declared)
	w.unverified = w.attempt(ctx, slices.DeleteFunc(w.Writable(), func(c *plan.Change) bool { return slices.Contains(prerequisites, c) }), w.Live)
}

// finish reads back what start has sent. If inBulk is not nil, it is from a bulk read that was made since.
func (w *resourceWriter) finish(ctx context.Context, inBulk *policy.BulkTopic) {
	w.verifyAndRetry(ctx, w.unverified, inBulk)
	// Reading the policies back also verifies the creation. After a 404, check that the resource exists: a proxy may have answered the create.
	if w.Action == state.Create && w.Proceeds() && slices.ContainsFunc(w.Failures(), adminapi.IsAbsent) {
		if exists, err := w.Kind().Exists(ctx, w.uncached()); err == nil && !exists {
			w.failCreation(nil, nil, true)
		}
	}
}

// uncached is the target with an empty read cache, for reading what has just been written.
func (w *resourceWriter) uncached() policy.Target {
	target := w.target
	target.Client = adminapi.NewCache(target.Client)
	return target
}

// checked is uncached, and checks an "unset" against the topic's stored policies as they are now. That costs a scan of its namespace.
func (w *resourceWriter) checked(ctx context.Context) policy.Target {
	target, records := w.uncached(), w.Records.Fresh()
	target.Stored = func() *policy.BulkTopic { return records.Stored(ctx, w.ID) }
	return target
}

func (w *resourceWriter) policies(changes []*plan.Change) []*policy.Policy {
	var policies []*policy.Policy
	for _, change := range changes {
		if p := w.Kind().Policy(change.Key); !slices.Contains(policies, p) {
			policies = append(policies, p)
		}
	}
	return policies
}

// attempt sends the changes that the broker has not accepted yet. It fails those that the broker refuses, and returns the others.
func (w *resourceWriter) attempt(ctx context.Context, changes []*plan.Change, live resource.Live) []*plan.Change {
	var edits []policy.Edit
	for _, change := range changes {
		if !w.accepted[change.Key] {
			edits = append(edits, change.Edit)
		}
	}
	w.send(ctx, edits, live)
	return slices.DeleteFunc(changes, func(c *plan.Change) bool {
		if err := w.sendErrors[c.Key]; err != nil && !adminapi.MayHaveLanded(err) {
			c.Failure = err
		}
		return c.Failure != nil
	})
}

// send writes edits in the order that the broker needs, and sets sendErrors.
func (w *resourceWriter) send(ctx context.Context, edits []policy.Edit, live resource.Live) {
	w.sendErrors, w.lastWrite = map[resource.Key]error{}, nil
	sendOne := func(request []policy.Edit) error {
		replacement := w.Kind().ReplacingKey(request[0], edits)
		if w.sendErrors[replacement] != nil {
			w.sendErrors[request[0].Key] = fmt.Errorf("not removed, because %s %w", replacement, errNotReplaced)
			return w.sendErrors[request[0].Key]
		}
		if failed := w.failedBefore(request[0]); failed != "" {
			for _, edit := range request {
				w.sendErrors[edit.Key] = fmt.Errorf("not written, because %s %w", failed, errNotReplaced)
			}
			return w.sendErrors[request[0].Key]
		}
		if err := w.awaitReplacement(ctx, replacement); err != nil {
			w.sendErrors[request[0].Key] = err
			return err
		}
		if w.paced {
			w.awaitLastWrite(ctx)
		}
		var keys []resource.Key
		for _, edit := range request {
			keys = append(keys, edit.Key)
		}
		err := w.sendWrite(ctx, keys, func(ctx context.Context) error { return w.Kind().Write(ctx, w.target, request) })
		if w.lastWrite = nil; err == nil {
			w.lastWrite = request
		}
		for _, key := range keys {
			w.sendErrors[key], w.sentAt[key] = err, time.Now()
		}
		return err
	}
	// The broker checks backlog quotas and retention against each other. An inherited value, or a removal that comes late, can make it refuse
	// the planned order. So what it refuses, and the removals that wait for that, are sent again once another has been accepted.
	for pending, isUnblocked := w.Kind().Steps(edits, live), true; isUnblocked; {
		var refused [][]policy.Edit
		isUnblocked = false
		for _, request := range pending {
			switch err := sendOne(request); {
			case !policy.IsCrossChecked(request[0].Key):
			case err == nil:
				isUnblocked = len(refused) > 0
			case adminapi.HasStatus(err, http.StatusPreconditionFailed), errors.Is(err, errNotReplaced):
				refused = append(refused, request)
			}
		}
		pending = refused
	}
}

// failedBefore returns the key of another of the resource's changes that has failed and that an edit must follow, or "".
func (w *resourceWriter) failedBefore(edit policy.Edit) resource.Key {
	for _, other := range w.Changes {
		hasFailed := other.Key != edit.Key && (other.Failure != nil || w.sendErrors[other.Key] != nil)
		if hasFailed && (w.Kind().GoesLast(edit) || w.Change(edit.Key).Needs(plan.Setting{ID: w.ID, Key: other.Key})) {
			return other.Key
		}
	}
	return ""
}

var errNotReplaced = errors.New("must be applied first, and failed")
