package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/agnivade/levenshtein"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/reconcile"
)

// refuseNearMiss fails for a name that is nearly a configured source's. Under such a name the files would
// pass by that source's scope, rules and claims. Only for a near miss are the clusters asked whether it is in use.
func refuseNearMiss(ctx context.Context, a *reconcile.App, name string) error {
	var configured []string
	for _, settings := range a.Config.Sources {
		configured = append(configured, settings.Name)
	}
	nearest, isNear := diag.Nearest(name, configured)
	if !isNear || slices.ContainsFunc(a.Config.Connections, func(c config.Connection) bool { return hasClaims(ctx, a, c.Name, name) }) {
		return nil
	}
	return usage(fmt.Errorf("--source: %q is not configured, and no claims of it were found; did you mean %q? If %[1]q is meant, confirm it with --new-source", name, nearest))
}

func hasClaims(ctx context.Context, a *reconcile.App, connection, source string) bool {
	e, err := a.Engine(connection)
	if err != nil {
		return false
	}
	ledger, err := e.ReadLedger(ctx)
	return err == nil && len(ledger.Records(source)) > 0
}

// noteLimits adds what keeps a run from removing anything, so that "No changes." is not taken for more than it says.
func noteLimits(outcome *result.Job) {
	var notes diag.List
	if outcome.Partial {
		notes.Add(diag.Note, diag.Place{}, "files were named, so this partial run removes nothing whose manifest is gone", "name the source's folder for that")
	}
	var claimants []string
	for _, run := range outcome.Runs {
		claimants = append(claimants, run.Claimants...)
	}
	if name := outcome.Source; name != "" && len(claimants) > 0 && !slices.Contains(claimants, name) {
		nearest := slices.MinFunc(claimants, func(a, b string) int {
			return cmp.Compare(levenshtein.ComputeDistance(name, a), levenshtein.ComputeDistance(name, b))
		})
		severity := diag.Note
		if _, isNear := diag.Nearest(name, claimants); isNear {
			severity = diag.Warning
		}
		notes.Add(severity, diag.Place{}, fmt.Sprintf("source %q has no claims, so this run removes nothing", name), fmt.Sprintf("the nearest name that has claims is %q", nearest))
	}
	outcome.Problems = slices.Concat(outcome.Problems, notes)
}
