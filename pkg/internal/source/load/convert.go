package load

import (
	"maps"
	"slices"
	"sync/atomic"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// conversion is a manifest converted to Pulsar's values. Loads may share it, so only its digests may change.
type conversion struct {
	at        diag.Place
	resources []convertedResource
	settings  settings
	content   map[resource.Key]func() ([]byte, error)
	// problems are those that converting found.
	problems diag.List
}

type convertedResource struct {
	id     resource.ID
	values resource.Values
	// conflicts are between this manifest's own policies. They are checked again if another manifest adds values.
	conflicts []policy.Conflict
	// refers is set if a value names a topic, package or namespace other than the resource.
	refers bool
	digest atomic.Pointer[string]
}

// convert converts the manifest. New problems go into the conversion, not the document.
func (d *document) convert(r policy.Resolver) *conversion {
	known := len(d.Problems)
	in := d.input()
	in.Resolver, in.Content = r, map[resource.Key]func() ([]byte, error){}
	ids := d.kind.Identify(in)
	if slices.ContainsFunc(ids, func(id resource.ID) bool { return policy.Placeholder(id.Name+" "+id.Part) != "" }) && d.Problems.HasErrors() {
		// The name that was meant is unknown, so the manifest could be about any resource.
		ids = nil
	}
	values := resource.Values{}
	for _, p := range d.kind.Policies {
		maps.Copy(values, p.Declare(in))
	}
	c := &conversion{at: d.Place(""), settings: d.settings()}
	if len(in.Content) > 0 {
		c.content = in.Content
	}
	c.resources = make([]convertedResource, len(ids))
	for i, id := range ids {
		own := values
		if d.kind.Name.IsAttached() {
			own = resource.Values{}
			if key := resource.Key(id.Part); values[key].IsSet() {
				own[key] = values[key]
			}
		}
		c.resources[i] = convertedResource{id: id, values: own, conflicts: d.kind.Check(id, own), refers: hasReferences(id, own)}
	}
	c.problems, d.Problems = d.Problems[known:], slices.Clip(d.Problems[:known])
	return c
}

// convertAlone converts a manifest so that the result can be cached. It returns nil if the manifest refers to anything outside itself.
func (d *document) convertAlone() *conversion {
	var r nullResolver
	if c := d.convert(&r); !r.asked {
		return c
	}
	return nil
}

// nullResolver resolves nothing, and records whether it was asked to.
type nullResolver struct{ asked bool }

func (n *nullResolver) refuse() error {
	n.asked = true
	return policy.ErrOffline
}

func (n *nullResolver) Peer(string) (policy.Peer, error)            { return policy.Peer{}, n.refuse() }
func (n *nullResolver) Destination(string) (string, error)          { return "", n.refuse() }
func (n *nullResolver) Open(string) (func() ([]byte, error), error) { return nil, n.refuse() }

func (n *nullResolver) Declared(resource.ID) resource.Values {
	n.asked = true
	return nil
}
