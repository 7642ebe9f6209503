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
	// Held is why nothing happens yet. Released is why it is left on the broker. Without either, it ends.
	Held, Released string
	// ReadErr is why it cannot be told whether the resource may end.
	ReadErr error
	// struck means that it is a role that was taken from the list of a manifest that stays.
	struck bool
}

const (
	namesAnother = "its manifest now names another"
	unsettled    = "an earlier run's writes to it cannot be read back yet"
)

// revokes reports whether the removal is that of a grant whose manifest went.
func (f Removal) revokes() bool {
	return f.Record.Kind == resource.Permission && !f.struck && len(f.Record.Claims) > 0
}

// Proceeds reports whether the resource is to be taken off the broker.
func (f Removal) Proceeds() bool { return f.Held == "" && f.Released == "" }

// Gone lists the source's records of resources that it no longer declares, selected or not.
// Of a run on named files, these are only the roles that were struck from a manifest in them.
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
	lists := in.grantLists()
	return in.Ledger.Where(in.Source, func(record *state.Record) bool {
		if declared[record.ID] || in.Siblings[record.ID] || policy.KindOf(record.Kind) == nil {
			return false
		}
		files, struck := lists.of(record)
		return !in.Gaps.Partial || struck && len(record.Files) > 0 && len(resource.Without(record.Files, files)) == 0
	})
}

// grantLists has the permission manifests, by their name and their target.
type grantLists map[[2]string]*grantList

type grantList struct {
	files []string
	// hasMoved means that one of the files did not have such a manifest before.
	hasMoved bool
}

func (in Input) grantLists() grantLists {
	lists := grantLists{}
	for _, d := range in.Declared {
		if d.ID.Kind == resource.Permission && d.ManifestName != "" {
			key := [2]string{d.ManifestName, d.ID.Name}
			lists[key] = cmp.Or(lists[key], &grantList{})
			lists[key].files = append(lists[key].files, resource.Without(d.Files, lists[key].files)...)
		}
	}
	unrecorded := map[*grantList][]string{}
	for _, list := range lists {
		unrecorded[list] = list.files
	}
	for _, record := range in.Ledger.Records(in.Source) {
		if list := lists[[2]string{record.ManifestName, record.Name}]; list != nil && record.Kind == resource.Permission {
			unrecorded[list] = resource.Without(unrecorded[list], record.Files)
		}
	}
	for list, files := range unrecorded {
		list.hasMoved = len(files) > 0
	}
	return lists
}

// of reports whether a gone record is a role that was struck from a manifest that is still there, and in which files that is.
// A manifest that only shares the name and the target, in a file where it was before, is another one.
func (l grantLists) of(record *state.Record) (files []string, struck bool) {
	list := l[[2]string{record.ManifestName, record.Name}]
	if record.Kind != resource.Permission || list == nil || !list.hasMoved && len(resource.Without(record.Files, list.files)) == len(record.Files) {
		return nil, false
	}
	return list.files, true
}

// Removals decides what becomes of each gone resource, as far as the ledger can tell.
func (in Input) Removals() []Removal {
	gone := in.Gone()
	if len(gone) == 0 {
		return nil
	}
	// needed says why a resource must stay, and waiting why it must for now.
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

	// suspended are being deleted as custom resources, with a mark that covers what they hold.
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
	removals, lists, isRenamed := make([]Removal, len(gone)), in.grantLists(), in.renaming(gone)
	for i, record := range gone {
		// A manifest that keeps its grants when it goes does not keep a role that was struck from its list.
		files, struck := lists.of(record)
		removal := Removal{Record: record, Selected: in.selectedGone(record), Held: in.held(record, files), struck: struck}
		switch {
		case in.Gaps.Any(record.Files, resource.Vanished):
			removal.Released = "its custom resource vanished without our finalizer"
		case in.Gaps.CustomResources && !in.Gaps.Any(record.Files, resource.Deleting) && !record.Generated && record.Kind != resource.Permission:
			removal.Released = "its custom resource now names another"
		case !record.CleanUp && !struck:
			removal.Released = "its lifecycle says to keep it"
		case slices.ContainsFunc(record.Ancestors(), func(id resource.ID) bool { return suspended[id] }):
			removal.Released = "what holds it was suspended when it was deleted"
		case isRenamed(record):
			removal.Released = namesAnother
		case !record.Owns && !record.Kind.IsAttached():
			removal.Released = "this source neither created nor adopted it"
		case needed[record.ID] != "":
			removal.Released = needed[record.ID]
		default:
			removal.Held = cmp.Or(removal.Held, waiting[record.ID])
		}
		removals[i] = removal
		// Grants and subscriptions go with what they are on, unless they are out of this run's reach.
		goesWithParent := record.Kind == resource.Permission || record.Kind == resource.Subscription
		switch {
		case removal.Held != "" || !removal.Selected:
			mark(waiting, record.Ancestors(), "this run does not settle "+record.String())
		case removal.Released != "" && !goesWithParent && record.Holds():
			mark(needed, record.Ancestors(), record.String()+" is kept")
		}
	}
	return removals
}

// renaming reports of a gone record whether its manifest is still in its file, and names a resource that it did not before.
// Only kinds that hold data are kept then: a function that is given a new name must not run twice.
// A name that several manifests of a file share, before or after, tells none of them apart.
func (in Input) renaming(gone []*state.Record) func(*state.Record) bool {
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
			id := manifestID{d.ID.Kind, file, d.ManifestName}
			_, isShared := renamed[id]
			renamed[id] = isNew && !isShared
		}
	}
	had := map[manifestID]int{}
	for _, record := range gone {
		for _, file := range record.Files {
			had[manifestID{record.Kind, file, record.ManifestName}]++
		}
	}
	return func(record *state.Record) bool {
		return slices.ContainsFunc(record.Files, func(file string) bool {
			id := manifestID{record.Kind, file, record.ManifestName}
			return renamed[id] && had[id] == 1
		})
	}
}

// held is why a record's resource may not be taken for gone. Seen are the files that it is known to have left.
func (in Input) held(record *state.Record, seen []string) string {
	if len(record.Pending) > 0 {
		return unsettled
	}
	reason := cmp.Or(in.Gaps.ReasonToKeep(record.Files, seen), in.Gaps.HoldAbsent)
	if reason == "" && len(seen) == 0 {
		reason = in.Gaps.Skipped[record.ID]
	}
	return cmp.Or(reason, in.Moves.Held[record.ID])
}

func (in Input) absent(removal Removal, live resource.Live) *Resource {
	record := removal.Record
	live.Err = cmp.Or(live.Err, removal.ReadErr)
	r := &Resource{Steps: Steps{ID: record.ID, Live: live}, Subject: subjectOfGone(record), Force: record.ForceDelete, Renamed: removal.Released == namesAnother}
	switch {
	case len(record.Pending) > 0:
		r.Next, r.Failure = record.Clone(), errors.New(unsettled+"; run again when the broker answers for it")
	case removal.Held != "":
		r.Next, r.Deferred = record.Clone(), true
		r.Warn("no manifest was found, but it stays managed because " + removal.Held)
	case !record.Holds():
	case removal.Released != "":
		r.Action, r.Reason = state.Release, removal.Released
	case live.Err != nil:
		r.Failure = fmt.Errorf("not deleted, because it could not be read: %w", live.Err)
	case r.ID.Kind.IsAttached():
		r.Changes = in.diff(&resource.Declared{ID: record.ID, Meta: record.Meta}, live).Changes
	case !live.Exists:
		r.Action, r.Reason = state.Release, "it no longer exists"
	default:
		r.Action = state.Delete
		r.Impacts = deletionImpacts(r)
	}
	if r.Renamed && r.Next != nil {
		r.Next.CleanUp = false
	}
	return r
}
