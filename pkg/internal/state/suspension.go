package state

import (
	"maps"
	"slices"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/resource"
)

// Suspension stops writes until a person ends it, or it expires.
type Suspension struct {
	// Source is empty for every source, and Resource for all of one.
	Source string `json:"source,omitempty"`
	// Resource is a Pulsar name. It covers the grants on that resource too.
	Resource string    `json:"resource,omitempty"`
	Reason   string    `json:"reason"`
	By       string    `json:"by,omitempty"`
	Since    time.Time `json:"since"`
	Until    time.Time `json:"until,omitzero"`
}

func (s Suspension) key() string { return keyOf("suspension", s.Source, s.Resource) }

// Entry encodes the suspension.
func (s Suspension) Entry() Entry { return entry(s.key(), envelope{Suspension: &s}) }

// Tombstone is the entry that ends the suspension.
func (s Suspension) Tombstone() Entry { return Entry{Key: s.key()} }

// Covers reports whether the suspension is about a source's resource.
func (s Suspension) Covers(source string, id resource.ID) bool {
	return (s.Source == "" || s.Source == source) && (s.Resource == "" || s.Resource == id.Subject())
}

func (s Suspension) String() string {
	text := "suspended"
	if s.By != "" {
		text += " by " + s.By
	}
	if !s.Until.IsZero() {
		text += " until " + s.Until.UTC().Format(time.RFC3339)
	}
	return text + ": " + s.Reason
}

// Suspensions lists those in force at a time.
func (b *Book) Suspensions(now time.Time) []Suspension {
	var active []Suspension
	for _, key := range slices.Sorted(maps.Keys(b.suspensions)) {
		if s := b.suspensions[key]; s.Until.IsZero() || now.Before(s.Until) {
			active = append(active, s)
		}
	}
	return active
}
