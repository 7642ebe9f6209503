package engine

import (
	"context"
	"fmt"

	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
)

// withSiblings completes the input of a source that reaches one cluster through two connections, whose runs share its ledger records.
// What is declared under the other connection is not removed. What is declared under both is refused, because each run would undo the other.
// The parameter all has the resources of every connection.
func withSiblings(ctx context.Context, input plan.Input, connection string, all []*resource.Declared, readLedger func(context.Context, string) (*state.Ledger, error)) plan.Input {
	input.Siblings = map[resource.ID]bool{}
	if len(input.Declared) == len(all) {
		return input
	}
	gone, here := map[resource.ID]bool{}, map[resource.ID]int{}
	for _, record := range input.Gone() {
		gone[record.ID] = true
	}
	for i, d := range input.Declared {
		here[d.ID] = i
	}
	sameLedger, unreachable := map[string]bool{}, map[string]bool{}
	for _, d := range all {
		i, isHereToo := here[d.ID]
		if d.Connection == connection || d.Refused != "" || !gone[d.ID] && !isHereToo {
			continue
		}
		if _, asked := sameLedger[d.Connection]; !asked {
			other, err := readLedger(ctx, d.Connection)
			sameLedger[d.Connection], unreachable[d.Connection] = err == nil && other.Cluster.ID != "" && other.Cluster.ID == input.Ledger.Cluster.ID, err != nil
		}
		switch {
		case !isHereToo && unreachable[d.Connection]:
			input.Gaps.HoldAbsent = fmt.Sprintf("connection %s may lead to the same cluster, and cannot be reached", d.Connection)
		case !sameLedger[d.Connection]:
		case isHereToo:
			refused := *input.Declared[i]
			refused.Refused = "it is declared under two connections that lead to the same cluster; give all its manifests one connectionRef"
			input.Declared[i] = &refused
		default:
			input.Siblings[d.ID] = true
		}
	}
	return input
}
