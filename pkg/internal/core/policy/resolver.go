package policy

import (
	"errors"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// ErrOffline means that something cannot be judged from the files alone. It is a warning, and the value is left out.
var ErrOffline = errors.New("not checked without a cluster")

// Resolver resolve what a manifest names outside itself, within what its source is trusted with.
// Their errors end in a remedy.
type Resolver interface {
	// Peer describes a connection. The empty name is the manifest's own.
	Peer(connection string) (Peer, error)
	// Destination is the cluster that a PulsarGeoReplication registers, by that manifest's metadata.name.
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
	// CredentialsFromConfig means that the credentials are configuration's, and may go only to these URLs.
	CredentialsFromConfig bool
	// Authentication resolves the credentials as a Java client takes them. It gives empty strings if there are none.
	Authentication func() (plugin, parameters string, err error)
}

// resolved reports a failure to resolve a field, and whether there was none.
func (in *Input) resolved(field string, err error) bool {
	switch {
	case errors.Is(err, ErrOffline):
		in.warn(field, err.Error(), "")
	case err != nil:
		in.fail(field, err.Error(), "")
	}
	return err == nil
}
