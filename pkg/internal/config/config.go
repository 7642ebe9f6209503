// Package config reads the trusted settings: connections, sources and the host.
package config

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/base/secret"
	"github.com/pulsync/pulsync/pkg/internal/core/window"
)

// DefaultSystemNamespace holds the ledger and the outcomes unless a connection names another.
const DefaultSystemNamespace = "pulsync/system"

// DefaultDeletionBudget is how many deletions may be pending without approval, unless configuration says otherwise.
const DefaultDeletionBudget = 10

const defaultBranch = "main"

// Config is everything that a process is told from outside.
type Config struct {
	Connections []Connection `json:"connections"`
	Sources     []Source     `json:"sources"`
	// Rules hold for every source, configured or not.
	Rules []Rule `json:"rules"`

	// Origin locates a field of the configuration file. It is nil without a file.
	Origin func(field string) diag.Place `json:"-"`

	// DefaultConnection and DefaultSource serve the commands that name none.
	DefaultConnection string `json:"-"`
	DefaultSource     string `json:"-"`
	// DeletionBudget serves the sources that state none.
	DeletionBudget int `json:"-"`
	// Drift serves the sources that state none.
	Drift string `json:"-"`
	// Ignored has a warning for each variable that is set, and reaches no connection or source.
	Ignored []string `json:"-"`
	// Selector narrows every run of the process.
	Selector string `json:"-"`
	// ValuesFiles serve a folder that is no configured source.
	ValuesFiles []string `json:"-"`
	// SystemNamespace serves the connections that name none.
	SystemNamespace string `json:"-"`
	// These serve the connections that state none.
	SingleReads       bool `json:"-"`
	Concurrency       int  `json:"-"`
	RequestsPerSecond int  `json:"-"`
	// Listen is the address of the HTTP host.
	Listen string `json:"-"`
	// SweepInterval is how often `pulsync serve` checks for drift. 0 is only at start.
	SweepInterval time.Duration `json:"-"`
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
	OAuth2    *OAuth2     `json:"oauth2"`
	CertFile  string      `json:"certFile"`
	KeyFile   string      `json:"keyFile"`
	CAFile    string      `json:"caFile"`
	// Insecure switches certificate checks off.
	Insecure bool `json:"insecure"`

	// Concurrency bounds the admin requests in flight. 0 is the default.
	Concurrency int `json:"concurrency" min:"1"`
	// RequestsPerSecond bounds their rate. 0 is no bound.
	RequestsPerSecond int `json:"requestsPerSecond" min:"1"`
	// SingleReads turns the bulk read of a namespace's topics off.
	SingleReads bool `json:"singleReads"`

	// ClusterName is the cluster's name in Pulsar. If it is configured, any other cluster is refused.
	ClusterName string `json:"clusterName"`
	// LendsCredentials lets a PulsarGeoReplication copy the credentials into another cluster's record of this one.
	LendsCredentials bool `json:"lendsCredentials"`
	// FromManifest means that a PulsarConnection defines it. Its ClusterName may be an alias for geo-replication.
	FromManifest bool `json:"-"`
	// Hosts bounds a connection that a manifest defines. It is nil for any other.
	Hosts *Hosts `json:"-"`
}

// UsesTLS reports whether the admin API is reached over TLS.
func (c Connection) UsesTLS() bool { return secret.UsesTLS(c.AdminURL) }

// SendsToken reports whether the connection signs in with a bearer token, which anyone who sees it can use.
func (c Connection) SendsToken() bool { return c.Token != "" || c.TokenFile != "" || c.OAuth2 != nil }

// OAuth2 is the client-credentials flow, with either a client secret or Pulsar's JSON key.
type OAuth2 struct {
	IssuerURL        string      `json:"issuerURL" required:"true"`
	Audience         string      `json:"audience"`
	Scope            string      `json:"scope"`
	ClientID         string      `json:"clientID"`
	ClientSecret     secret.Text `json:"clientSecret"`
	ClientSecretFile string      `json:"clientSecretFile"`
	Key              secret.Text `json:"key"`
	KeyFile          string      `json:"keyFile"`
}

// Source is a named place that declares resources.
type Source struct {
	Name string `json:"name" required:"true"`
	// Connection serves the manifests that have no connectionRef.
	Connection string      `json:"connection"`
	Git        *Git        `json:"git"`
	Kubernetes *Kubernetes `json:"kubernetes"`
	// Windows, if any, are the only times at which the source may write.
	Windows window.Windows `json:"windows"`
	// Drift is what a triggered run does about changes that were made on the broker.
	Drift string `json:"drift" enum:"repair,report"`

	// Values and ValuesFiles, which are relative to the source's folder, are what its templates see.
	Values      json.RawMessage `json:"values"`
	ValuesFiles []string        `json:"valuesFiles"`

	// Selectors narrow every run, and SelectorMatch says how they combine.
	Selectors     []string `json:"selectors"`
	SelectorMatch string   `json:"selectorMatch"`
	Scope         Scope    `json:"scope"`
	Rules         []Rule   `json:"rules"`

	// DeletionBudget is how many deletions may be pending without a person's approval.
	DeletionBudget *int `json:"deletionBudget" min:"0"`
	// DefinesConnections lets the source's PulsarConnection manifests be used.
	DefinesConnections bool  `json:"definesConnections"`
	Hosts              Hosts `json:"hosts"`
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
	// The previous secret is accepted too, while the forge is switched over.
	PreviousWebhookSecret     secret.Text `json:"previousWebhookSecret"`
	PreviousWebhookSecretFile string      `json:"previousWebhookSecretFile"`

	// ForgeToken turns commit statuses and plans on pull requests on.
	ForgeToken     secret.Text `json:"forgeToken"`
	ForgeTokenFile string      `json:"forgeTokenFile"`
	// ForgeURL is the API's root, and ForgeRepository the repository's path there. Both default to what URL implies.
	ForgeURL        string `json:"forgeURL"`
	ForgeRepository string `json:"forgeRepository"`

	// SigningKeysFile lists the OpenPGP and SSH keys, one of which must have signed the branch's head.
	SigningKeysFile string `json:"signingKeysFile"`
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

// SystemNamespaceOf is the connection's own, or else that of the process.
func (c *Config) SystemNamespaceOf(connection Connection) string {
	return cmp.Or(connection.SystemNamespace, c.SystemNamespace, DefaultSystemNamespace)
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
