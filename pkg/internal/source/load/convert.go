package load

import (
	"maps"
	"slices"
	"sync/atomic"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// conversion is a manifest in Pulsar's terms. Loads may share it, so it is never changed, but for its digests.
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
	// conflicts hold as long as no other manifest adds to the values.
	conflicts []policy.Conflict
	// refers means that a value names something outside the resource.
	refers bool
	digest atomic.Pointer[string]
}

// convert leaves the document's own problems as they were.
func (d *document) convert(around policy.Resolver) *conversion {
	known := len(d.Problems)
	in := d.input()
	in.Resolver, in.Content = around, map[resource.Key]func() ([]byte, error){}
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

// convertAlone gives nil for a manifest that depends on anything outside itself.
func (d *document) convertAlone() *conversion {
	var around noSurroundings
	if c := d.convert(&around); !around.asked {
		return c
	}
	return nil
}

// noSurroundings answer nothing, and note that they were asked.
type noSurroundings struct{ asked bool }

func (n *noSurroundings) refuse() error {
	n.asked = true
	return policy.ErrOffline
}

func (n *noSurroundings) Peer(string) (policy.Peer, error)            { return policy.Peer{}, n.refuse() }
func (n *noSurroundings) Destination(string) (string, error)          { return "", n.refuse() }
func (n *noSurroundings) Open(string) (func() ([]byte, error), error) { return nil, n.refuse() }

func (n *noSurroundings) Declared(resource.ID) resource.Values {
	n.asked = true
	return nil
}
