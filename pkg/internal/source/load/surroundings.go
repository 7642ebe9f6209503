package load

import (
	"cmp"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/config/credentials"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// surroundings resolve what one manifest names outside itself.
type surroundings struct {
	*loader
	doc *document
	// connection is the manifest's own.
	connection string
	// transient is the text of the last failure to read a file that may pass by itself.
	transient *atomic.Pointer[string]
}

// markTransient marks the problem that such a failure became.
func (s surroundings) markTransient(problems diag.List) {
	if failure := s.transient.Load(); failure != nil {
		for i := range problems {
			problems[i].Transient = problems[i].Message == *failure
		}
	}
}

// notFound is a reference to something outside the files. Without a cluster, that is only a warning.
func (l *loader) notFound(message string) error {
	if l.Offline {
		return fmt.Errorf("%w: %s", policy.ErrOffline, message)
	}
	return errors.New(message)
}

// connectionNamed looks in configuration first, then in the source if it may define connections.
func (l *loader) connectionNamed(name string, referrer *document) (config.Connection, error) {
	if connection, configured := l.Config.Connection(name); configured {
		return connection, nil
	}
	defined := l.definitionOf(name, referrer)
	switch {
	case defined != nil && l.Proposed && l.Source.DefinesConnections:
		return config.Connection{}, notPlannedError("uses only configured connections")
	case defined != nil && (l.Local || l.Source.DefinesConnections):
		return l.resolve(defined)
	case defined != nil:
		return config.Connection{}, fmt.Errorf("this source may not define the connection %q; configure one of that name, or set definesConnections on the source", name)
	}
	var names []string
	for _, connection := range l.Config.Connections {
		names = append(names, connection.Name)
	}
	for _, d := range l.definitions {
		names = append(names, d.metadata.Name)
	}
	remedy := "set PULSYNC_CONNECTION=" + name + " if it means the configured cluster, or define it"
	if nearest, ok := diag.Nearest(name, names); ok {
		remedy = fmt.Sprintf("did you mean %q?", nearest)
	}
	return config.Connection{}, l.notFound(fmt.Sprintf("no connection is named %q here; %s", name, remedy))
}

func (s surroundings) Peer(name string) (policy.Peer, error) {
	if name == "" {
		name = s.doc.connectionName(s.Source.Connection)
	} else if err := s.checkPeer(name); err != nil {
		return policy.Peer{}, err
	}
	connection, err := s.connectionNamed(name, s.doc)
	_, isOnlyProposed := errors.AsType[notPlannedError](err)
	if isOnlyProposed {
		connection = addressOf(s.definitionOf(name, s.doc).spec)
	} else if err != nil {
		return policy.Peer{}, err
	}
	peer := policy.Peer{ClusterName: connection.ClusterName}
	_, configured := s.Config.Connection(name)
	peer.CredentialsFromConfig = configured && connection.LendsCredentials
	if defined := s.definitionOf(name, s.doc); defined != nil && !peer.CredentialsFromConfig {
		// Configuration says how pulsync reaches the cluster. The manifest still says how brokers do.
		spec := defined.spec
		peer.ClusterName = cmp.Or(peer.ClusterName, spec.ClusterName)
		peer.ServiceURL, peer.ServiceURLTLS, peer.TrustCertsPath = spec.AdminServiceURL, spec.AdminServiceSecureURL, spec.BrokerClientTrustCertsFilePath
		peer.BrokerURL, peer.BrokerURLTLS = spec.BrokerServiceURL, spec.BrokerServiceSecureURL
	} else if connection.UsesTLS() {
		peer.ServiceURLTLS, peer.BrokerURLTLS = connection.AdminURL, connection.BrokerURL
	} else {
		peer.ServiceURL, peer.BrokerURL = connection.AdminURL, connection.BrokerURL
	}
	peer.Authentication = func() (plugin, parameters string, err error) {
		if s.Offline {
			return "", "", nil
		}
		if isOnlyProposed && s.definitionOf(name, s.doc).spec.Authentication != nil || s.Proposed && peer.CredentialsFromConfig {
			return "", "", s.leaveOut("resolves no secret")
		}
		// The credentials reach the manifest's own cluster in an admin request.
		own, err := s.connectionNamed(s.doc.connectionName(s.Source.Connection), s.doc)
		if err == nil && connection.UsesTLS() && connection.SendsToken() && !own.UsesTLS() && (peer.CredentialsFromConfig || !configured) {
			return "", "", fmt.Errorf("the credentials of connection %q are for TLS, and would travel without it to connection %q; give that an https admin URL, or give clusterParamsOverride.authentication", name, own.Name)
		}
		plugin, parameters, err = credentials.ForBrokers(connection)
		if plugin != "" && configured && !connection.LendsCredentials {
			return "", "", fmt.Errorf("the credentials of connection %q go only to their own cluster; set lendsCredentials on it, or give clusterParamsOverride.authentication", name)
		}
		return plugin, parameters, err
	}
	return peer, nil
}

func (s surroundings) Destination(name string) (string, error) {
	doc, _ := pick(s.documentsByKind[resource.Cluster], func(d *document) *document { return d }, name, s.doc)
	if doc == nil {
		return "", s.notFound(fmt.Sprintf("no PulsarGeoReplication is named %q in these files; add it, or list the clusters by name", name))
	}
	if cluster, declared := s.clusters[doc]; declared {
		return cluster, nil
	}
	return "", s.notFound(fmt.Sprintf("the PulsarGeoReplication %q names no cluster; see %s", name, doc.Place("").FileLine()))
}

func (s surroundings) Declared(id resource.ID) resource.Values {
	if m := s.merged[address{s.connection, id}]; m != nil {
		return m.Values
	}
	return nil
}
