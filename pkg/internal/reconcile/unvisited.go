package reconcile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
)

var errUnresolved = errors.New("its PulsarConnection cannot be used; restore what that refers to, or remove it once nothing is left to clean up there")

// hasClaims finds a cluster from which the source's last manifest has gone.
func (r *running) hasClaims(ctx context.Context, connection string) bool {
	if r.job.Source.Name == "" {
		return false
	}
	ledger, err := r.ledger(ctx, connection)
	if err != nil {
		r.unasked[connection] = err
		return false
	}
	r.inUse[connection] = len(ledger.Records(r.job.Source.Name)) > 0
	return r.inUse[connection]
}

// reportUnvisited tells of each cluster that was not looked at, and fails the job if something may be left to remove there.
// A job without a name has no claims, and one on named files removes nothing on a cluster that they do not mention.
func (r *running) reportUnvisited() {
	if r.loaded == nil || r.job.Source.Name == "" || r.loaded.Gaps.Partial {
		return
	}
	fail := func(connection string, cause error) {
		r.outcome.Incomplete = true
		r.outcome.Unchecked = append(r.outcome.Unchecked, fmt.Errorf("connection %s was not looked at, and the source may have claims there: %w", connection, cause))
	}
	for _, name := range r.loaded.Unresolved {
		// A person's folder often has a connection that nothing uses, without its Secret. Loading has warned of it.
		if !r.job.Local || r.wasUsed(name) {
			fail(name, errUnresolved)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.unasked)) {
		const remedy = "if the source has nothing there, leave it out of the source's scope.connections"
		// With nothing declared anywhere, or a custom resource waiting to be deleted, no other ledger need know of the claims.
		if r.wasUsed(name) || len(r.loaded.Resources) == 0 || len(r.loaded.Gaps.Deletions) > 0 {
			fail(name, fmt.Errorf("%w; %s", r.unasked[name], remedy))
			continue
		}
		r.outcome.Incomplete = true
		warning := diag.Problem{Severity: diag.Warning, Message: fmt.Sprintf("connection %s was not looked at, where the source is not known to have claims: %v", name, r.unasked[name])}
		r.outcome.Problems = slices.Concat(r.outcome.Problems, diag.List{warning})
		r.Log.Warn(warning.Message, "source", r.job.Source.Name, "run", r.job.Request.RunID)
	}
}

// wasUsed reports whether the ledger of any cluster that the job did reach says that the source has used a connection.
func (r *running) wasUsed(connection string) bool {
	return slices.ContainsFunc(r.outcome.Runs, func(run *result.Run) bool { return slices.Contains(run.OtherConnections, connection) })
}
