package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/source/load"
)

// whereabouts is what a run has found out about its source's place.
type whereabouts struct {
	// here is where the run reads from. It is nil if that is not known.
	here *state.Place
	// isElsewhere means that the source lives in another place.
	isElsewhere bool
	// home and visitor are what the source's record must say before the run writes.
	home    *state.Place
	visitor string
}

// checkPlace keeps two deployments that share a name from undoing each other. A run from elsewhere removes nothing without approval,
// nor does a deployment there change a claimed value, as a person with files of their own may.
// Once it has claimed something, the source's own runs remove nothing without it either.
func (r *run) checkPlace(source *load.Result, input *plan.Input) {
	if r.Place == nil || r.Source == "" {
		return
	}
	current, recorded, namesFiles := r.Place.At(source.Revision), input.Ledger.Sources[r.Source], source.Gaps.Partial
	w := whereabouts{here: &current.Place, home: recorded.Place, visitor: recorded.Visitor}
	switch isHome := recorded.Place == nil || current.Is(*recorded.Place, namesFiles); {
	case recorded.Place == nil && !r.MoveHere && input.Ledger.Lost() != nil:
		// Until the claims are recovered, nothing tells the source's place from a wrong one.
	case recorded.Place == nil && !r.MoveHere && !namesFiles && input.Ledger.Cluster.Loss != nil && slices.ContainsFunc(input.Gone(), (*state.Record).Holds):
		// The place went with the ledger. Only a run that declares all that the source has is taken to be there.
		w.isElsewhere = true
	case isHome && !namesFiles && (recorded.Place == nil || current.Improves(*recorded.Place)):
		w.home = w.here
	case isHome:
	case !namesFiles && (r.MoveHere || len(input.Ledger.Records(r.Source)) == 0):
		w.home, w.visitor = w.here, recorded.Place.String()
	default:
		w.isElsewhere = true
	}
	if len(input.Ledger.Records(r.Source)) == 0 {
		w.visitor = ""
	}

	if w.isElsewhere {
		reason := fmt.Sprintf("source %q lives at %s, and this run reads %s", r.Source, w.home, w.here)
		remedy := "if the source has moved, record that with `pulsync apply --move-here`, or by approving its plan; if these are other manifests, give them a source name of their own"
		if w.home == nil {
			reason = fmt.Sprintf("the place of source %q was lost with the ledger, and this run reads %s, which lacks some of its resources", r.Source, w.here)
			remedy = "if the source lives there, record that with `pulsync apply --move-here`, or by approving its plan; if not, apply it from where it lives"
		}
		input.RemovalsNeedApproval = reason
		if !r.Place.IsOnDisk() && slices.ContainsFunc(input.Declared, func(d *resource.Declared) bool { return overwrites(*input, d) }) {
			input.WritesNeedApproval = cmp.Or(input.WritesNeedApproval, reason)
		}
		if slices.ContainsFunc(input.Declared, func(d *resource.Declared) bool { return claimsMore(*input, d) }) {
			w.visitor = w.here.String()
		}
		if namesFiles {
			remedy = "put the files there, or apply them under a source name of their own"
		}
		r.warn(reason + ", so it removes nothing without approval; " + remedy)
	} else if w.visitor != "" {
		input.RemovalsNeedApproval = fmt.Sprintf("a run that read %s has claims under the name %q too "+
			"(if that is another deployment, rename it, and give it its claims with `pulsync state move`)", w.visitor, r.Source)
	}
	r.whereabouts = w
}

// overwrites reports whether a declaration has another value for a policy that its source has claimed.
func overwrites(input plan.Input, d *resource.Declared) bool {
	if input.Unchanged(d) || !input.Selected(d) {
		return false
	}
	record := input.Ledger.RecordOrEmpty(input.Source, d.ID)
	for key, value := range d.Values {
		if claim := cmp.Or(record.Claims[key], record.Recovered[key]); value.IsSet() && claim != "" && claim != state.ImpliedClaim && claim != value.Digest() {
			return true
		}
	}
	return false
}

// claimsMore reports whether applying a declaration may give its source something more to remove later.
func claimsMore(input plan.Input, d *resource.Declared) bool {
	record := input.Ledger.RecordOrEmpty(input.Source, d.ID)
	return input.Selected(d) && (!input.Unchanged(d) || d.CleanUp && !record.CleanUp || d.ForceDelete && !record.ForceDelete)
}

// placeBeforeWriting is the source's record with what must be known of its place even if the run is killed.
func (a *apply) placeBeforeWriting() state.Source {
	source := a.contents.Sources[a.Source]
	if source.Name = a.Source; a.whereabouts.here != nil {
		source.Place, source.Visitor = a.whereabouts.home, a.whereabouts.visitor
	}
	return source
}

// placeAfterRun is the source's record with what the run has settled about its place. Only a person moves a source.
func (a *apply) placeAfterRun(succeeded bool) state.Source {
	source, w := a.placeBeforeWriting(), a.whereabouts
	if w.here == nil || a.isNarrowed {
		return source
	}
	if approval := a.result.Plan.Approval; w.isElsewhere && approval != nil && approval.Given {
		source.Place, w.isElsewhere = w.here, false
		if w.home != nil {
			source.Visitor = w.home.String()
		}
	}
	putOff := slices.ContainsFunc(a.result.Resources, func(r *result.Resource) bool { return r.Deferred })
	if !w.isElsewhere && succeeded && a.result.NothingDeferred() && !putOff {
		// Whatever another place had claimed is now declared here, or gone with a person's approval.
		source.Visitor = ""
	}
	return source
}
