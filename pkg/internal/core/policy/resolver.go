package policy

import (
	"errors"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// ErrOffline means that a reference cannot be resolved from the files alone. It is reported as a warning, and the value is omitted.
var ErrOffline = errors.New("not checked without a cluster")

// Resolver resolves a manifest's references to things outside it, as far as its source is trusted. Each error ends with a remedy.
type Resolver interface {
	// Peer describes a connection. The empty name means the manifest's own connection.
	Peer(connection string) (Peer, error)
	// Destination returns the cluster that the PulsarGeoReplication with this metadata.name registers.
	Destination(geoReplication string) (clusterName string, err error)
	// Open returns a way to read a path relative to the manifest, a file:// URL or an http(s) URL.
	// It checks that the source may do so, and reads nothing yet.
	Open(location string) (read func() ([]byte, error), err error)
	// Declared returns what the source declares for a resource of an earlier kind, or nil.
	Declared(id resource.ID) resource.Values
}

// Peer is a connection as another cluster's brokers would use it. Any field may be empty.
type Peer struct {
	ClusterName               string
	ServiceURL, ServiceURLTLS string
	BrokerURL, BrokerURLTLS   string
	// TrustCertsPath is a path on the brokers.
	TrustCertsPath string
	// CredentialsFromConfig means that the credentials come from the trusted configuration, and may be sent only to these URLs.
	CredentialsFromConfig bool
	// Authentication returns the credentials in the form that a Java client takes, or empty strings if there are none.
	Authentication func() (plugin, parameters string, err error)
}

// resolved reports err, if any, as a problem of the field. It returns whether err is nil.
func (in *Input) resolved(field string, err error) bool {
	switch {
	case errors.Is(err, ErrOffline):
		in.warn(field, err.Error(), "")
	case err != nil:
		in.fail(field, err.Error(), "")
	}
	return err == nil
}
