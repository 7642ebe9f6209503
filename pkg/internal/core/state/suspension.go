package state

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/manifest"
)

// Suspension stops writes until a person ends it, or it expires.
type Suspension struct {
	// Source is empty if every source is suspended.
	Source string `json:"source,omitempty"`
	// Resource is a Pulsar name, or empty for all resources. The grants on that resource, and all that it holds, are covered too.
	Resource string    `json:"resource,omitempty"`
	Reason   string    `json:"reason"`
	By       string    `json:"by,omitempty"`
	Since    time.Time `json:"since"`
	Until    time.Time `json:"until,omitzero"`
}

// earlierReason separates the reasons of a suspension that was extended.
const earlierReason = "; earlier: "

func (s Suspension) key() string { return keyOf("suspension", s.Source, s.Resource) }

// Entry encodes the suspension.
func (s Suspension) Entry() Entry { return entry(s.key(), envelope{Suspension: &s}) }

// Tombstone is the entry that ends the suspension.
func (s Suspension) Tombstone() Entry { return Entry{Key: s.key()} }

// Replacing merges the suspension with an active one on the same source and resource, if there is one.
// It keeps the earlier reason, and fails if the new suspension would end sooner, since someone relies on the earlier end time.
func (s Suspension) Replacing(active []Suspension) (Suspension, error) {
	i := slices.IndexFunc(active, func(other Suspension) bool { return other.key() == s.key() })
	if i < 0 {
		return s, nil
	}
	earlier := active[i]
	if !s.Until.IsZero() && (earlier.Until.IsZero() || s.Until.Before(earlier.Until)) {
		return s, fmt.Errorf("it is already %s; that lasts longer, and stays in force; to shorten it, end it with `pulsync resume` first", earlier)
	}
	if reasons := strings.Split(earlier.Reason, earlierReason); slices.Contains(reasons, s.Reason) {
		s.Reason = earlier.Reason
	} else {
		s.Reason += earlierReason + earlier.Reason
	}
	return s, nil
}

// Target names what the suspension covers.
func (s Suspension) Target() string {
	switch {
	case s.Resource == "":
		return "source " + s.Source
	case s.Source == "":
		return s.Resource
	}
	return s.Resource + " of source " + s.Source
}

// Covers reports whether the suspension is about a source's resource, or about something that holds it.
func (s Suspension) Covers(source string, id resource.ID) bool {
	return s.appliesTo(source) && (s.Resource == "" || s.names(id) || slices.ContainsFunc(id.Ancestors(), s.names))
}

// IsWithin reports whether the suspension is about something that a source's resource holds, and that would be deleted with it.
func (s Suspension) IsWithin(source string, id resource.ID) bool {
	path := resource.ID{Name: s.Resource}.Path()
	switch id.Kind {
	case resource.Tenant, resource.Namespace:
		return s.appliesTo(source) && strings.HasPrefix(path, id.Name+"/")
	case resource.Topic:
		return s.appliesTo(source) && strings.HasPrefix(s.Resource, id.Name+"#")
	}
	return false
}

func (s Suspension) appliesTo(source string) bool { return s.Source == "" || s.Source == source }

func (s Suspension) names(id resource.ID) bool { return s.Resource == id.Subject() }

// Suspendable returns the full name of a resource that a source claims, or that holds something it claims.
// Source may be empty, for every source. Any other name is refused: a misspelt one would stop nothing, while its user believes that it does.
func (l *Ledger) Suspendable(source, name string) (string, error) {
	var known []string
	var matches []resource.ID
	seen := map[resource.ID]bool{}
	for _, record := range l.Records(source) {
		for _, id := range append(record.Ancestors(), record.ID) {
			if seen[id] {
				continue
			}
			seen[id] = true
			names := namesOf(id)
			if known = append(known, names...); slices.Contains(names, name) {
				matches = append(matches, id)
			}
		}
	}
	switch {
	case slices.ContainsFunc(matches, func(id resource.ID) bool { return id.Subject() == name }):
		return name, nil
	case len(matches) > 0:
		return matches[0].Subject(), nil
	case l.Lost() != nil:
		// The name cannot be checked without the claims, yet after a loss suspensions must be restored.
		return FullName(name), nil
	}
	return "", noMatch(fmt.Sprintf("%s %q or anything in it", notClaimedBy(source), name), name, known)
}

// FullName expands a name to the form in Suspension.Resource, without consulting the ledger.
func FullName(name string) string {
	kind, rest, hasKind := strings.Cut(name, ":")
	if hasKind = hasKind && !strings.Contains(kind, "/") && !strings.HasPrefix(rest, "//"); hasKind {
		name = rest
	}
	isWorkload := hasKind && resource.Kind(kind).IsWorkload()
	if strings.Count(name, "/") >= 2 && !strings.Contains(name, "://") && !isWorkload {
		return "persistent://" + name
	}
	return name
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

// Suspensions lists the suspensions that are active at a time.
func (l *Ledger) Suspensions(now time.Time) []Suspension {
	var active []Suspension
	for _, key := range slices.Sorted(maps.Keys(l.suspensions)) {
		if s := l.suspensions[key]; s.Until.IsZero() || now.Before(s.Until) {
			active = append(active, s)
		}
	}
	return active
}

// Suspends reports whether the suspend annotation or label that was recorded from a manifest stops a source's writes.
// Another tool's annotation only says that this manifest is not to be applied, so it does not affect other sources.
func (r *Record) Suspends(source string) bool {
	return r.SuspendedBy == manifest.AnnotationSuspend || r.SuspendedBy != "" && r.Source == source
}
