package plan

import (
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
)

// Options are what a person or trusted configuration asks of a plan.
type Options struct {
	// Adopt makes the source the owner of declared resources that exist already.
	Adopt bool
	// TakeOver takes the claims of other sources that conflict with this one's.
	TakeOver bool
	// ReportDrift announces drift, and does not repair it.
	ReportDrift bool

	// Selects narrows the run. Nil selects everything.
	Selects func(resource.Subject) bool
	// Guard applies the configured rules to a resource of the draft. It may fail steps or add warnings.
	Guard func(*Resource)

	// Budget is how many deletions may be pending without approval.
	Budget int
	// RemovalsNeedApproval, if set, is why nothing may be deleted, released, revoked or removed without approval.
	RemovalsNeedApproval string
	// WritesNeedApproval, if set, is why nothing may be written without approval.
	WritesNeedApproval string
	// MayChangeOthers reports whether the source may write, without approval, to a resource
	// that another source created or adopted. Nil allows it everywhere.
	MayChangeOthers func(resource.Subject) bool
	// Approved are the ids of plans that a person has approved.
	Approved []string
	// ApproveCommand is the command by which a person approves. The approval's id is appended to it.
	ApproveCommand string
}

// SubjectOf is a declared resource as selectors and rules see it.
func SubjectOf(d *resource.Declared) resource.Subject {
	return resource.Subject{
		ID: d.ID, Kind: policy.KindOf(d.ID.Kind).Manifest, ManifestName: d.ManifestName, Labels: d.Labels,
		APIVersion: d.APIVersion, Annotations: d.Annotations, Spec: d.Spec,
	}
}

func subjectOfGone(record *state.Record) resource.Subject {
	return resource.Subject{ID: record.ID, Kind: policy.KindOf(record.Kind).Manifest, ManifestName: record.ManifestName, Labels: record.Labels, Gone: true}
}

// Selected reports whether the run is about a declared resource.
func (o Options) Selected(d *resource.Declared) bool {
	return o.Selects == nil || o.Selects(SubjectOf(d))
}

// selectedGone reports whether the run is about a resource whose manifest is gone, by what the ledger recorded.
func (o Options) selectedGone(record *state.Record) bool {
	return o.Selects == nil || o.Selects(subjectOfGone(record))
}
