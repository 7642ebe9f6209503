// Package load turns a source's files into declared resources, and reports every fault on the way.
package load

import (
	"cmp"
	"context"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/source"
)

// Options are what trusted configuration says about a source.
type Options struct {
	Config *config.Config
	Source config.Source
	// Local means that the files are a person's own, so they may name any file, host or connection.
	Local bool
	// Offline makes a reference to something outside the files a warning, and keeps off the network.
	Offline bool
	// Proposed means that nobody has accepted the files yet. They get configured connections only,
	// and no secret, file of the host or download. What needs one is left out, with a warning.
	Proposed bool
	// Selects, if set, names the resources whose breaches of the scope are reported, and that Check sees.
	Selects func(*resource.Declared) bool
	// Check, if set, judges a resource. An error refuses it.
	Check func(*resource.Declared) diag.List
	// Values are values files from outside the source. They override those of its configuration.
	Values []source.File
	// KeepManifests fills Result.Manifests.
	KeepManifests bool
	// Context, if set, ends the downloads that loading starts.
	Context context.Context
	// Cache, if set, spares parsing the files that have not changed. Proposed files are not kept in it.
	Cache *Cache
}

// Result is a source as it is declared.
type Result struct {
	Revision, Author string
	// Resources include the refused ones, which say why.
	Resources []*resource.Declared
	// Connections are those that manifests define, and that can be used.
	Connections []config.Connection
	// HasConnections means that the source has a PulsarConnection, usable or not.
	HasConnections bool
	Problems       diag.List
	Gaps           resource.Gaps
	// Unusable means that something could not be read far enough to tell what
	// it declares. It could be about any resource, so none may be written.
	Unusable bool
	// Paused gives, by connection, why everything on it is suspended, deletions included.
	Paused map[string]string
	// Unresolved names the connections that manifests define and that cannot be used now, so that their clusters are not looked at.
	// One that has errors among the problems is named only while a custom resource waits for its deletion.
	Unresolved []string
	// Manifests are kept only on request.
	Manifests []Manifest
}

// On lists the resources of one connection.
func (r *Result) On(connection string) []*resource.Declared {
	found := slices.Grow([]*resource.Declared(nil), len(r.Resources))
	for _, d := range r.Resources {
		if d.Connection == connection {
			found = append(found, d)
		}
	}
	return found
}

// Load reads a snapshot.
func Load(snapshot *source.Snapshot, options Options) *Result {
	options.Local = options.Local && !options.Proposed
	options.Context = cmp.Or(options.Context, context.Background())
	l := &loader{
		Options:         options,
		Result:          &Result{Revision: snapshot.Revision, Author: snapshot.Author},
		snapshot:        snapshot,
		documentsByKind: map[resource.Kind][]*document{}, clusters: map[*document]string{}, missedConnections: map[string]bool{},
		templating: templating{targets: map[*document]*target{}},
	}
	documents := l.readFiles(l.readValues(snapshot.Files))
	l.merged, l.order = make(map[address]*merged, len(documents)), make([]*merged, 0, len(documents))
	for _, doc := range documents {
		if doc.kind == nil {
			l.define(doc)
		} else {
			l.documentsByKind[doc.kind.Name] = append(l.documentsByKind[doc.kind.Name], doc)
		}
	}
	l.pauseConnections()
	l.renderForNamespaces()
	// A manifest may depend on what one of an earlier kind declares.
	for _, kind := range policy.Kinds() {
		for _, doc := range l.documentsByKind[kind.Name] {
			l.declare(doc)
		}
		documents = append(documents, l.generate(kind)...)
	}
	l.finishTemplates()
	l.finish()
	l.keepUnusedConnections()
	l.holdSkipped()
	l.checkGuardrails()
	for _, doc := range documents {
		l.Problems = append(l.Problems, doc.Problems...)
	}
	l.findGaps()
	l.Problems = l.Problems.Sorted()
	return l.Result
}

type loader struct {
	Options
	*Result
	templating
	uncertainty
	merged map[address]*merged
	order  []*merged

	snapshot        *source.Snapshot
	documentsByKind map[resource.Kind][]*document
	definitions     []*definition
	secrets         []*document
	// clusters are the names that PulsarGeoReplication manifests declare.
	clusters map[*document]string
	// missedConnections have had their warning.
	missedConnections map[string]bool
}
