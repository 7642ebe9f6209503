package plan

import (
	"maps"
	"slices"
	"strconv"

	"github.com/pulsync/pulsync/pkg/internal/policy"
	"github.com/pulsync/pulsync/pkg/internal/resource"
	"github.com/pulsync/pulsync/pkg/internal/state"
)

// Input is everything that decides a plan, apart from what is live.
type Input struct {
	Source string
	// Declared is the whole source, as far as it is about this cluster.
	Declared []*resource.Declared
	// Siblings are declared under another connection to the same ledger, so they are not gone.
	Siblings map[resource.ID]bool
	Gaps     resource.Gaps
	Book     *state.Book
	// Adopt claims the existence of declared resources that exist already.
	Adopt bool
}

// Make plans every declared resource that was observed, and every claimed one that is no longer declared.
func Make(in Input, live map[resource.ID]resource.Live) *Plan {
	p := &Plan{byID: map[resource.ID]*Resource{}, missing: map[resource.ID]bool{}}
	for _, d := range in.Declared {
		observed, ok := live[d.ID]
		if ok || d.Refused != "" {
			p.add(in.diff(d, observed))
		} else if r := in.relabel(d); r != nil {
			p.add(r)
		}
	}
	for _, record := range in.Gone() {
		p.add(in.absent(record, live[record.ID]))
	}
	for id, observed := range live {
		if r := p.byID[id]; observed.Err == nil && !observed.Exists && (r == nil || r.Action != state.Create) {
			p.missing[id] = true
		}
	}
	p.sort()
	for _, r := range p.Resources {
		p.Block(r)
	}
	return p
}

// own is a changeable copy of the source's record of a resource.
func (in Input) own(id resource.ID) *state.Record {
	record := in.Book.Record(in.Source, id)
	if record == nil {
		record = &state.Record{Source: in.Source, ID: id}
	}
	return record.Clone()
}

// relabel notes changed labels and files of a resource that is otherwise as last applied.
func (in Input) relabel(d *resource.Declared) *Resource {
	recorded, next := in.Book.Record(in.Source, d.ID), in.own(d.ID)
	next.Meta = in.meta(d, next)
	if recorded == nil || recorded.Same(next) {
		return nil
	}
	return &Resource{ID: d.ID, Declared: d, Next: next, Relabelled: true}
}

// meta is what to record about a resource's manifests. While some of them
// cannot be seen, the recorded files stay, so that the gap is still known.
func (in Input) meta(d *resource.Declared, record *state.Record) resource.Meta {
	meta := d.Meta
	if in.Gaps.Hide(record.Files, d.Files) != "" && len(record.Files) > 0 {
		meta.Files = slices.Compact(slices.Sorted(slices.Values(slices.Concat(record.Files, d.Files))))
	}
	return meta
}

// Unchanged reports whether a resource was applied in full as it is declared now.
func (in Input) Unchanged(d *resource.Declared) bool {
	record := in.Book.Record(in.Source, d.ID)
	return record != nil && record.Digest == Digest(d)
}

// Digest covers all that decides a declaration's result.
func Digest(d *resource.Declared) string {
	parts := []string{policy.TableVersion, string(d.Mode), strconv.FormatBool(d.Adopt), d.Refused, strconv.Itoa(len(d.Invalid))}
	for _, key := range slices.Sorted(maps.Keys(d.Values)) {
		parts = append(parts, string(key), d.Values[key].JSON)
	}
	return resource.Digest(parts...)
}

// Reads lists the policies whose live values the plan needs. No request is spent on any other.
func (in Input) Reads(d *resource.Declared) []*policy.Policy {
	needed := map[string]bool{}
	for key := range d.Values {
		needed[key.Policy()] = true
	}
	if record := in.Book.Record(in.Source, d.ID); record != nil {
		for key := range record.Claims {
			needed[key.Policy()] = true
		}
	}
	var policies []*policy.Policy
	for _, p := range policy.KindOf(d.ID.Kind).Policies {
		if needed[p.Name] || claimedByOmission(d.Mode, p) {
			policies = append(policies, p)
		}
	}
	return policies
}

func claimedByOmission(mode resource.Mode, p *policy.Policy) bool {
	if p.CreateOnly || p.WriteOnly || p.Stays != "" {
		return false
	}
	return mode == resource.Authoritative || mode == resource.Operator && p.OperatorClears
}
