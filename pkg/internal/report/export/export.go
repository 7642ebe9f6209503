// Package export turns what a cluster holds into manifests. It only reads.
package export

import (
	"context"
	"fmt"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// Scope says what to export.
type Scope struct {
	// Roots are exported with all that they hold. None means the whole cluster.
	Roots []resource.ID
	// SystemNamespace is pulsync's own, and is left out.
	SystemNamespace string
	// Concurrency is the connection's bound on requests in flight. 0 is the default.
	Concurrency int
}

// Export is a scope's manifests.
type Export struct {
	// Files has one for each tenant and namespace, and one for what is cluster-wide.
	Files []File
	// Warnings name what was left out.
	Warnings []string
	// Note counts what no export has, such as system topics. It may be empty.
	Note string
}

// File is a stream of manifests.
type File struct {
	// Path is relative, with slashes.
	Path string
	Text string
}

// Root reads TENANT or TENANT/NAMESPACE.
func Root(name string) (resource.ID, error) {
	switch {
	case policy.IsNamespaceName(name):
		return resource.ID{Kind: resource.Namespace, Name: name}, nil
	case policy.IsNamespaceName(name + "/any"):
		return resource.ID{Kind: resource.Tenant, Name: name}, nil
	}
	return resource.ID{}, fmt.Errorf("%q is not a tenant or a namespace; write TENANT or TENANT/NAMESPACE", name)
}

// Read exports a scope, and names or counts all that it leaves out. It fails if anything cannot be read.
func Read(ctx context.Context, client adminapi.Client, scope Scope) (*Export, error) {
	w := &walk{Scope: scope, client: adminapi.NewCache(client)}
	if err := w.run(ctx); err != nil {
		return nil, err
	}
	files, err := render(mergeGrants(w.verify(w.documents())))
	if err != nil {
		return nil, err
	}
	if faults := w.load(files...).Problems.Of(diag.Error); len(faults) > 0 {
		return nil, fmt.Errorf("the manifests would not be valid together, so export smaller parts: %s", strings.Join(faults.Strings(), "\n"))
	}
	return &Export{Files: files, Warnings: w.warnings(), Note: w.note()}, nil
}

// Text is all the manifests as one stream.
func (e *Export) Text() string {
	var texts []string
	for _, file := range e.Files {
		texts = append(texts, file.Text)
	}
	return strings.Join(texts, separator)
}
