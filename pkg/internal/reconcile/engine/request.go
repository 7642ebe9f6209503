package engine

import (
	"context"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/core/window"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/journal"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/moves"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/place"
	"github.com/pulsync/pulsync/pkg/internal/source/load"
	"github.com/pulsync/pulsync/pkg/outcome"
)

// Request is what a run is asked to do.
type Request struct {
	// Source is the source's name. It may be empty in a plan, which then knows no claims.
	Source  string
	Trigger string
	// RunID is generated if it is empty.
	RunID       string
	TraceParent string
	// Author is who started the run, if a person did.
	Author string
	// Load reads the source. An apply calls it under the lock, and may call it before that too.
	Load func(context.Context) (*load.Result, error)
	// LoadCached may give an older state than Load. A sweep's check uses it, and nothing is written on the strength of that.
	LoadCached func(context.Context) (*load.Result, error)
	plan.Options

	// SkipUnchanged spends no request on a resource that was applied in full as it is declared now.
	SkipUnchanged bool
	// NeverSkipped are read despite SkipUnchanged.
	NeverSkipped map[resource.ID]bool
	// From skips the declared resources before it. It is an earlier run's ResumeFrom.
	From *resource.ID
	// Narrowed means that the command line selects a part of the source.
	Narrowed bool
	// Windows are when the run may write.
	Windows window.Windows
	// DespiteSuspension writes what the ledger's suspensions cover. They stay in force for every other run.
	DespiteSuspension bool
	// IsFollowed means that another source applies commits after this one, and Follows that this one does so after another.
	IsFollowed, Follows bool
	// Promotion says, once Load has returned, how it chose the commit. It gives nil unless the source follows another.
	Promotion func() *state.Promotion
	// SkipsWait, if set, is the decision to apply the source without waiting for the one that it follows.
	SkipsWait *outcome.Decision
	// Comments, if set, finds the approvals that people have given on pull requests. It is called only while steps wait.
	Comments FindApprovals
	// Confirmed, if set, is the fingerprint of the only plan that may be applied.
	Confirmed string
	// LockWait is how long to wait for another run to release the lock.
	LockWait time.Duration
	// Steady is how long new instances must stay up to count as running. If it is 0, health.DefaultSteady applies.
	Steady time.Duration
	// SweepInterval is how often the host sweeps. If it is set, a sweep records itself for `pulsync status`.
	SweepInterval *time.Duration
	// TakesTurns lets a long run stop early if another run of this process waits for the lock. The caller must then resume it.
	TakesTurns bool
	// Waiters, if set, lets a push load its source before its turn: to read ahead, or to share one hold of the lock with the others that
	// are listed there. Set it only if a second load is cheap.
	Waiters *Waiters

	// Place is where the run reads its source from. If it is nil, no place is checked or recorded.
	Place *place.Current
	// MoveHere records that the source now lives at Place.
	MoveHere bool
	// MayHaveReplaced is passed on to moves.Inherit.
	MayHaveReplaced func(source string) bool
	// Neighbours and Assigned are passed on in moves.Options.
	Neighbours []moves.Neighbour
	Assigned   func(resource.Subject) bool

	// ReadLedger reads another connection's ledger.
	ReadLedger func(ctx context.Context, connection string) (*state.Ledger, error)
	// InUse says, of each connection that is known, whether the source has manifests or claims there.
	InUse map[string]bool

	// Unmanaged makes a plan list what is live and claimed by no source, within Scope.
	Unmanaged bool
	Scope     config.Scope
	// Progress may be called from several goroutines.
	Progress func(stage string, done, total int)
}

// coverage returns the part of the run's journal.Coverage that is known before its source is loaded.
func (r Request) coverage() journal.Coverage {
	return journal.Coverage{IsResumed: r.From != nil, IsFollowed: r.IsFollowed, InUse: r.InUse}
}
