package plan

import (
	"cmp"
	"fmt"

	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
)

// Draft is a plan whose steps are known, but not yet what they do to the topics that they reach.
type Draft struct {
	*Plan
	in       Input
	removals []Removal
	// outOfReach counts the removals that are pending outside this plan.
	outOfReach int
	// isPrechecked means that the changes which the broker would refuse have been failed.
	isPrechecked bool
	// hasImplied means that the values which no manifest declares have been added.
	hasImplied bool
}

// Diff drafts every selected resource that is declared and was observed, or has one of the removals, which are in.Fates or none.
func Diff(in Input, removals []Removal, live map[resource.ID]resource.Live) *Draft {
	p := &Plan{byID: map[resource.ID]*Resource{}, missing: map[resource.ID]bool{}}
	declared := make(map[resource.ID]bool, len(live))
	for _, d := range in.Declared {
		observed, ok := live[d.ID]
		if ok {
			declared[d.ID] = true
		}
		if (ok || d.Refused != "") && in.Selected(d) {
			p.add(in.diff(d, observed))
		} else if r := in.relabel(d); r != nil {
			p.add(r)
		}
	}
	for id, observed := range live {
		if parent, _ := id.Parent(); !declared[id] && id.Kind == resource.Permission && p.byID[parent] != nil {
			p.addStray(in, id, observed, p.byID[parent])
		}
	}
	// Deletions that this run cannot reach count too, or narrow runs and failed reads would drain the budget.
	outOfReach := 0
	for _, removal := range removals {
		id := removal.Record.ID
		if removal.Selected && p.byID[id] == nil {
			p.add(in.absent(removal, live[id]))
		}
		if removal.Released == "" && (removal.Record.Owns || removal.revokes()) && (!removal.Selected || removal.Held != "" || live[id].Err != nil) {
			outOfReach++
		}
	}
	for id, observed := range live {
		if r := p.byID[id]; observed.Err == nil && !observed.Exists && (r == nil || r.Action != state.Create) {
			p.missing[id] = true
		}
	}
	p.sort()
	return &Draft{Plan: p, in: in, removals: removals, outOfReach: outOfReach}
}

// Examine completes the draft from what the facts say of the cluster around it. It reports false if it
// lacks some: the caller then answers the facts' open questions and calls it again.
func (d *Draft) Examine(facts *Facts) (done bool) {
	x := examiner{Draft: d, facts: facts, replayed: map[string]bool{}}
	if d.isPrechecked = d.isPrechecked || x.precheck(); !d.isPrechecked {
		return false
	}
	for _, r := range d.Resources {
		if r.ID.Kind == resource.Subscription && r.Action == state.Create && policy.StartsAtEarliest(r.Declared.Values) {
			x.replayed[r.ID.Name] = true
		}
	}
	if !d.hasImplied {
		implied := x.impliedValues()
		if facts.isOpen() {
			return false
		}
		for _, value := range implied {
			x.imply(value)
		}
		d.hasImplied = true
	}
	x.leaveIdlePartitions()
	x.forecast()
	return !facts.isOpen()
}

// Finish decides which of the draft's steps go ahead.
func (d *Draft) Finish() *Plan {
	p, in := d.Plan, d.in
	d.orderRevocations()
	p.sort()
	for _, r := range p.Resources {
		if in.ReportDrift {
			r.withholdDrift()
		}
		if in.Guard != nil && !r.MetadataOnly {
			in.Guard(r)
		}
		r.BlockOnPrerequisite(r.Declared)
	}
	d.guardDeletions()
	withholds := in.withholding()
	d.requireApproval(withholds)
	for _, r := range p.Resources {
		if reason := withholds(r.ID); reason != "" {
			r.Withhold(reason)
		}
		r.BlockOnPrerequisite(r.Declared)
		p.Block(r, d.stepsOf)
	}
	d.explainMoves()
	return p
}

// explainMoves gives the release of a moved resource its reason, and fails the removal of one that may have moved.
func (d *Draft) explainMoves() {
	for id, source := range d.in.Moves.To {
		if r := d.byID[id]; r != nil && r.Action == state.Release {
			r.Reason, r.Renamed = fmt.Sprintf(MovedTo, source), false
		}
	}
	for id, cause := range d.in.Moves.Blocked {
		if r := d.byID[id]; r != nil {
			r.Failure, r.Warnings = fmt.Errorf("not removed, because %w", cause), nil
		}
	}
}

func (d *Draft) stepsOf(id resource.ID) *Steps {
	if r := d.byID[id]; r != nil {
		return &r.Steps
	}
	return nil
}

// ClaimsAttached reports whether a resource claims the grants on it that nobody declares.
func ClaimsAttached(d *resource.Declared) bool {
	return d != nil && d.Mode == resource.Authoritative && d.Refused == "" && (d.ID.Kind == resource.Namespace || d.ID.Kind == resource.Topic)
}

// addStray revokes a grant that no source claims, on a resource in mode authoritative.
func (p *Plan) addStray(in Input, id resource.ID, live resource.Live, parent *Resource) {
	if !ClaimsAttached(parent.Declared) || in.Siblings[id] || in.own(id).Declares() {
		return
	}
	stray := &resource.Declared{ID: id, Mode: resource.Authoritative, Hold: cmp.Or(parent.Declared.Hold, in.Gaps.HoldAbsent)}
	if in.Gaps.Partial {
		stray.Hold = "only some files were named"
	}
	r := in.diff(stray, live)
	if r.IsQuiet() {
		return
	}
	isDrift := in.Unchanged(parent.Declared)
	for _, change := range r.Changes {
		change.Drift = isDrift
	}
	// The parent is recorded before the revocation has its turn, so only a run that finds no stray grant completes it.
	parent.Deferred = parent.Deferred || !isDrift
	r.Declared, r.Next, r.Subject.Labels = nil, nil, parent.Subject.Labels
	p.add(r)
}

// relabel notes the labels and files of a resource that the run skips, so that a selector does not judge it by old ones once it is gone.
func (in Input) relabel(d *resource.Declared) *Resource {
	recorded := in.Ledger.Record(in.Source, d.ID)
	if recorded == nil || d.Refused != "" || in.Gaps.Any(recorded.Files, resource.Vanished) {
		return nil
	}
	meta := in.meta(d, recorded)
	if meta.Same(recorded.Meta) {
		return nil
	}
	next := recorded.Clone()
	next.Meta = meta
	return &Resource{Steps: Steps{ID: d.ID, Next: next}, Declared: d, MetadataOnly: true}
}
