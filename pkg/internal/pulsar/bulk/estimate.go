package bulk

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// minSaved is how many single reads a bulk read of a namespace must save to be worth doing. The bulk read costs about half as many.
const minSaved = 16

// Estimate counts, by namespace, the single reads that a bulk read could save.
type Estimate map[string]int

// CanRead reports whether a bulk read can show a resource, which it can for persistent topics.
func CanRead(id resource.ID) bool {
	return id.Kind == resource.Topic && strings.HasPrefix(id.Name, "persistent://")
}

// Add counts the single reads that some policies of a resource would need.
func (e Estimate) Add(id resource.ID, reads ...*policy.Policy) {
	for _, p := range reads {
		if p.InBulk() && CanRead(id) {
			e[id.Namespace()]++
		}
	}
}

// Covers reports whether a resource is in a namespace that is worth a bulk read.
func (e Estimate) Covers(id resource.ID) bool { return CanRead(id) && e[id.Namespace()] >= minSaved }

// Namespaces lists the namespaces that are worth a bulk read.
func (e Estimate) Namespaces() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(e)), func(namespace string) bool { return e[namespace] < minSaved })
}

// Read returns a topic as the bulk read of its namespace shows it, or nil if the topic must be read singly.
func (e Estimate) Read(ctx context.Context, reader *Reader, id resource.ID) *policy.BulkTopic {
	if !e.Covers(id) {
		return nil
	}
	return reader.Namespace(ctx, id.Namespace(), e[id.Namespace()]).Topic(id.Name)
}
