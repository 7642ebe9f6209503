package engine

import (
	"context"
	"fmt"

	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/source/load"
)

// findSiblings deals with a source that reaches one ledger through two connections,
// whose runs share its records. What is declared under the other is not gone, and
// what is declared under both is refused, since each run would undo the other.
func (r *run) findSiblings(ctx context.Context, source *load.Result, input *plan.Input) {
	input.Siblings = map[resource.ID]bool{}
	if len(input.Declared) == len(source.Resources) {
		return
	}
	gone, here := map[resource.ID]bool{}, map[resource.ID]int{}
	for _, record := range input.Gone() {
		gone[record.ID] = true
	}
	for i, d := range input.Declared {
		here[d.ID] = i
	}
	sameLedger, unreachable := map[string]bool{}, map[string]bool{}
	for _, d := range source.Resources {
		i, isTwin := here[d.ID]
		if d.Connection == r.connection.Name || d.Refused != "" || !gone[d.ID] && !isTwin {
			continue
		}
		if _, asked := sameLedger[d.Connection]; !asked {
			id, err := r.LedgerOf(ctx, d.Connection)
			sameLedger[d.Connection], unreachable[d.Connection] = id != "" && id == input.Ledger.Cluster.ID, err != nil
		}
		switch {
		case !isTwin && unreachable[d.Connection]:
			input.Gaps.HoldAbsent = fmt.Sprintf("connection %s may lead to the same cluster, and cannot be reached", d.Connection)
		case !sameLedger[d.Connection]:
		case isTwin:
			refused := *input.Declared[i]
			refused.Refused = "it is declared under two connections that lead to the same cluster; give all its manifests one connectionRef"
			input.Declared[i] = &refused
		default:
			input.Siblings[d.ID] = true
		}
	}
}
