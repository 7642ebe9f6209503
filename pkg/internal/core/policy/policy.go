// Package policy is the table of kinds and policies: for each, where it stands
// in a manifest, how it is read, compared, written and removed. Diff, apply,
// export, the reference page and the conformance test all come from it.
//
// An entry states only how it departs from the broker's regular pattern: GET,
// POST and DELETE on one path, with an empty reply for unset.
package policy

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/manifest"
)

// TableVersion is part of every digest. Raise it when an unchanged manifest
// comes to mean something else, so that the next push looks at everything.
const TableVersion = "2"

// Target is a resource and the way to reach it.
type Target struct {
	Client adminapi.Client
	ID     resource.ID
	// Declared is nil when the resource has no manifest.
	Declared *resource.Declared
	// Recorded are the keys that the ledger has for it. They name the items of a family that the broker cannot list.
	Recorded []resource.Key
	// Intended stands in for Declared when an earlier run's writes are judged.
	Intended resource.Values
	// Bulk is nil unless the resource is a topic that a bulk read has shown.
	Bulk *BulkTopic
	// LastRunSucceeded means that the source's last run on the resource succeeded, so that no upload of its own was cut short.
	LastRunSucceeded bool
	// Initial is what the ledger has recorded of the values that the resource has had from the start.
	Initial map[resource.Key]string
	// AcceptedMessages is the Use.Stored that the plan of a deletion has accepted. The same messages are no obstacle at a second look.
	AcceptedMessages string
}

func (t Target) kind() *Kind { return KindOf(t.ID.Kind) }

// keysOf lists a policy's keys that are declared or recorded.
func (t Target) keysOf(p *Policy) []resource.Key {
	keys := slices.Clone(t.Recorded)
	if t.Declared != nil {
		keys = slices.AppendSeq(keys, maps.Keys(t.Declared.Values))
	}
	return slices.DeleteFunc(keys, func(key resource.Key) bool { return key.Policy() != p.Name })
}

// Policy is one table entry.
type Policy struct {
	// Name is the policy's name in plans, events and the ledger. It never changes.
	Name string
	// Form converts, compares and shows its values.
	Form Form
	// Family makes each key of a map a policy of its own.
	Family bool

	// Reset is what removal writes where the broker has no DELETE. Holding it counts as unset.
	Reset string
	// NotRemovableReason is why the policy cannot be removed. Omitting it releases it with a warning, unless it is Optional.
	NotRemovableReason string
	// Optional marks a policy that Stays or is WriteOnly, and that the resource could do without.
	// Whoever omits it means to remove it, so that must happen or fail.
	Optional bool
	// AppendOnly means that not even an earlier value can be written again.
	AppendOnly bool
	// Superuser means that only a superuser may write it.
	Superuser bool
	// SuperuserRead means that only a superuser may read it, so a refused read of an omitted value is a warning.
	SuperuserRead bool
	// OperatorClears means that mode operator claims it when it is omitted.
	OperatorClears bool
	// Prerequisite means that it is written first, and that its failure blocks the resource's other writes and new children.
	Prerequisite bool
	// CreateOnly means that it is sent at creation, and that a later edit fails. Reset is then the broker's default.
	CreateOnly bool
	// LostByUpdate marks a create-only policy that any update of the resource puts back to Reset.
	LostByUpdate bool
	// WriteOnly means that the broker never returns it, so the ledger's claim stands in for a read.
	WriteOnly bool
	// PrecheckDependsOn names the policies that decide what Vet answers.
	PrecheckDependsOn []string

	// impact says how its value makes the broker drop messages, if it can.
	impact *impact

	// field is the spec field, if it is not Name. scope is the object that holds it, if not the spec itself.
	field, scope string
	// path follows the resource's own path. It defaults to the field's name.
	path string
	// method sets the policy. It defaults to POST.
	method string
	// query goes with every request.
	query url.Values
	// document is the policy's place in the resource's own record, which spares it a read.
	document []string
	// stored is its place in the broker's own record of a topic, by which a bulk read spares it a read.
	stored storedAt
	// notAtCreation keeps it out of the create body, which the broker barely validates.
	notAtCreation    bool
	alwaysAtCreation bool
	// inRecord means that the kind's update writes it, together with its like.
	inRecord bool

	// read, set and remove replace the regular requests. Read gives no bytes for unset.
	read   func(ctx context.Context, t Target, p *Policy) (json.RawMessage, error)
	set    func(ctx context.Context, t Target, p *Policy, item string, value resource.Value) error
	remove func(ctx context.Context, t Target, p *Policy, item string) error
	// before runs ahead of every write.
	before func(ctx context.Context, t Target) error
	// rank moves a write before (-1) or after (1) the others, as the change needs.
	rank func(edit Edit, live resource.Live) int
	// allow refuses a change that the broker cannot make.
	allow func(live, declared resource.Value) error
	// initial judges a create-only value on an existing resource.
	initial func(d *resource.Declared, live resource.Live, edit InitialEdit) error
	// vet asks the broker whether it would take a value, so that a plan can tell.
	vet func(ctx context.Context, t Target, declared resource.Value) error

	kind *Kind
}

// Fields are the policy's paths below spec.
func (p *Policy) Fields() []string {
	names := p.Form.fields
	if names == nil {
		names = []string{p.fieldName()}
	}
	var paths []string
	for _, name := range names {
		paths = append(paths, p.scoped(name))
	}
	return paths
}

func (p *Policy) fieldName() string { return cmp.Or(p.field, p.Name) }

func (p *Policy) scoped(name string) string {
	if p.scope == "" {
		return name
	}
	return p.scope + "." + name
}

// Satisfied reports whether a live value needs no write to be the wanted one, which may be unset.
func (p *Policy) Satisfied(want, live resource.Value) bool {
	switch {
	case live.Err != nil:
		return false
	case p.InheritAsUnset(want).IsUnset():
		return live.IsUnset() || p.Reset != "" && p.equal(resource.Value{JSON: p.Reset}, live)
	case live.IsUnset():
		return false
	}
	return p.equal(want, live)
}

func (p *Policy) equal(want, live resource.Value) bool {
	if p.Form.equal != nil {
		return p.Form.equal(want, live)
	}
	return want.JSON == live.JSON
}

// IsIrreversible reports whether the manifest as it was before an edit could not bring the live value back.
func (p *Policy) IsIrreversible(edit Edit) bool {
	return edit.After.IsSet() && (p.AppendOnly || p.NotRemovableReason != "" && p.Satisfied(resource.Value{}, edit.Before))
}

// Allows refuses a change that the broker cannot make.
func (p *Policy) Allows(live, declared resource.Value) error {
	if p.allow == nil {
		return nil
	}
	return p.allow(live, declared)
}

// InitialEdit is how a declared create-only value differs from what was declared at creation.
type InitialEdit int

// The ways in which it can.
const (
	Unedited InitialEdit = iota
	Added
	Replaced
)

// CheckInitial refuses a create-only value that an existing resource does not have.
func (p *Policy) CheckInitial(d *resource.Declared, live resource.Live, edit InitialEdit) error {
	if p.initial != nil {
		return p.initial(d, live, edit)
	}
	if edit != Unedited {
		return needsReplacement("spec." + p.Name)
	}
	return nil
}

// CannotRemove is the failure of an optional policy that stays although its manifest now omits it.
func (p *Policy) CannotRemove() error {
	field, remedy := "spec."+p.Fields()[0], "restore the line"
	if p.Reset != "" && p.allow == nil {
		remedy = "write " + p.Reset
	}
	return fmt.Errorf("%s cannot be removed: %s; %s, or leave it as it is with the annotation %s: %[1]s", field, p.NotRemovableReason, remedy, manifest.AnnotationExclude)
}

// Precheck asks the broker whether it would take a value. It changes nothing.
func (p *Policy) Precheck(ctx context.Context, t Target, declared resource.Value) error {
	if p.vet == nil {
		return nil
	}
	return p.vet(ctx, t, declared)
}
