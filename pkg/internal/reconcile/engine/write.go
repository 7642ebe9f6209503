package engine

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
)

// doubts are the writes that may or may not have taken effect. The empty key is the resource itself.
type doubts map[resource.Key]bool

// writer carries out one resource's plan, and notes in it what failed.
type writer struct {
	*result.Resource
	target policy.Target
	unsure doubts
	// sent are the changes that the broker has accepted and that await their read-back.
	sent map[resource.Key]bool
	// open are the changes that start has sent, and failed is how the last requests ended.
	open   []*plan.Change
	failed map[resource.Key]error
	// paced means that each of a topic's writes must show before the next is sent.
	paced bool
	// last is the last write that the broker accepted.
	last []policy.Edit
	// isOld reports whether the broker is one on which a write can erase the one before it. It may cost a request.
	isOld func(context.Context) bool
	// hasWaited means that a write has failed to show in time, so that later ones get only the usual wait.
	hasWaited bool
}

func (a *apply) write(ctx context.Context, r *result.Resource) doubts {
	if !r.Writes() {
		return nil
	}
	lane, _ := a.lanes.LoadOrStore(r.Kind().WriteLockKey(r.ID), new(sync.Mutex))
	lane.(*sync.Mutex).Lock()
	defer lane.(*sync.Mutex).Unlock()
	return a.start(ctx, r).finish(ctx, nil)
}

// start sends a resource's writes once. Only those that the rest depends on are read back.
func (a *apply) start(ctx context.Context, r *result.Resource) *writer {
	w := &writer{Resource: r, target: policy.Target{Client: a.fenced, ID: r.ID, Declared: r.Plan.Declared}, unsure: doubts{}, sent: map[resource.Key]bool{}}
	if !r.Writes() {
		return w
	}
	w.isOld = a.erasesQuickWrites
	w.paced = r.ID.Kind == resource.Topic && len(r.Writable()) > 1 && w.isOld(ctx)
	for _, change := range r.Changes {
		w.target.Recorded = append(w.target.Recorded, change.Key)
	}
	switch r.Action {
	case state.Create:
		w.create(ctx)
	case state.Delete:
		w.delete(ctx)
	}
	isGate := func(c *plan.Change) bool { return r.Kind().Policy(c.Key).Prerequisite && c.After.IsSet() }
	gates := slices.DeleteFunc(r.Writable(), func(c *plan.Change) bool { return !isGate(c) || w.sent[c.Key] })
	w.converge(ctx, w.attempt(ctx, slices.Clone(gates), w.Live), nil)
	r.BlockOnPrerequisite(r.Plan.Declared)
	w.open = w.attempt(ctx, slices.DeleteFunc(r.Writable(), func(c *plan.Change) bool { return slices.Contains(gates, c) }), w.Live)
	return w
}

// finish reads back what start has sent. Stored, if not nil, is a bulk read made since.
func (w *writer) finish(ctx context.Context, stored *policy.BulkTopic) doubts {
	w.converge(ctx, w.open, stored)
	// A creation is left to its policies' read-back. If they found nothing there, the success was not the broker's.
	if w.Action == state.Create && w.Proceeds() && slices.ContainsFunc(w.Failures(), adminapi.IsAbsent) {
		if exists, err := w.Kind().Exists(ctx, w.fresh()); err == nil && !exists {
			w.failCreation(nil, nil, true)
		}
	}
	return w.unsure
}

// fresh is the target behind a new look at the cluster.
func (w *writer) fresh() policy.Target {
	target := w.target
	target.Client = adminapi.NewCache(target.Client)
	return target
}

func (w *writer) policies(changes []*plan.Change) []*policy.Policy {
	var policies []*policy.Policy
	for _, change := range changes {
		if p := w.Kind().Policy(change.Key); !slices.Contains(policies, p) {
			policies = append(policies, p)
		}
	}
	return policies
}

// send writes changes in the order that the broker needs, and returns the errors by key.
func (w *writer) send(ctx context.Context, changes []*plan.Change, live resource.Live) map[resource.Key]error {
	var edits []policy.Edit
	for _, change := range changes {
		edits = append(edits, change.Edit)
	}
	failed := map[resource.Key]error{}
	w.last = nil
	try := func(step []policy.Edit) error {
		if replacement := w.Kind().ReplacingKey(step[0], edits); failed[replacement] != nil {
			failed[step[0].Key] = fmt.Errorf("not removed, because %s must be applied first, and failed", replacement)
			return failed[step[0].Key]
		}
		if w.paced {
			w.awaitVisible(ctx, w.last)
		}
		err := w.Kind().Write(ctx, w.target, step)
		if w.last = nil; err == nil {
			w.last = step
		}
		for _, edit := range step {
			failed[edit.Key] = err
		}
		return err
	}
	// A quota or retention that is inherited can refuse the planned order. Then the other order works.
	var refused, unblocked [][]policy.Edit
	for _, step := range w.Kind().Steps(edits, live) {
		err := try(step)
		switch coupled := policy.IsCrossChecked(step[0].Key); {
		case coupled && adminapi.HasStatus(err, http.StatusPreconditionFailed):
			refused = append(refused, step)
		case coupled && err == nil:
			unblocked = refused
		}
	}
	for _, step := range unblocked {
		_ = try(step)
	}
	return failed
}
