// Package credentials proves who we are to a cluster, for both of its protocols.
package credentials

import (
	"crypto/tls"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/secret"
)

// Credentials belong to one connection.
type Credentials struct {
	// Token gives the current bearer token. It is nil if the connection has none.
	Token func() (string, error)
	TLS   *tls.Config
}

// For returns a connection's credentials.
func For(connection config.Connection) (*Credentials, error) {
	c := &Credentials{TLS: &tls.Config{MinVersion: tls.VersionTLS12}}
	if connection.Token != "" || connection.TokenFile != "" {
		c.Token = func() (string, error) { return secret.Resolve(connection.Token, connection.TokenFile) }
		if _, err := c.Token(); err != nil {
			return nil, err
		}
	}
	return c, nil
}
