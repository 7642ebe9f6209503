package load

import (
	"errors"
	"slices"
	"sync/atomic"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// declare converts one manifest, and merges it into the resources that it names.
func (l *loader) declare(doc *document) {
	connection, resolved := l.connectionOf(doc)
	if doc.conversion == nil {
		r := resolver{loader: l, doc: doc, connection: connection.Name, transient: new(atomic.Pointer[string])}
		doc.conversion = doc.convert(r)
		r.markTransient(doc.conversion.problems)
	}
	l.warnOfMisplacedPause(doc)
	c := doc.conversion
	doc.Problems = append(doc.Problems, c.problems...)
	for i := range c.resources {
		protectSystem(doc, c.resources[i].id, l.Config.SystemNamespaceOf(connection))
	}
	switch {
	case len(c.resources) == 0 && doc.Problems.HasErrors():
		l.fatal()
	case !resolved:
		// The manifest may be meant for another connection, whose run would take its resource for undeclared.
		l.hold = doc.Place("").FileLine() + " names a connection that cannot be used"
	}
	for i := range c.resources {
		r := &c.resources[i]
		if r.id.Kind == resource.Cluster {
			doc.cluster = r.id.Name
		}
		l.merge(address{connection.Name, r.id}, contribution{doc, r})
	}
}

// connectionOf returns a manifest's connection. A name that does not resolve never falls back to the default.
func (l *loader) connectionOf(doc *document) (connection config.Connection, resolved bool) {
	name := doc.connectionName(l.Source.Connection)
	switch {
	case doc.HasErrorAt("spec.connectionRef.name"):
		return config.Connection{}, false
	case l.Offline && name == l.Source.Connection:
		connection, _ = l.Config.Connection(name)
		connection.Name = name
		return connection, true
	case name == "":
		doc.Report(diag.Error, "spec.connectionRef", "is omitted, and the source has no connection", "set PULSYNC_ADMIN_URL, or name a connection")
		return config.Connection{}, false
	}
	connection, err := l.connectionNamed(name, doc)
	if errors.Is(err, policy.ErrOffline) {
		if !l.unknownConnections[name] {
			doc.Report(diag.Warning, "spec.connectionRef.name", err.Error(), "")
		}
		l.unknownConnections[name] = true
		return config.Connection{Name: name}, true
	}
	if err != nil {
		doc.Report(diag.Error, "spec.connectionRef.name", err.Error(), "")
		return config.Connection{Name: name}, false
	}
	isNamed := func(c config.Connection) bool { return c.Name == connection.Name }
	if !slices.ContainsFunc(l.Config.Connections, isNamed) && !slices.ContainsFunc(l.Connections, isNamed) {
		l.Connections = append(l.Connections, connection)
	}
	return connection, true
}

// protectSystem refuses a manifest for the system namespace or its two topics.
// Subscriptions and grants on the outcomes topic are allowed.
func protectSystem(doc *document, id resource.ID, systemNamespace string) {
	if id.Namespace() != systemNamespace {
		return
	}
	ledger, outcomes := policy.SystemTopics(systemNamespace)
	if id.Name == systemNamespace || id.Name == ledger.Name || id == outcomes {
		doc.Report(diag.Error, "spec.name", id.Name+" holds pulsync's own state, and no manifest may touch it", "remove the manifest, or choose another system namespace")
	}
}
