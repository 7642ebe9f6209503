package plan

import (
	"cmp"

	"github.com/pulsync/pulsync/pkg/internal/resource"
	"github.com/pulsync/pulsync/pkg/internal/state"
	"github.com/pulsync/pulsync/pkg/manifest"
)

const onlyReported = "this source only reports drift"

// withholdDrift leaves drift as it is. What the source has newly declared is still applied.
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

// withholding gives the reason, if any, to put off a resource's writes. A suspended manifest covers what its resource holds.
func (in Input) withholding() func(resource.ID) string {
	marks := map[resource.ID]string{}
	for _, d := range in.Declared {
		if d.Suspended {
			marks[d.ID] = cmp.Or(d.SuspendedBy, manifest.AnnotationSuspend)
		}
	}
	return func(id resource.ID) string {
		if mark := marks[id]; mark != "" {
			return "its manifest has " + mark
		}
		if len(marks) > 0 {
			for _, holder := range id.Ancestors() {
				if mark := marks[holder]; mark != "" {
					return "the manifest of " + holder.String() + " has " + mark
				}
			}
		}
		if in.Withholds == nil {
			return ""
		}
		return in.Withholds(id)
	}
}

// Withhold puts off all of a resource's writes, and its release. That is no failure.
func (r *Resource) Withhold(reason string) {
	if r.Failure != nil || !r.Writes() && r.Action != state.Release {
		return
	}
	r.Withheld = reason
	r.Unfinished = r.Unfinished || r.Action != "" && !r.Drift
	for _, change := range r.Changes {
		r.Unfinished = r.Unfinished || !change.Drift && !r.Drift
	}
}

// notCreated reports whether a resource is missing and stays so.
func (p *Plan) notCreated(id resource.ID) bool {
	r := p.byID[id]
	return p.missing[id] || r != nil && r.Action == state.Create && (r.Failure != nil || r.Withheld != "")
}
