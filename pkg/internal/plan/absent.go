package plan

import (
	"cmp"

	"github.com/pulsync/pulsync/pkg/internal/state"
)

// absent plans a resource that the source has a record of and no longer declares.
func (in Input) absent(record *state.Record) *Resource {
	r := &Resource{ID: record.ID, Next: record.Clone()}
	if hold := cmp.Or(in.Gaps.Hide(record.Files, nil), in.Gaps.HoldAbsent); hold != "" {
		r.Unfinished = true
		r.Warnings = append(r.Warnings, "no manifest was found, but it stays managed because "+hold)
		return r
	}
	if len(record.Pending) > 0 {
		r.Unfinished = true
		r.Warnings = append(r.Warnings, "stays managed until an earlier run's writes can be read back")
		return r
	}
	r.Next = nil
	if record.Holds() {
		r.Action, r.Reason = state.Release, "its manifest is gone; it stays as it is"
	}
	return r
}
