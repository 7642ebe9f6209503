package engine

import (
	"context"
	"fmt"

	"github.com/pulsync/pulsync/pkg/internal/load"
	"github.com/pulsync/pulsync/pkg/internal/plan"
	"github.com/pulsync/pulsync/pkg/internal/resource"
)

// findSiblings keeps a source that reaches one cluster through two connections
// from taking what it declares under the other for gone.
func (r *run) findSiblings(ctx context.Context, source *load.Result, input *plan.Input) {
	gone := map[resource.ID]bool{}
	for _, record := range input.Gone() {
		gone[record.ID] = true
	}
	input.Siblings = map[resource.ID]bool{}
	sameLedger := map[string]bool{}
	for _, d := range source.Resources {
		if !gone[d.ID] || d.Refused != "" {
			continue
		}
		if _, asked := sameLedger[d.Connection]; !asked {
			id, err := r.LedgerOf(ctx, d.Connection)
			if err != nil {
				input.Gaps.HoldAbsent = fmt.Sprintf("connection %s may lead to the same cluster, and cannot be reached", d.Connection)
			}
			sameLedger[d.Connection] = id == input.Book.Cluster.ID
		}
		if sameLedger[d.Connection] {
			input.Siblings[d.ID] = true
		}
	}
}
