package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
)

// Removal is what becomes of a resource that the source has a record of and no longer declares.
type Removal struct {
	Record   *state.Record
	Selected bool
	// Held is why the removal is postponed. Released is why the source drops its claims and leaves the resource on the broker.
	// Without either, the resource is deleted.
	Held, Released string
	// ReadErr is a failed read that was needed to tell whether the resource may be deleted.
	ReadErr error
	// droppedFromList marks an attached resource whose manifest stays, such as a role that was taken from a permission's list.
	droppedFromList bool
}

const (
	reasonRenamed        = "its manifest now names another"
	reasonPendingIntents = "an earlier run's writes to it cannot be read back yet"
)

// revokes reports whether the removal is that of an attached resource whose whole manifest is gone.
func (r Removal) revokes() bool {
	return r.Record.Kind.IsAttached() && !r.droppedFromList && len(r.Record.Claims) > 0
}

// Proceeds reports whether the resource is to be deleted from the broker.
func (r Removal) Proceeds() bool { return r.Held == "" && r.Released == "" }

// Gone lists the source's records of resources that it no longer declares, selected or not.
// In a run on named files, these are only the attached resources that were dropped from a manifest in those files.
func (in Input) Gone() []*state.Record {
	if in.Source == "" {
		return nil
	}
	recorded := 0
	for _, d := range in.Declared {
		if in.Ledger.Record(in.Source, d.ID) != nil {
			recorded++
		}
	}
	if recorded == len(in.Ledger.Records(in.Source)) {
		return nil
	}
	declared := make(map[resource.ID]bool, len(in.Declared))
	for _, d := range in.Declared {
		declared[d.ID] = true
	}
	lists := in.attachedLists()
	return in.Ledger.Where(in.Source, func(record *state.Record) bool {
		if declared[record.ID] || in.Siblings[record.ID] || policy.KindOf(record.Kind) == nil {
			return false
		}
		files, isDropped := lists.of(record)
		return !in.Gaps.Partial || isDropped && len(record.Files) > 0 && len(resource.Without(record.Files, files)) == 0
	})
}

// Removals decides what becomes of each gone resource, as far as the ledger can tell.
func (in Input) Removals() []Removal {
	gone := in.Gone()
	if len(gone) == 0 {
		return nil
	}
	// needed says why a resource must be kept, and waiting why its deletion must wait for a later run.
	needed, waiting := map[resource.ID]string{}, map[resource.ID]string{}
	mark := func(reasons map[resource.ID]string, ids []resource.ID, reason string) {
		for _, id := range ids {
			reasons[id] = cmp.Or(reasons[id], reason)
		}
	}
	for _, other := range in.Ledger.Records("") {
		if other.Source != in.Source && other.Declares() {
			mark(needed, []resource.ID{other.ID}, fmt.Sprintf("source %q claims it too", other.Source))
			mark(needed, other.Ancestors(), fmt.Sprintf("source %q claims %s", other.Source, other.ID))
		}
	}
	for _, id := range slices.SortedFunc(maps.Keys(in.Siblings), resource.ID.Compare) {
		mark(needed, id.Ancestors(), id.String()+" is still declared")
	}
	for _, d := range in.Declared {
		mark(needed, d.ID.Ancestors(), d.ID.String()+" is still declared")
	}

	// suspended are the custom resources that are being deleted while suspended. Their children are kept.
	suspended := map[resource.ID]bool{}
	for i, record := range gone {
		suspended[record.ID] = in.Gaps.Suspends(record.Meta)
		if meta := in.Gaps.Amend(record.Meta); !meta.Same(record.Meta) {
			gone[i] = record.Clone()
			gone[i].Meta = meta
		}
	}
	// Children are decided first.
	slices.SortStableFunc(gone, func(a, b *state.Record) int { return policy.Stage(b.Kind) - policy.Stage(a.Kind) })
	removals, lists, isRenamed := make([]Removal, len(gone)), in.attachedLists(), in.findRenames(gone)
	refusedSuccessor := in.findRefusedSuccessors()
	for i, record := range gone {
		// A role that is dropped from a list is revoked, even if the manifest's lifecycle says to keep its grants.
		files, isDropped := lists.of(record)
		removal := Removal{Record: record, Selected: in.Selects == nil || in.Selects(subjectOfGone(record)), Held: in.reasonToHold(record, files), droppedFromList: isDropped}
		switch {
		case in.Gaps.Any(record.Files, resource.Vanished):
			removal.Released = "its custom resource vanished without our finalizer"
		case in.Gaps.CustomResources && !in.Gaps.Any(record.Files, resource.Deleting) && !record.Generated && !record.Kind.IsAttached():
			removal.Released = "its custom resource now names another"
		case !record.CleanUp && !isDropped:
			removal.Released = "its lifecycle says to keep it"
		case slices.ContainsFunc(record.Ancestors(), func(id resource.ID) bool { return suspended[id] }):
			removal.Released = "what holds it was suspended when it was deleted"
		case isRenamed(record):
			removal.Released = reasonRenamed
		case !record.Owns && record.Kind.IsOwnable():
			removal.Released = "this source neither created nor adopted it"
		case needed[record.ID] != "" && !record.Kind.IsBuiltIn():
			removal.Released = needed[record.ID]
		default:
			removal.Held = cmp.Or(removal.Held, waiting[record.ID], refusedSuccessor(record))
		}
		removals[i] = removal
		// A released grant or subscription does not keep its parent. One that this run cannot decide does.
		switch {
		case !removal.Selected && in.Kubernetes.Terminating:
			// No later run can decide it, because the source ends with its namespace.
			mark(needed, record.Ancestors(), record.String()+" is kept")
		case removal.Held != "" || !removal.Selected:
			mark(waiting, record.Ancestors(), "this run does not settle "+record.String())
		case removal.Released != "" && !record.Kind.EndsWithParent() && record.HasClaims():
			mark(needed, record.Ancestors(), record.String()+" is kept")
		}
	}
	return removals
}

// familyOf is the same for the kinds that can take each other's place, as those of topics can.
func familyOf(kind resource.Kind) resource.Kind {
	if kind.IsTopic() {
		return resource.Topic
	}
	return kind
}

// findRenames returns a function that reports whether a gone record's manifest is still in its file, and now names another resource.
// That keeps the old resource only if its kind holds data, because a function that is given a new name must not run twice.
// If several manifests of a file share a metadata.name, before or after, no rename can be recognised.
func (in Input) findRenames(gone []*state.Record) func(*state.Record) bool {
	type manifestID struct {
		kind       resource.Kind
		file, name string
	}
	renamed := map[manifestID]bool{}
	for _, d := range in.Declared {
		if d.ManifestName == "" || !policy.KindOf(d.ID.Kind).HoldsData {
			continue
		}
		isNew := in.Ledger.RecordOrEmpty(in.Source, d.ID).ManifestName != d.ManifestName
		for _, file := range d.Files {
			id := manifestID{familyOf(d.ID.Kind), file, d.ManifestName}
			_, isShared := renamed[id]
			renamed[id] = isNew && !isShared
		}
	}
	had := map[manifestID]int{}
	for _, record := range gone {
		for _, file := range record.Files {
			had[manifestID{familyOf(record.Kind), file, record.ManifestName}]++
		}
	}
	return func(record *state.Record) bool {
		return slices.ContainsFunc(record.Files, func(file string) bool {
			id := manifestID{familyOf(record.Kind), file, record.ManifestName}
			return renamed[id] && had[id] == 1
		})
	}
}

// findRefusedSuccessors returns a function that gives a reason to keep a gone resource if a refused one may be meant to replace it, or may still need it.
// An error in the files holds every deletion, so this matters only for a refusal with another cause, such as a missing secret.
func (in Input) findRefusedSuccessors() func(*state.Record) string {
	var refused []*resource.Declared
	for _, d := range in.Declared {
		// The deletion of a custom resource is asked for outright.
		if d.Refused != "" && !in.Gaps.CustomResources && in.Selected(d) {
			refused = append(refused, d)
		}
	}
	return func(record *state.Record) string {
		for _, d := range refused {
			switch isNew := !in.Ledger.RecordOrEmpty(in.Source, d.ID).Manages(); {
			case !isNew && d.ID.Kind.IsWorkload() && record.Kind == resource.Package:
				return d.ID.String() + " may still run it, and cannot be updated"
			case isNew && familyOf(d.ID.Kind) == familyOf(record.Kind) && (d.ID.Namespace() == record.Namespace() || d.ManifestName != "" && d.ManifestName == record.ManifestName):
				return d.ID.String() + " may be meant to replace it, and cannot be created"
			}
		}
		return ""
	}
}

// reasonToHold is why a record's resource may not be treated as gone. checkedFiles are known not to declare it any more.
func (in Input) reasonToHold(record *state.Record, checkedFiles []string) string {
	if len(record.Pending) > 0 {
		return reasonPendingIntents
	}
	reason := cmp.Or(in.Gaps.ReasonToKeep(record.Files, checkedFiles), in.Gaps.HoldAbsent)
	if reason == "" && len(checkedFiles) == 0 {
		reason = in.Gaps.Skipped[record.ID]
	}
	return cmp.Or(reason, in.Moves.Held[record.ID])
}

func (in Input) planRemoval(removal Removal, live resource.Live) *Resource {
	record := removal.Record
	live.Err = cmp.Or(live.Err, removal.ReadErr)
	r := &Resource{Steps: Steps{ID: record.ID, Live: live}, Subject: subjectOfGone(record), GoneFrom: record.Files, Force: record.ForceDelete, Renamed: removal.Released == reasonRenamed}
	switch {
	case len(record.Pending) > 0:
		r.Next, r.Failure = record.Clone(), errors.New(reasonPendingIntents+"; run again when the broker answers for it")
	case removal.Held != "":
		r.Next, r.Deferred = record.Clone(), true
		r.Warn("no manifest was found, but it stays managed because " + removal.Held)
	case !record.Manages():
	case removal.Released != "":
		r.Action, r.Reason = state.Release, removal.Released
	case live.Err != nil:
		r.Failure = fmt.Errorf("not deleted, because it could not be read: %w", live.Err)
	case !r.ID.Kind.IsOwnable():
		r.Changes = in.diff(&resource.Declared{ID: record.ID, Meta: record.Meta}, live).Changes
		if len(r.Changes) == 0 && r.ID.Kind.IsBuiltIn() {
			r.Action, r.Reason = state.Release, "no policy is left that only this source claims"
		}
	case !live.Exists:
		r.Action, r.Reason = state.Release, "it no longer exists"
	default:
		r.Action = state.Delete
		r.Impacts = deletionImpacts(r)
	}
	if r.Renamed && r.Next != nil {
		r.EditNext().CleanUp = false
	}
	return r
}
