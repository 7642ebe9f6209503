package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/manifest"
)

// Pauses are the reasons to withhold writes, apart from a suspended manifest.
type Pauses struct {
	// Suspensions are those in the ledger that are in force.
	Suspensions []state.Suspension
	// Declared is what the source's files declare on the cluster. Any other resource in the plan is being removed.
	Declared []*resource.Declared
	// Everything, if set, is why nothing may be written, such as a closed change window.
	Everything string
	// ByResource has the reasons for single resources.
	ByResource map[resource.ID]string
}

func (p Pauses) reason(source string, id resource.ID) string {
	isDeclared := func(d *resource.Declared) bool { return d.ID == id }
	for _, s := range p.Suspensions {
		// Removing a resource would also remove a suspended one that is in it.
		if !s.Covers(source, id) && (!s.IsWithin(source, id) || slices.ContainsFunc(p.Declared, isDeclared)) {
			continue
		}
		if s.Resource == "" || s.Resource == id.Subject() {
			return s.String()
		}
		return s.Resource + " is " + s.String()
	}
	return cmp.Or(p.Everything, p.ByResource[id])
}

const onlyReported = "this source only reports drift"

// withholdDrift withholds the repair of drift. What the source has newly declared is still applied.
func (r *Resource) withholdDrift() {
	if r.Drift && r.Action == state.Create {
		r.Withheld = onlyReported
	}
	for _, change := range r.Writable() {
		if change.Drift {
			change.Withheld = onlyReported
		}
	}
}

// suspendMark is the annotation or label that suspends a manifest.
type suspendMark struct {
	text string
	// inSource names the manifest's source for a message. It is empty for the run's own source.
	inSource string
}

// suspendedManifests finds the suspended manifests among those that the run has read, and in the ledger's records of all others.
func (in Input) suspendedManifests() map[resource.ID]suspendMark {
	marks := map[resource.ID]suspendMark{}
	recorded := in.Ledger.Where("", func(record *state.Record) bool { return record.Suspends(in.Source) })
	declared := map[resource.ID]*resource.Declared{}
	for _, d := range in.Declared {
		if d.Suspended {
			marks[d.ID] = suspendMark{text: cmp.Or(d.SuspendedBy, manifest.AnnotationSuspend)}
		} else if len(recorded) > 0 {
			declared[d.ID] = d
		}
	}
	for _, record := range recorded {
		d := declared[record.ID]
		switch {
		case marks[record.ID].text != "":
		case record.Source != in.Source:
			// Another source's suspension does not stop the release of a suspended manifest, or two sources that both drop it would wait for each other.
			if own := in.Ledger.RecordOrEmpty(in.Source, record.ID); d != nil || own.SuspendedBy == "" {
				marks[record.ID] = suspendMark{record.SuspendedBy, fmt.Sprintf(" in source %q", record.Source)}
			}
		case in.mayBeUnread(record, d):
			marks[record.ID] = suspendMark{text: record.SuspendedBy}
		}
	}
	return marks
}

// mayBeUnread reports whether a record's resource may have a manifest that the run could not read. D is its declaration, if it has one.
func (in Input) mayBeUnread(record *state.Record, d *resource.Declared) bool {
	if d == nil {
		return in.Gaps.Partial || in.Siblings[record.ID] || in.reasonToHold(record, nil) != ""
	}
	return d.Refused != "" || in.Gaps.ReasonToKeep(record.Files, d.Files) != ""
}

// reasonToWithhold returns a function that says why a resource may not be written now, if so. A suspended manifest also covers its resource's children.
func (in Input) reasonToWithhold() func(resource.ID) string {
	marks := in.suspendedManifests()
	return func(id resource.ID) string {
		if mark, found := marks[id]; found {
			return "its manifest" + mark.inSource + " has " + mark.text
		}
		if len(marks) > 0 {
			for _, ancestor := range id.Ancestors() {
				if mark, found := marks[ancestor]; found {
					return "the manifest of " + ancestor.String() + mark.inSource + " has " + mark.text
				}
			}
		}
		return in.Pauses.reason(in.Source, id)
	}
}
