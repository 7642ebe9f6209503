package plan

import (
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

func (in Input) withheld(r *Resource) string {
	if r.Declared != nil && r.Declared.Suspended {
		return "its manifest has " + manifest.AnnotationSuspend
	}
	if in.Withholds == nil {
		return ""
	}
	return in.Withholds(r.ID)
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
