package plan

import (
	"maps"

	"github.com/pulsync/pulsync/pkg/internal/policy"
	"github.com/pulsync/pulsync/pkg/internal/resource"
)

// noteInitial records the create-only values of a resource that is created, or that the ledger has none of yet.
// The broker does not return them, so the record is all that a later edit can be told by.
func (x differ) noteInitial() {
	if x.Live.Exists && x.Next.Initial != nil {
		return
	}
	x.Next.Initial = nil
	for _, p := range x.Kind().Policies {
		if !p.CreateOnly {
			continue
		}
		if x.Next.Initial == nil {
			x.Next.Initial = map[resource.Key]string{}
		}
		if key := resource.Key(p.Name); x.declared.Values[key].IsSet() {
			x.Next.Initial[key] = x.initialDigest(key, x.declared.Values[key])
		}
	}
}

// initialDigest leaves out a value's secrets, so that a URL which is signed anew is no edit.
func (x differ) initialDigest(key resource.Key, value resource.Value) string {
	return x.Kind().Redact(key, value).Digest()
}

// createOnlyValue sends a value along with the creation, and fails a later edit of it.
func (x differ) createOnlyValue(p *policy.Policy, key resource.Key) {
	want := x.declared.Values[key]
	if !x.Live.Exists {
		x.Changes = append(x.Changes, &Change{Edit: policy.Edit{Key: key, After: want}})
		return
	}
	if x.declared.Excluded.Whole(key) {
		return
	}
	initial, recorded := x.Next.Initial[key]
	if !recorded {
		initial = resource.Value{JSON: p.Reset}.Digest()
	}
	digest := x.initialDigest(key, want)
	if err := p.CheckInitial(x.declared, x.Live, digest != initial); err != nil {
		x.fail(key, x.Live.Get(key), err)
	} else if digest != initial {
		x.Next.Initial = maps.Clone(x.Next.Initial)
		x.Next.Initial[key] = digest
	}
}
