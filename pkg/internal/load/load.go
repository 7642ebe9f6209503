// Package load turns a source's files into declared resources, and reports every fault on the way.
package load

import (
	"github.com/pulsync/pulsync/pkg/internal/diag"
	"github.com/pulsync/pulsync/pkg/internal/resource"
	"github.com/pulsync/pulsync/pkg/internal/source"
)

// Options are what trusted configuration says about a source.
type Options struct {
	// Connection serves the manifests that name none.
	Connection string
	// SystemNamespaces has an entry for each connection that manifests may name.
	SystemNamespaces map[string]string
	// Offline makes a reference to something outside the files a warning.
	Offline bool
}

// Result is a source as it is declared.
type Result struct {
	Revision string
	// Resources include the refused ones, which say why.
	Resources []*resource.Declared
	Problems  diag.List
	Gaps      resource.Gaps
	// Unusable means that something could not be read far enough to tell what
	// it declares. It could be about any resource, so none may be written.
	Unusable bool
}

// On lists the resources of one connection.
func (r *Result) On(connection string) []*resource.Declared {
	var found []*resource.Declared
	for _, d := range r.Resources {
		if d.Connection == connection {
			found = append(found, d)
		}
	}
	return found
}

// Load reads a snapshot.
func Load(snapshot *source.Snapshot, options Options) *Result {
	l := &loader{
		Options: options,
		Result:  &Result{Revision: snapshot.Revision, Gaps: resource.Gaps{Partial: snapshot.Partial}},
		merged:  map[address]*merged{},
	}
	var documents []*document
	for _, file := range snapshot.Files {
		documents = append(documents, l.readFile(file)...)
	}
	for _, doc := range documents {
		l.declare(doc)
	}
	l.finish()
	if l.Problems.HasErrors() {
		l.Gaps.HoldAbsent = "the source has errors"
	}
	l.Problems = l.Problems.Sorted()
	return l.Result
}

type loader struct {
	Options
	*Result
	merged map[address]*merged
	order  []*merged
}

// unusable reports a fault that leaves it unknown what is declared.
func (l *loader) unusable(problems ...diag.Problem) {
	l.Problems = append(l.Problems, problems...)
	l.Unusable = true
	l.Gaps.Hold = "the source has errors"
}
