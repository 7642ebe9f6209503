package policy

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"

	"github.com/pulsync/pulsync/pkg/internal/base/secret"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/manifest"
)

const (
	destinationField    = "destinationConnectionRef"
	authPluginField     = "authentication.authPlugin"
	authParametersField = "authentication.authParameters"
)

func geoSpec(in *Input) manifest.GeoReplicationSpec {
	return in.Spec.Interface().(manifest.GeoReplicationSpec)
}

// identifyCluster also reports problems with the destination, so that each policy need not repeat them.
func identifyCluster(in *Input) []resource.ID {
	spec := geoSpec(in)
	var peer Peer
	if ref := spec.DestinationConnectionRef; ref != nil && ref.Name != "" {
		var err error
		if peer, err = in.Peer(ref.Name); in.resolved(destinationField+".name", err) {
			checkDestination(in, spec, peer)
		}
	} else if ref == nil {
		checkWithoutDestination(in, spec)
	}
	switch {
	case spec.ClusterName != nil:
		return singleID(resource.Cluster, simpleNameField(in, "clusterName"))
	case isSimpleName(peer.ClusterName):
		return singleID(resource.Cluster, peer.ClusterName)
	}
	return nil
}

func checkWithoutDestination(in *Input, spec manifest.GeoReplicationSpec) {
	if spec.ClusterName == nil {
		in.fail("clusterName", "the destination is not named", "give destinationConnectionRef, or clusterName and "+clusterParams)
	}
	if params := spec.ClusterParamsOverride; params != nil && params.BrokerServiceSecureURL != nil && params.BrokerServiceURL == nil && params.BrokerClientTLSEnabled == nil {
		in.warn(clusterParams+".brokerServiceSecureURL", "brokers use it only if "+clusterTLSName+" is true", "add that beside it")
	}
}

func checkDestination(in *Input, spec manifest.GeoReplicationSpec, peer Peer) {
	connection := spec.DestinationConnectionRef.Name
	switch {
	case spec.ClusterName == nil && !isSimpleName(peer.ClusterName):
		in.fail(destinationField+".name", fmt.Sprintf("connection %q has no valid clusterName", connection), "give it one, or give clusterName here")
	case spec.ClusterName != nil && peer.ClusterName != "" && *spec.ClusterName != peer.ClusterName:
		in.fail("clusterName", fmt.Sprintf("connection %q calls its cluster %q", connection, peer.ClusterName), "remove the line")
	}
	params := inheritParams(valueOr(spec.ClusterParamsOverride, manifest.ClusterParams{}), peer, in.Dialect)
	service, broker := params.ServiceURL, params.BrokerServiceURL
	if valueOr(params.BrokerClientTLSEnabled, false) {
		service, broker = params.ServiceSecureURL, params.BrokerServiceSecureURL
	}
	if service == nil || broker == nil {
		in.fail(destinationField+".name", fmt.Sprintf("connection %q lacks an admin URL or a broker URL", connection),
			"give it both, either plain or secure, or give them in "+clusterParams)
	}
}

// inheritParams fills omitted URLs from a connection: the secure ones if both are known, and otherwise the plain ones.
func inheritParams(params manifest.ClusterParams, peer Peer, dialect Dialect) manifest.ClusterParams {
	if secret.UsesTLS(peer.ServiceURL) {
		// A connection may have an https URL as its ServiceURL, but a cluster's record may not.
		peer.ServiceURL, peer.ServiceURLTLS = "", cmp.Or(peer.ServiceURLTLS, peer.ServiceURL)
	}
	service := cmp.Or(params.ServiceSecureURL, nilIfZero(peer.ServiceURLTLS))
	broker := cmp.Or(params.BrokerServiceSecureURL, nilIfZero(peer.BrokerURLTLS))
	// The operator drops plain overrides if it uses TLS, and secure ones if not. Migrating from it must change nothing.
	dropsOthers := dialect.isOperator()
	if valueOr(params.BrokerClientTLSEnabled, service != nil && broker != nil) {
		params.BrokerClientTLSEnabled, params.ServiceSecureURL, params.BrokerServiceSecureURL = new(true), service, broker
		params.BrokerClientTrustCertsFilePath = cmp.Or(params.BrokerClientTrustCertsFilePath, nilIfZero(peer.TrustCertsPath))
		if dropsOthers {
			params.ServiceURL, params.BrokerServiceURL = nil, nil
		}
		return params
	}
	params.ServiceURL = cmp.Or(params.ServiceURL, nilIfZero(peer.ServiceURL))
	params.BrokerServiceURL = cmp.Or(params.BrokerServiceURL, nilIfZero(peer.BrokerURL))
	if dropsOthers {
		params.ServiceSecureURL, params.BrokerServiceSecureURL, params.BrokerClientTrustCertsFilePath = nil, nil, nil
	}
	return params
}

// checkCopiedCredentials refuses to copy a connection's credentials into a record
// that would make brokers send them elsewhere, or with less protection, than the connection does.
func checkCopiedCredentials(given, filled manifest.ClusterParams, peer Peer) error {
	const orOwn = ", or give " + clusterParams + ".authentication"
	usesTLS := peer.ServiceURLTLS != "" || secret.UsesTLS(peer.ServiceURL)
	switch {
	case peer.CredentialsFromConfig && cmp.Or(given.ServiceURL, given.ServiceSecureURL, given.BrokerServiceURL, given.BrokerServiceSecureURL, given.ProxyServiceURL) != nil:
		return errors.New("configured credentials go only to the connection's own URLs; remove the overriding URLs" + orOwn)
	case peer.CredentialsFromConfig && valueOr(given.TLSAllowInsecureConnection, false):
		return errors.New("configured credentials go only to a server whose certificate is checked; remove tlsAllowInsecureConnection" + orOwn)
	case usesTLS && filled.BrokerClientTLSEnabled == nil:
		return errors.New("the connection's admin URL has TLS, but brokers would send its credentials without; give it a brokerServiceSecureURL" + orOwn)
	}
	return nil
}

// withDestination returns a copy of the input in which the destination's connection has filled the omitted fields of clusterParamsOverride.
func withDestination(in *Input, field string) *Input {
	spec := geoSpec(in)
	if spec.DestinationConnectionRef == nil || spec.DestinationConnectionRef.Name == "" {
		return in
	}
	peer, err := in.Peer(spec.DestinationConnectionRef.Name)
	if err != nil {
		return in
	}
	params := inheritParams(valueOr(spec.ClusterParamsOverride, manifest.ClusterParams{}), peer, in.Dialect)
	if params.Authentication == nil && peer.Authentication != nil && (field == authPluginField || field == authParametersField) {
		plugin, parameters, err := peer.Authentication()
		if err == nil && plugin != "" {
			err = checkCopiedCredentials(valueOr(spec.ClusterParamsOverride, manifest.ClusterParams{}), params, peer)
		}
		if err == nil {
			params.Authentication = &manifest.ClusterAuthentication{AuthPlugin: nilIfZero(plugin), AuthParameters: nilIfZero(parameters)}
		} else if field == authParametersField {
			in.resolved(destinationField+".name", err)
		}
	}
	spec.ClusterParamsOverride = &params
	filled := *in
	filled.Spec = reflect.ValueOf(&spec).Elem()
	path := clusterParams + "." + field
	if given := fieldOf(in.Spec, path, false); given.IsValid() && !given.IsZero() && fieldOf(filled.Spec, path, false).IsZero() {
		in.warn(path, "has no effect: the record gets both secure URLs if they are known, and otherwise both plain ones", "remove it")
	}
	return &filled
}
