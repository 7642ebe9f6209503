package engine

import (
	"context"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/window"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/place"
	"github.com/pulsync/pulsync/pkg/internal/source/load"
)

// Request is what a run is asked to do.
type Request struct {
	// Source may be empty in a plan, which then knows no claims.
	Source  string
	Trigger string
	// RunID is new for each run if it is empty.
	RunID       string
	TraceParent string
	// Author is who started the run, if a person did.
	Author string
	// Windows are when the run may write.
	Windows window.Windows
	// Load reads the source. An apply calls it under the lock, so that it never applies an older head than the run before it.
	Load func(context.Context) (*load.Result, error)

	// LedgerOf returns the id of another connection's ledger.
	LedgerOf func(ctx context.Context, connection string) (string, error)

	// Place is where the run reads its source from. Without one, no place is checked or recorded.
	Place *place.Current
	// MoveHere records that the source now lives at Place.
	MoveHere bool
	// Neighbours are the sources that a manifest may have moved to, or come from.
	Neighbours []Neighbour
	// Assigned reports whether the source's configured selectors have a resource. Nil means that they have all.
	Assigned func(resource.Subject) bool
	// InUse says, of each connection that is known about, whether the source has manifests or claims there.
	InUse map[string]bool
	// Narrowed means that the command line selects a part of the source.
	Narrowed bool
	// DespiteSuspension writes what the ledger's suspensions cover. They stay in force for every other run.
	DespiteSuspension bool
	// SkipUnchanged spends no request on a resource that was applied in full as it is declared now.
	SkipUnchanged bool
	plan.Options
	// Unmanaged makes a plan list what is live and claimed by nobody.
	Unmanaged bool
	// Scope bounds that list.
	Scope config.Scope
	// From skips the declared resources before it. An earlier run's Rest gives it.
	From *resource.ID
	// Confirmed, if set, is the fingerprint of the only plan that may be applied.
	Confirmed string
	// LockWait is how long to wait for another writer.
	LockWait time.Duration
	// Progress may be called from several goroutines.
	Progress func(stage string, done, total int)

	// recheck and checkProtection are what a sweep found to differ.
	recheck         map[resource.ID]bool
	checkProtection bool
}
