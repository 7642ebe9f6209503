package state

import (
	"cmp"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// Ledger is the ledger's content at one moment.
type Ledger struct {
	Cluster Cluster
	Sources map[string]Source
	// Oldest is the segment of the oldest message that the topic stored when it was read, or 0 if it had none.
	Oldest int64

	suspensions map[string]Suspension
	// records are sorted by source. Clones of a Ledger share the slices.
	records map[resource.ID][]*Record
	// sorted has all records. It is made when it is first read, and dropped when one comes or goes.
	sorted atomic.Pointer[[]*Record]
}

// NewLedger returns an empty ledger.
func NewLedger() *Ledger {
	return &Ledger{Sources: map[string]Source{}, suspensions: map[string]Suspension{}, records: map[resource.ID][]*Record{}}
}

// Clone returns a ledger that may be changed without affecting b.
func (b *Ledger) Clone() *Ledger {
	clone := &Ledger{Cluster: b.Cluster, Oldest: b.Oldest, Sources: maps.Clone(b.Sources), suspensions: maps.Clone(b.suspensions), records: maps.Clone(b.records)}
	if sorted := b.sorted.Load(); sorted != nil {
		clone.sorted.Store(new(slices.Clone(*sorted)))
	}
	return clone
}

// Record returns a source's record of a resource, or nil.
func (b *Ledger) Record(source string, id resource.ID) *Record {
	for _, record := range b.records[id] {
		if record.Source == source {
			return record
		}
	}
	return nil
}

// RecordOrEmpty is Record, with one that claims nothing in the place of nil.
func (b *Ledger) RecordOrEmpty(source string, id resource.ID) *Record {
	if record := b.Record(source, id); record != nil {
		return record
	}
	return &Record{Source: source, ID: id}
}

// Others returns the other sources' records of a resource.
func (b *Ledger) Others(source string, id resource.ID) []*Record {
	return slices.DeleteFunc(slices.Clone(b.records[id]), func(r *Record) bool { return r.Source == source })
}

// Records returns a source's records in order, or with "" everyone's.
func (b *Ledger) Records(source string) []*Record {
	return b.Where(source, func(*Record) bool { return true })
}

// Where is Records for those that match.
func (b *Ledger) Where(source string, matches func(*Record) bool) []*Record {
	var found []*Record
	for _, record := range b.all() {
		if (source == "" || record.Source == source) && matches(record) {
			found = append(found, record)
		}
	}
	return found
}

// Claimants lists the sources that have a record of any resource, in order.
func (b *Ledger) Claimants() []string {
	names := map[string]bool{}
	for _, record := range b.all() {
		names[record.Source] = true
	}
	return slices.Sorted(maps.Keys(names))
}

func (b *Ledger) all() []*Record {
	if sorted := b.sorted.Load(); sorted != nil {
		return *sorted
	}
	sorted := make([]*Record, 0, len(b.records))
	for _, records := range b.records {
		sorted = append(sorted, records...)
	}
	slices.SortFunc(sorted, compareRecords)
	b.sorted.Store(&sorted)
	return sorted
}

func compareRecords(a, b *Record) int {
	if order := a.Compare(b.ID); order != 0 {
		return order
	}
	return cmp.Compare(a.Source, b.Source)
}

// Put adds or replaces a record.
func (b *Ledger) Put(record *Record) {
	records := append(b.Others(record.Source, record.ID), record)
	slices.SortFunc(records, func(a, b *Record) int { return cmp.Compare(a.Source, b.Source) })
	b.records[record.ID] = records
	if sorted := b.sorted.Load(); sorted != nil {
		if i, found := slices.BinarySearchFunc(*sorted, record, compareRecords); found {
			(*sorted)[i] = record
		} else {
			b.sorted.Store(nil)
		}
	}
}

// Drop removes a record.
func (b *Ledger) Drop(source string, id resource.ID) {
	b.sorted.Store(nil)
	if others := b.Others(source, id); len(others) > 0 {
		b.records[id] = others
	} else {
		delete(b.records, id)
	}
}
