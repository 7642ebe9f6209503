package engine

import (
	"fmt"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
)

// Result is what a run did or would do.
type Result struct {
	Source, Connection string
	Run                state.Run
	Plan               *plan.Plan
	// Problems are those of the source's files.
	Problems diag.List
	// Warnings are about the cluster rather than one resource.
	Warnings []string
	// Lost is set while the ledger has lost records, and no person has recovered from that.
	Lost *state.Loss
	// Unmanaged is nil unless it was asked for.
	Unmanaged *Unmanaged
	// Declared is the source as far as it is about this cluster, and Records are its records after the run.
	Declared []*resource.Declared
	Records  []*state.Record
	// Settled means that the revision had been applied in full before the run.
	Settled bool
	// News means that the run announced something, or was the first to apply the revision in full.
	News bool
	// Rest is where a run that met its deadline left off.
	Rest *resource.ID
	// Adopted are the resources that exist, and that the run makes the source own.
	Adopted []resource.ID
	// Notes tell of the claims that change hands.
	Notes diag.List
	// OtherConnections are those on which the source may have claims, as this cluster's ledger said before the run.
	OtherConnections []string
	// Claimants are the sources that had claims before the run.
	Claimants []string

	// skipsChanges means that the run continues another, and that the part before it is not applied as it is declared now.
	skipsChanges bool
}

// Fingerprint is the same for two results with the same writes and adoptions.
func (r *Result) Fingerprint() string {
	if len(r.Adopted) == 0 {
		return r.Plan.Fingerprint()
	}
	return resource.Digest(r.Plan.Fingerprint(), fmt.Sprint(r.Adopted))
}

// Failed reports whether anything failed or was blocked.
func (r *Result) Failed() bool { return r.Problems.HasErrors() || r.Plan.Counts().Failed > 0 }

// Whole reports whether the run put off nothing that the source has newly declared.
func (r *Result) Whole() bool {
	return r.Rest == nil && !r.skipsChanges && !slices.ContainsFunc(r.Plan.Resources, func(planned *plan.Resource) bool { return planned.Withheld != "" && planned.Unfinished })
}

// MayPass reports whether something failed that another run may fix with nothing changed.
func (r *Result) MayPass() bool {
	return slices.ContainsFunc(r.Plan.Resources, func(planned *plan.Resource) bool {
		return slices.ContainsFunc(planned.Failures(), retry.IsTransient)
	})
}
