package state

import (
	"time"

	"github.com/pulsync/pulsync/pkg/internal/resource"
)

// Loss notes that the ledger lacks records that it once had. Any of them may have been a suspension.
type Loss struct {
	Noticed time.Time `json:"noticed"`
	// Evidence says how that is known.
	Evidence string `json:"evidence"`
	// RecoveredBy is the person who let writes go on. The note stays, so that no other process reports the same loss.
	RecoveredBy string `json:"recoveredBy,omitempty"`
}

// Lost returns the loss that no person has recovered from yet, or nil.
func (b *Book) Lost() *Loss {
	if loss := b.Cluster.Loss; loss != nil && loss.RecoveredBy == "" {
		return loss
	}
	return nil
}

// IsTruncated reports whether the topic no longer begins where it once did.
func (b *Book) IsTruncated() bool {
	return b.Cluster.FirstSegment != 0 && (b.Oldest == 0 || b.Oldest > b.Cluster.FirstSegment)
}

// String says what happened, and the way out.
func (l *Loss) String() string {
	return "the ledger was lost (" + l.Evidence + "), and with it any suspension and what each source owns; " +
		"nothing is written without approval until a person has read each source's plan, suspended again what must stay, and run `pulsync state recover`"
}

// Deed is an outcome event that began or ended a source's ownership of a resource.
type Deed struct {
	Source string
	ID     resource.ID
	// Run is the one that created the resource. It is empty if the resource was deleted or released.
	Run string
	// To is the source that a released resource has moved to, if it has.
	To string
}

// Restore returns the records that change when ownership is taken from the deeds, which are in the order of their events.
// It records every lifecycle as "keep" until the source next runs, because a record that outlived the loss may be out of date.
func (b *Book) Restore(deeds []Deed) (changed []*Record) {
	restored := b.Clone()
	for _, deed := range deeds {
		record := restored.RecordOrEmpty(deed.Source, deed.ID).Clone()
		if deed.To != "" && record.Owns {
			heir := restored.RecordOrEmpty(deed.To, deed.ID).Clone()
			heir.Owns, heir.Since = true, record.Since
			restored.Put(heir)
		}
		record.Owns, record.Since = deed.Run != "", deed.Run
		restored.Put(record)
	}
	for _, record := range restored.Records("") {
		record = record.Clone()
		before := b.RecordOrEmpty(record.Source, record.ID)
		// An adoption since the loss has no event.
		record.Owns = record.Owns || before.Owns && before.Since == ""
		record.CleanUp, record.ForceDelete = false, false
		if !record.Same(before) {
			changed = append(changed, record)
		}
	}
	return changed
}
