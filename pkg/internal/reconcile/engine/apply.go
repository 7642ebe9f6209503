package engine

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"sync"
	"sync/atomic"

	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/ledger"
)

// batchSize is how many resources share one intent and one completion send.
const batchSize = 256

// ErrPlanChanged means that the plan that a person confirmed no longer holds for one cluster. A job's other clusters go ahead.
var ErrPlanChanged = errors.New("the cluster or the files changed since the plan was shown, so nothing was written to this cluster; run it again")

func (a *apply) stepsOf(id resource.ID) *plan.Steps { return a.steps[id] }

// apply is a run that holds the lock.
type apply struct {
	*run
	lock *ledger.Lock
	// ledger is the lock's.
	contents  *state.Ledger
	fenced    adminapi.Client
	publisher *publisher
	// stop ends when no further resource may be begun.
	stop  context.Context
	lanes sync.Map
	steps map[resource.ID]*plan.Steps
	// news means that the run did or found something that was not known.
	news        bool
	done, total atomic.Int64
}

// Apply makes the cluster match the source. It returns a result even with an
// error. When ctx ends, it finishes and announces the writes that it has begun.
func (e *Engine) Apply(ctx context.Context, request Request) (*result.Run, error) {
	r := e.newRun(request)
	ctx, end := r.begin(ctx)
	defer end()
	ctx, work, cancel := stages(ctx)
	defer cancel()
	created, err := e.createSystem(ctx)
	if err != nil {
		return r.result, err
	}
	a, err := r.takeLock(ctx, func() { r.background.Go(func() { _, _ = r.loaded(ctx) }) })
	if err != nil {
		return r.result, err
	}
	defer a.release()
	// Until the ledger has been checked nothing may be added to it, or a new one would look lost.
	if err := a.checkLedger(work, created.topics); err != nil {
		return r.result, err
	}
	if err := a.awaitPredecessor(ctx); err != nil {
		return r.result, err
	}
	err = a.converge(work, created)
	r.result.Records = a.contents.Records(a.Source)
	if lost := a.lock.Lost(); lost != nil {
		return r.result, lost
	}
	return r.result, errors.Join(err, a.finish(work, err))
}

// takeLock makes the run one that may write, until stop ends. It calls held before it reads the ledger.
func (r *run) takeLock(stop context.Context, held func()) (*apply, error) {
	host, _ := os.Hostname()
	holder := fmt.Sprintf("source=%s host=%s run=%s", url.QueryEscape(r.Source), url.QueryEscape(host), r.result.Run.ID)
	r.Progress("waiting for the lock", 0, 0)
	lock, err := r.ledger.Lock(stop, holder, patience(stop, r.LockWait), held)
	if busy, ok := errors.AsType[*ledger.BusyError](err); ok && busy.Holder == "" {
		if refusal, ok := errors.AsType[MisconfiguredError](r.refuseReplication(stop)); ok {
			return nil, refusal
		}
	}
	if err != nil {
		return nil, err
	}
	return &apply{run: r, lock: lock, contents: lock.Contents, fenced: r.admin.Fenced(lock.Confirm), publisher: &publisher{run: r, lock: lock}, stop: stop}, nil
}

func (a *apply) release() {
	var closing sync.WaitGroup
	closing.Go(a.publisher.close)
	a.lock.Release()
	closing.Wait()
}

// awaitPredecessor lets the last writes of a run that did not finish land before anything is observed.
func (a *apply) awaitPredecessor(ctx context.Context) error {
	if a.contents.Cluster.Writer == "" {
		return nil
	}
	a.log.Info("an earlier run did not finish; waiting for its writes to land", "earlier", a.contents.Cluster.Writer)
	return retry.Sleep(ctx, ledger.HandOver)
}

func (a *apply) converge(ctx context.Context, created setUp) (err error) {
	if len(created.topics) > 0 || !a.contents.Cluster.Protected || !a.SkipUnchanged || a.checkProtection {
		protected := a.protect(ctx)
		if created.namespace {
			// Meanwhile the namespace's own policies keep both topics.
			defer func() { err = errors.Join(err, protected()) }()
		} else if err := protected(); err != nil {
			return err
		}
	}
	if err := a.announceUnfinished(ctx); err != nil {
		return err
	}
	if _, err := a.plan(a.stop, a.contents); err != nil {
		return err
	}
	if a.Confirmed != "" && a.Confirmed != a.result.Fingerprint() {
		a.result.Plan, a.result.Resources, a.result.Adopted, a.result.Notes = &plan.Plan{}, nil, nil, nil
		return ErrPlanChanged
	}
	before, source := a.contents.Sources[a.Source], a.placeBeforeWriting()
	if source.Visitor != before.Visitor || before.Place == nil && source.Place != nil {
		err = a.lock.AppendLater(source.Entry())
	}
	if err = errors.Join(err, a.storeMoves(ctx)); err != nil {
		a.abandon(a.result.Resources)
		return err
	}
	return a.execute(ctx)
}

// execute works through the plan in its order, so that parents go first.
func (a *apply) execute(ctx context.Context) error {
	rest := a.result.Resources
	a.steps = map[resource.ID]*plan.Steps{}
	for _, r := range rest {
		a.steps[r.ID] = &r.Steps
		if r.Writes() {
			a.total.Add(1)
		}
	}
	if a.total.Load() > 0 {
		a.publisher.open(ctx)
	}
	a.Progress("writing", 0, int(a.total.Load()))
	for len(rest) > 0 && a.stop.Err() == nil {
		size := leading(rest, batchSize, batchOf)
		if err := a.batch(ctx, rest[:size]); err != nil {
			a.abandon(rest[size:])
			return err
		}
		rest = rest[size:]
	}
	a.abandon(rest)
	for _, r := range a.result.Resources {
		if r.IsNotReached() {
			a.result.ResumeFrom = earliest(a.result.ResumeFrom, &r.ID)
		}
	}
	if errors.Is(context.Cause(a.stop), errTimeUp) {
		return nil
	}
	return a.stop.Err()
}

// batchOf is the same for resources that may share a batch. The phases up to the grants do, which spares
// round trips. The later ones deploy code or delete, and the events of what is done should not wait for that.
func batchOf(r *result.Resource) int { return max(r.Plan.Phase(), policy.Stage(resource.Permission)) }

// abandon marks resources that the run will not get to.
func (a *apply) abandon(resources []*result.Resource) {
	for _, r := range resources {
		r.MarkNotReached()
	}
	if len(resources) > 0 {
		a.result.ResumeFrom = earliest(a.result.ResumeFrom, &resources[0].ID)
	}
}
