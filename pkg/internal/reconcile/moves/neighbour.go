package moves

import (
	"context"
	"errors"

	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/place"
	"github.com/pulsync/pulsync/pkg/internal/source"
	"github.com/pulsync/pulsync/pkg/internal/source/load"
)

// Neighbour is another configured source of the same repository. A manifest may move between the two.
type Neighbour struct {
	Name  string
	Place *place.Current
	// Load reads the source. Its result has only the resources on the run's cluster.
	Load func(context.Context) (*load.Result, error)
	// SameCommit means that Load reads the commit that the run has, and fetches nothing.
	SameCommit bool
	// UsesCluster means that configuration points it at the run's cluster.
	UsesCluster bool
	// InScope reports whether its scope includes a resource, and Selects whether its selectors do too.
	InScope func(resource.ID) bool
	Selects func(resource.Subject) bool
	// Assigned is Selects with only the configured selectors, and not those of a single run.
	Assigned func(resource.Subject) bool
}

// wouldApply reports whether the neighbour's run would apply one of the resources that it declares.
func (n Neighbour) wouldApply(loaded *load.Result, d *resource.Declared) bool {
	return d != nil && d.Refused == "" && n.Selects(plan.SubjectOf(d)) && !loaded.Unusable
}

// isEmptied reports whether Load failed because Git has dropped the neighbour's folder with its last file.
// A folder where the source has never been may only be misspelt.
func (n Neighbour) isEmptied(ledger *state.Ledger, err error) bool {
	home := ledger.Sources[n.Name].Place
	return errors.Is(err, source.ErrNoFolder) && home != nil && n.Place.Is(*home, false)
}
