package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/policy"
	"github.com/pulsync/pulsync/pkg/internal/resource"
	"github.com/pulsync/pulsync/pkg/internal/state"
)

// Gone lists the source's records of resources that it no longer declares.
func (in Input) Gone() []*state.Record {
	if in.Source == "" || in.Gaps.Partial {
		return nil
	}
	declared := make(map[resource.ID]bool, len(in.Declared))
	for _, d := range in.Declared {
		declared[d.ID] = true
	}
	return slices.DeleteFunc(in.Book.Records(in.Source), func(record *state.Record) bool {
		return declared[record.ID] || in.Siblings[record.ID] || policy.KindOf(record.Kind) == nil
	})
}

// held is why a record's resource may not be taken for gone.
func (in Input) held(record *state.Record) string {
	if len(record.Pending) > 0 {
		return "an earlier run's writes to it cannot be read back yet"
	}
	return cmp.Or(in.Gaps.Hide(record.Files, nil), in.Gaps.HoldAbsent)
}

// Ends reports whether a gone resource is to be taken off the broker, so that it must be observed.
func (in Input) Ends(record *state.Record) bool {
	if in.held(record) != "" || !policy.KindOf(record.Kind).Attached {
		return false
	}
	// A manifest that keeps its grants when it goes does not keep a role that was struck from its list.
	struck := record.ManifestName != "" && slices.ContainsFunc(in.Declared, func(d *resource.Declared) bool {
		return d.ID.Kind == record.Kind && d.ManifestName == record.ManifestName && slices.Equal(d.Files, record.Files)
	})
	return len(record.Claims) > 0 && (record.CleanUp || struck)
}

// absent plans a resource that the source has a record of and no longer declares.
func (in Input) absent(record *state.Record, live resource.Live) *Resource {
	r := &Resource{ID: record.ID, Live: live}
	switch hold := in.held(record); {
	case hold != "":
		r.Next, r.Unfinished = record.Clone(), true
		r.Warnings = append(r.Warnings, "no manifest was found, but it stays managed because "+hold)
	case in.Ends(record) && live.Err != nil:
		r.Failure = fmt.Errorf("cannot tell whether it exists: %w", live.Err)
	case in.Ends(record):
		r.Changes = in.diff(&resource.Declared{ID: record.ID, Meta: record.Meta}, live).Changes
	case record.Holds():
		r.Action, r.Reason = state.Release, "its manifest is gone; it stays as it is"
	}
	return r
}
