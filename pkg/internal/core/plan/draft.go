package plan

import (
	"fmt"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
)

// Draft is a plan that is still being made. Its steps are known, but not yet their impacts or which of them go ahead.
type Draft struct {
	*Plan
	in       Input
	removals []Removal
	// uncountedRemovals is the number of pending deletions and revocations that are not among the steps. They count toward the budget.
	uncountedRemovals int
	// isPrechecked means that the changes which the broker would refuse have been failed.
	isPrechecked bool
	// hasImplied means that the values which no manifest declares have been added.
	hasImplied bool
	// isPreflighted means that the steps which break one of the broker's rules have been failed.
	isPreflighted bool
	// blocking has the steps that leave too few bookies, each with the names of what it stops.
	blocking map[Setting]string
}

// Diff compares the selected resources that were observed, and plans the removals, which are those of Input.Removals or none.
func Diff(in Input, removals []Removal, live map[resource.ID]resource.Live) *Draft {
	p := &Plan{byID: map[resource.ID]*Resource{}, missing: map[resource.ID]bool{}}
	declared := make(map[resource.ID]bool, len(live))
	for _, d := range in.Declared {
		observed, ok := live[d.ID]
		if ok {
			declared[d.ID] = true
		}
		if (ok || d.Refused != "") && in.Selected(d) {
			r := in.diff(d, observed)
			if recorded := in.Ledger.Record(in.Source, d.ID); recorded != nil && recorded.Same(r.Next) {
				// Nearly all records are unchanged, and their copies would take a tenth of a large plan's memory.
				r.Next = recorded
			}
			p.add(r)
		} else if r := in.updateMetadata(d); r != nil {
			p.add(r)
		}
	}
	for id, observed := range live {
		if parent, _ := id.Parent(); !declared[id] && id.Kind.IsAttached() && p.byID[parent] != nil {
			p.addUndeclaredAttached(in, id, observed, p.byID[parent])
		}
	}
	// Deletions that this run does not get to also count. Otherwise several narrow runs could together exceed the budget.
	uncounted := 0
	for _, removal := range removals {
		id := removal.Record.ID
		if removal.Selected && p.byID[id] == nil {
			p.add(in.planRemoval(removal, live[id]))
		}
		if removal.Released == "" && (removal.Record.Owns || removal.revokes()) && (!removal.Selected || removal.Held != "" || live[id].Err != nil) {
			uncounted++
		}
	}
	for id, observed := range live {
		if r := p.byID[id]; observed.Err == nil && !observed.Exists && (r == nil || r.Action != state.Create) {
			p.missing[id] = true
		}
	}
	p.findHandovers()
	p.sort()
	draft := &Draft{Plan: p, in: in, removals: removals, uncountedRemovals: uncounted, blocking: map[Setting]string{}}
	draft.releaseWhatHoldsOthers()
	return draft
}

// Examine prechecks the changes, adds implied values, forecasts impacts and applies the broker's rules. It reports false if it lacks
// facts for that: the caller then answers the open questions and calls it again.
func (d *Draft) Examine(facts *Facts) (done bool) {
	x := examiner{Draft: d, facts: facts, replayed: map[string]bool{}}
	if d.isPrechecked = d.isPrechecked || x.precheck(); !d.isPrechecked {
		return false
	}
	for _, r := range d.Resources {
		if r.replays() {
			x.replayed[r.ID.Name] = true
		}
	}
	if !d.hasImplied {
		implied := x.impliedValues()
		if facts.hasOpenQuestions() {
			return false
		}
		for _, value := range implied {
			x.applyImplied(value)
		}
		d.hasImplied = true
	}
	x.skipIdlePartitions()
	x.forecast()
	// The broker's rules depend on the order of the writes, which the forecast has settled. A step that fails here has no impact, and keeps nothing safe.
	if !d.isPreflighted && !facts.hasOpenQuestions() {
		if d.isPreflighted = x.preflight(); d.isPreflighted {
			x.forecast()
		}
	}
	return !facts.hasOpenQuestions()
}

// Finish decides which of the draft's steps go ahead.
func (d *Draft) Finish() *Plan {
	p, in := d.Plan, d.in
	d.noteBlocking()
	d.orderRevocations()
	p.sort()
	p.findFollowed()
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
	reasonToWithhold := in.reasonToWithhold()
	d.requireApproval(reasonToWithhold)
	for _, r := range p.Resources {
		if reason := reasonToWithhold(r.ID); reason != "" {
			r.Withhold(reason)
		}
		r.BlockOnPrerequisite(r.Declared)
		p.Block(r, d.stepsOf)
	}
	d.explainMoves()
	p.blockHandovers()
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

// updateMetadata records the new labels and files of a resource that the run skips. Once its manifest is gone, selectors go by the record.
func (in Input) updateMetadata(d *resource.Declared) *Resource {
	recorded := in.Ledger.Record(in.Source, d.ID)
	if recorded == nil || d.Refused != "" || in.Gaps.Any(recorded.Files, resource.Vanished) {
		return nil
	}
	meta := in.metaToRecord(d, recorded)
	if meta.Same(recorded.Meta) {
		return nil
	}
	next := recorded.Clone()
	next.Meta = meta
	return &Resource{Steps: Steps{ID: d.ID, Next: next}, Declared: d, MetadataOnly: true}
}
