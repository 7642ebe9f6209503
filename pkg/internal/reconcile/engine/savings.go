package engine

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/bulk"
)

// bulkFrom is how many single reads a namespace's bulk read must be able to spare. It costs about half as many.
const bulkFrom = 16

// savings count, by namespace, the single reads that a bulk read could spare.
type savings map[string]int

func canBeInBulk(id resource.ID) bool {
	return id.Kind == resource.Topic && strings.HasPrefix(id.Name, "persistent://")
}

func (s savings) add(id resource.ID, reads []*policy.Policy) {
	for _, p := range reads {
		if p.InBulk() && canBeInBulk(id) {
			s[id.Namespace()]++
		}
	}
}

func (s savings) covers(id resource.ID) bool { return canBeInBulk(id) && s[id.Namespace()] >= bulkFrom }

// namespaces are those in which a bulk read pays.
func (s savings) namespaces() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s)), func(namespace string) bool { return s[namespace] < bulkFrom })
}

// stored is a topic as a bulk read shows it, or nil.
func (s savings) stored(ctx context.Context, reader *bulk.Reader, id resource.ID) *policy.BulkTopic {
	if !s.covers(id) {
		return nil
	}
	return reader.Namespace(ctx, id.Namespace(), s[id.Namespace()]).Topic(id.Name)
}

func (r *run) worthBulk(input plan.Input, due []*resource.Declared) savings {
	spared := savings{}
	for _, d := range due {
		if canBeInBulk(d.ID) && !r.connection.SingleReads {
			spared.add(d.ID, input.Reads(d))
		}
	}
	return spared
}

func (r *run) worthBulkReadBack(resources []*result.Resource) savings {
	spared := savings{}
	// The read-backs wait for it, and if it fails they must still fit into the grace of a run that is stopped.
	if r.connection.SingleReads || r.connection.RequestsPerSecond > 0 || r.bulk.GaveUp() {
		return spared
	}
	for _, planned := range resources {
		for _, change := range planned.Writable() {
			if change.After.IsSet() {
				spared.add(planned.ID, []*policy.Policy{planned.Kind().Policy(change.Key)})
			}
		}
	}
	return spared
}
