// Package config reads the trusted settings: connections, sources and the host.
package config

import (
	"time"

	"github.com/pulsync/pulsync/pkg/internal/secret"
)

// DefaultSystemNamespace holds the ledger and the outcomes unless a connection names another.
const DefaultSystemNamespace = "pulsync/system"

// Config is everything that a process is told from outside.
type Config struct {
	Connections []Connection `json:"connections"`
	Sources     []Source     `json:"sources"`

	// DefaultConnection and DefaultSource serve the commands that name none.
	DefaultConnection string `json:"-"`
	DefaultSource     string `json:"-"`
	// Listen is the address of the HTTP host.
	Listen string `json:"-"`
	// LockWait bounds how long an apply waits for another writer.
	LockWait time.Duration `json:"-"`
}

// Connection is one Pulsar cluster.
type Connection struct {
	Name            string `json:"name" required:"true"`
	AdminURL        string `json:"adminURL" required:"true"`
	BrokerURL       string `json:"brokerURL"`
	SystemNamespace string `json:"systemNamespace"`

	Token     secret.Text `json:"token"`
	TokenFile string      `json:"tokenFile"`
}

// Source is a named place that declares resources.
type Source struct {
	Name string `json:"name" required:"true"`
	// Connection serves the manifests that have no connectionRef.
	Connection string `json:"connection"`
	Git        *Git   `json:"git"`
}

// Git is a branch and path, and the forge that announces pushes to it.
type Git struct {
	URL    string `json:"url" required:"true"`
	Branch string `json:"branch"`
	// Path is a folder in the repository. Empty is the root.
	Path string `json:"path"`

	Username       string      `json:"username"`
	Token          secret.Text `json:"token"`
	TokenFile      string      `json:"tokenFile"`
	CAFile         string      `json:"caFile"`
	SSHKeyFile     string      `json:"sshKeyFile"`
	KnownHostsFile string      `json:"knownHostsFile"`

	Forge             string      `json:"forge"`
	WebhookSecret     secret.Text `json:"webhookSecret"`
	WebhookSecretFile string      `json:"webhookSecretFile"`
}

// Connection finds a connection by name.
func (c *Config) Connection(name string) (Connection, bool) {
	for _, connection := range c.Connections {
		if connection.Name == name {
			return connection, true
		}
	}
	return Connection{}, false
}

// Source finds a source by name.
func (c *Config) Source(name string) (Source, bool) {
	for _, source := range c.Sources {
		if source.Name == name {
			return source, true
		}
	}
	return Source{}, false
}
