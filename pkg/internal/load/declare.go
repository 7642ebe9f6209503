package load

import (
	"fmt"
	"maps"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/diag"
	"github.com/pulsync/pulsync/pkg/internal/policy"
	"github.com/pulsync/pulsync/pkg/internal/resource"
)

// declare converts one manifest, and merges it into the resources that it names.
func (l *loader) declare(doc *document) {
	in := doc.input()
	in.Content = map[resource.Key]func() ([]byte, error){}
	ids := doc.kind.Identify(in)
	connection, resolved := l.connectionOf(doc)
	part := contribution{document: doc, settings: doc.settings(), values: resource.Values{}, content: in.Content}
	for _, p := range doc.kind.Policies {
		maps.Copy(part.values, p.Declare(in))
	}
	for _, id := range ids {
		protectSystem(doc, id, l.SystemNamespaces[connection])
	}
	switch {
	case len(ids) == 0 && doc.Problems.HasErrors():
		l.unusable(doc.Problems...)
		return
	case !resolved:
		// Its resource may be one that another connection's run finds absent or incomplete.
		l.Gaps.Hold = doc.Place("").FileLine() + " names an unknown connection"
	}
	for _, id := range ids {
		l.merge(address{connection, id}, part)
	}
	l.Problems = append(l.Problems, doc.Problems...)
}

func (l *loader) connectionOf(doc *document) (name string, resolved bool) {
	ref := doc.common().ConnectionRef
	if ref == nil && !doc.HasErrorAt("spec.connectionRef") {
		if l.Connection == "" && !l.Offline {
			doc.Report(diag.Error, "spec.connectionRef", "is omitted, and the source has no connection", "set PULSYNC_ADMIN_URL, or name a connection")
			return "", false
		}
		return l.Connection, true
	}
	if ref == nil {
		return "", false
	}
	if _, known := l.SystemNamespaces[ref.Name]; known {
		return ref.Name, true
	}
	severity, remedy := diag.Error, "set PULSYNC_CONNECTION="+ref.Name+" if it means the configured cluster, or define it"
	if l.Offline {
		severity = diag.Warning
	}
	if nearest, ok := diag.Nearest(ref.Name, slices.Sorted(maps.Keys(l.SystemNamespaces))); ok {
		remedy = fmt.Sprintf("did you mean %q?", nearest)
	}
	doc.Report(severity, "spec.connectionRef.name", fmt.Sprintf("no connection is named %q here", ref.Name), remedy)
	return ref.Name, l.Offline
}

// protectSystem refuses what could harm the ledger or the outcomes. Subscribing to outcomes, and granting that, is fine.
func protectSystem(doc *document, id resource.ID, systemNamespace string) {
	if systemNamespace == "" || id.Namespace() != systemNamespace {
		return
	}
	ledger, outcomes := policy.SystemTopics(systemNamespace)
	if id.Name == systemNamespace || id.Name == ledger.Name || id == outcomes {
		doc.Report(diag.Error, "spec.name", id.Name+" holds pulsync's own state, and no manifest may touch it", "remove the manifest, or choose another system namespace")
	}
}
