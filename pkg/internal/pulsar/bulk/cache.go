package bulk

import (
	"context"
	"maps"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/pulsync/pulsync/pkg/internal/pulsar/bus"
)

const (
	maxCachedScans = 10_000
	// maxScanAge limits how long a scan is trusted, because the system topic of a rebuilt cluster may by chance end at the same position.
	maxScanAge = time.Hour
)

// ScanCache keeps the last scan of each namespace from one run to the next. It is safe for concurrent use.
type ScanCache struct {
	byNamespace *lru.Cache[string, cachedScan]
}

type cachedScan struct {
	policies *scannedPolicies
	// ends has a position for each partition of the system topic. The scan has all messages up to those.
	ends map[string]bus.End
	at   time.Time
}

// NewScanCache returns an empty cache.
func NewScanCache() *ScanCache {
	byNamespace, _ := lru.New[string, cachedScan](maxCachedScans) // fails only for a size below 1
	return &ScanCache{byNamespace}
}

// scanIfChanged returns an earlier run's scan if the system topic has had no message since, and otherwise scans it.
func (r *Reader) scanIfChanged(ctx context.Context, namespace string, partitions []string, waitsForOutage bool) (*scannedPolicies, error) {
	ends := map[string]bus.End{}
	if cached, found := r.earlier.byNamespace.Get(namespace); found && time.Since(cached.at) < maxScanAge && r.usesSystemTopics(ctx, namespace) {
		for _, partition := range partitions {
			if end := r.bus.End(ctx, partition, cached.ends[partition]); end != (bus.End{}) {
				ends[partition] = end
			}
		}
		if len(ends) == len(partitions) && maps.EqualFunc(ends, cached.ends, bus.End.Is) {
			r.earlier.byNamespace.Add(namespace, cachedScan{cached.policies, ends, cached.at})
			return cached.policies, nil
		}
	}
	policies, err := r.scan(ctx, namespace, partitions, waitsForOutage)
	if err != nil {
		return nil, err
	}
	// The broker's answers take precedence, because a compacted topic may end after the last message that a reader gets.
	known := maps.Clone(policies.lastRead)
	maps.Copy(known, ends)
	// Without this, the scans of deleted namespaces would stay in memory.
	if _, oldest, found := r.earlier.byNamespace.GetOldest(); found && time.Since(oldest.at) >= maxScanAge {
		r.earlier.byNamespace.RemoveOldest()
	}
	// Round(0) drops the monotonic clock's reading, because that clock may stop while a host is frozen.
	r.earlier.byNamespace.Add(namespace, cachedScan{policies, known, time.Now().Round(0)})
	return policies, nil
}
