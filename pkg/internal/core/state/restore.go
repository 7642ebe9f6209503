package state

import (
	"maps"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// Deed is an outcome event that began or ended a source's ownership of a resource, or its claim on a policy.
type Deed struct {
	Action Action
	Source string
	// ID has no Part in the release of a grant, whose event does not name the role.
	ID resource.ID
	// Run is the one that created the resource.
	Run string
	// To is the source that a released resource has moved to, if it has.
	To string
	// Key is the policy that was set or removed, and Claim the digest of the value that was set.
	Key   resource.Key
	Claim string
}

// Restore returns the records that change when ownership and claims are taken from the deeds, which are in the order of their events.
// It records every lifecycle as "keep" until the source next runs, because a record that outlived the loss may be out of date.
func (b *Ledger) Restore(deeds []Deed) (changed []*Record) {
	restored := b.Clone()
	grantsOn := map[resource.ID]map[resource.ID]bool{}
	for _, deed := range deeds {
		target := resource.ID{Kind: deed.ID.Kind, Name: deed.ID.Name}
		switch {
		case !deed.ID.Kind.IsAttached():
			restored.replay(deed)
		case deed.Action != Release:
			if grantsOn[target] == nil {
				grantsOn[target] = map[resource.ID]bool{}
			}
			grantsOn[target][deed.ID] = true
			restored.replay(deed)
		case deed.To != "":
			// It is not known which role's grant has moved, so all go. The next run of each source puts that right.
			for deed.ID = range grantsOn[target] {
				restored.replay(deed)
			}
		}
	}
	for _, record := range restored.Records("") {
		record = record.Clone()
		before := b.RecordOrEmpty(record.Source, record.ID)
		// An adoption since the loss has no event.
		record.Owns = record.Owns || before.Owns && before.Since == ""
		record.CleanUp, record.ForceDelete = false, false
		// What a run has recorded since the loss is newer than the events.
		maps.DeleteFunc(record.Recovered, func(key resource.Key, _ string) bool { return before.Digest != "" || before.Claims[key] != "" })
		if !record.Same(before) {
			changed = append(changed, record)
		}
	}
	return changed
}

func (b *Ledger) replay(deed Deed) {
	if deed.Key != "" {
		// A policy belongs to the source that wrote it last.
		for _, other := range b.Others(deed.Source, deed.ID) {
			other = other.Clone()
			delete(other.Recovered, deed.Key)
			b.Put(other)
		}
	}
	record := b.RecordOrEmpty(deed.Source, deed.ID).Clone()
	switch deed.Action {
	case Create:
		record.Owns, record.Since = true, deed.Run
	case Set:
		record.noteRecovered(deed.Key, deed.Claim)
	case Remove:
		delete(record.Recovered, deed.Key)
	case Delete, Release:
		if deed.To != "" {
			heir := b.RecordOrEmpty(deed.To, deed.ID).Clone()
			if heir.inherit(record); record.Owns {
				heir.Owns, heir.Since = true, record.Since
			}
			b.Put(heir)
		}
		record.Owns, record.Since, record.Recovered = false, "", nil
	}
	b.Put(record)
}

func (r *Record) noteRecovered(key resource.Key, claim string) {
	if r.Recovered == nil {
		r.Recovered = map[resource.Key]string{}
	}
	r.Recovered[key] = claim
}

// inherit takes on the recovered claims of another source's record.
func (r *Record) inherit(from *Record) {
	for key, claim := range from.Recovered {
		r.noteRecovered(key, claim)
	}
}
