//go:build soak

package crashtest

import (
	"slices"
	"testing"
)

// The first run on a cluster also creates the system tenant, its namespace and both topics, and protects them.
func TestAFirstRunKilledAnywhereLosesNoClaimAndNoEvent(t *testing.T) {
	t.Parallel()
	firstRun := scenario{
		alwaysWanted: []string{"resource.created $T/ns", "resource.created $T/ns/new", "resource.created $T/other"},
		policies:     []setting{{"$T/ns messageTTL", "", "7200"}, {"$T/ns/new maxProducers", "", "1"}, {"$T/other messageTTL", "", "60"}},
	}
	firstRun.killAtEach(t, firstRun.points(t))
}

// A large run sends its records in batches, so that one kill cuts off many.
func TestALargeRunKilledAroundABatchLosesNoClaimAndNoEvent(t *testing.T) {
	t.Parallel()
	large := everyAction
	large.extraTopics = 24
	all := large.points(t)
	points := slices.DeleteFunc(slices.Clone(all), func(p point) bool { return p.channel != ledgerSend })
	if len(points) >= 4*large.extraTopics {
		t.Fatalf("%d points, two for each record: the run sent no batch", len(points))
	}
	// Events are sent one resource at a time, so two points from the middle are enough.
	events := slices.DeleteFunc(all, func(p point) bool { return p.channel != eventSend })
	points = append(points, events[len(events)/2:][:2]...)
	large.killAtEach(t, points)
}
