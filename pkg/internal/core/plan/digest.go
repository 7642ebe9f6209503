package plan

import (
	"slices"
	"strconv"

	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// Unchanged reports whether a resource was applied in full as it is declared now.
func (in Input) Unchanged(d *resource.Declared) bool {
	record := in.Ledger.Record(in.Source, d.ID)
	return record != nil && record.Digest == Digest(d)
}

// Digest is a hash of everything in a declaration that can change its plan.
func Digest(d *resource.Declared) string {
	// A refusal can come from outside the manifest, so the cached digest does not cover it.
	if d.DigestMemo == nil || d.Refused != "" || len(d.Invalid) > 0 {
		return digest(d)
	}
	if d.DigestMemo.Load() == nil {
		d.DigestMemo.Store(new(digest(d)))
	}
	return *d.DigestMemo.Load()
}

func digest(d *resource.Declared) string {
	// These capacities keep the slices of a typical declaration off the heap.
	parts, keys := make([]string, 0, 32), make([]resource.Key, 0, 12)
	parts = append(parts, policy.TableVersion, string(d.Mode), strconv.FormatBool(d.Adopt), strconv.FormatBool(d.Suspended), d.Refused, strconv.Itoa(len(d.Invalid)))
	for key := range d.Values {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	for _, key := range keys {
		parts = append(parts, string(key), d.Values[key].JSON)
	}
	keys = keys[:0]
	for key := range d.Excluded {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	for _, key := range keys {
		parts = append(append(parts, "excluded", string(key)), d.Excluded[key]...)
	}
	return resource.Digest(parts...)
}
