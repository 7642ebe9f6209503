package plan

import (
	"cmp"

	"github.com/pulsync/pulsync/pkg/internal/resource"
	"github.com/pulsync/pulsync/pkg/internal/state"
)

// Make plans every selected resource that is declared and was observed, or has one of the fates, which are in.Fates or none.
func Make(in Input, fates []Fate, live map[resource.ID]resource.Live) *Plan {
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
	for _, fate := range fates {
		id := fate.Record.ID
		if fate.Selected && p.byID[id] == nil {
			p.add(in.absent(fate, live[id]))
		}
		if fate.Released == "" && fate.Record.Owns && (!fate.Selected || fate.Held != "" || live[id].Err != nil) {
			outOfReach++
		}
	}
	for id, observed := range live {
		if r := p.byID[id]; observed.Err == nil && !observed.Exists && (r == nil || r.Action != state.Create) {
			p.missing[id] = true
		}
	}
	p.sort()
	for _, r := range p.Resources {
		if in.ReportDrift {
			r.withholdDrift()
		}
		if in.Guard != nil && !r.Relabelled {
			in.Guard(r)
			r.CloseGate()
		}
	}
	p.guardDeletions()
	p.requireApproval(in, outOfReach)
	for _, r := range p.Resources {
		if reason := in.withheld(r); reason != "" {
			r.Withhold(reason)
		}
		p.Block(r)
	}
	return p
}

// ClaimsGrants reports whether a resource claims the grants on it that nobody declares.
func ClaimsGrants(d *resource.Declared) bool {
	return d != nil && d.Mode == resource.Authoritative && d.Refused == "" && (d.ID.Kind == resource.Namespace || d.ID.Kind == resource.Topic)
}

// addStray revokes a grant that no source claims, on a resource in mode authoritative.
func (p *Plan) addStray(in Input, id resource.ID, live resource.Live, parent *Resource) {
	if !ClaimsGrants(parent.Declared) || in.Siblings[id] || in.own(id).Declares() {
		return
	}
	stray := &resource.Declared{ID: id, Mode: resource.Authoritative, Hold: cmp.Or(parent.Declared.Hold, in.Gaps.HoldAbsent)}
	if parent.Declared.Suspended {
		stray.Hold = "what it is on is suspended"
	}
	if in.Gaps.Partial {
		stray.Hold = "only some files were named"
	}
	if r := in.diff(stray, live); len(r.Changes) > 0 || r.Failure != nil {
		for _, change := range r.Changes {
			change.Drift = in.Unchanged(parent.Declared)
		}
		r.Declared, r.Next, r.Subject.Labels = nil, nil, parent.Subject.Labels
		p.add(r)
	}
}

// relabel notes the labels and files of a resource that the run skips, so that a selector does not judge it by old ones once it is gone.
func (in Input) relabel(d *resource.Declared) *Resource {
	recorded := in.Book.Record(in.Source, d.ID)
	if recorded == nil || d.Refused != "" || in.Gaps.Vanished(recorded.Files) {
		return nil
	}
	meta := in.meta(d, recorded)
	if meta.Same(recorded.Meta) {
		return nil
	}
	next := recorded.Clone()
	next.Meta = meta
	return &Resource{ID: d.ID, Declared: d, Next: next, Relabelled: true}
}
