// Package reconcile plans or applies one source on all of its clusters. That is a job, and its part on one cluster is a run.
// This package chooses the clusters and compiles the source's selectors and rules. Package engine does each run.
package reconcile

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/pulsync/pulsync/pkg/internal/base/parallel"
	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/metrics"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/broker"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/ledger"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/engine"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/promote"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/store"
	"github.com/pulsync/pulsync/pkg/internal/source"
	"github.com/pulsync/pulsync/pkg/internal/source/load"
)

// ErrNoConnection means that no cluster is configured.
var ErrNoConnection = errors.New("no cluster is configured; set PULSYNC_ADMIN_URL or PULSYNC_CLIENT_CONF_FILE, or name a file of connections in PULSYNC_CONFIG")

const maxCachedCommits = 16

// IsBusy reports whether a run stopped because another holds the cluster's lock.
func IsBusy(err error) bool { return errors.As(err, new(*ledger.BusyError)) }

// App holds a process's configuration and its clients.
type App struct {
	Config  *config.Config
	Log     *slog.Logger
	Metrics *metrics.Metrics
	// FetchGit is remotes.Opener.FetchHead. A program that runs Git sources or folders must set it, so that a job can read the other sources of its repository.
	// The function for custom resources leaves it out, and so links no Git library.
	FetchGit func(context.Context, config.Git) (*source.Snapshot, error)

	waiters engine.Waiters

	mu      sync.Mutex
	clients map[string]*broker.Client
	// parsed has a cache for each source, by name.
	parsed map[string]*load.Cache
	// declarations has what promotions have read of earlier commits.
	declarations *lru.Cache[string, promote.Declarations]
}

// New returns an app. It connects to nothing yet.
func New(c *config.Config, log *slog.Logger) *App {
	for _, text := range c.Warnings {
		log.Warn(text)
	}
	var names []string
	for _, source := range c.Triggered() {
		names = append(names, source.Name)
	}
	declarations, _ := lru.New[string, promote.Declarations](maxCachedCommits) // fails only for a size below 1
	return &App{declarations: declarations, Config: c, Log: log, Metrics: metrics.New(names), clients: map[string]*broker.Client{}, parsed: map[string]*load.Cache{}}
}

// Client returns the client of a configured connection.
func (a *App) Client(name string) (*broker.Client, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if client := a.clients[name]; client != nil {
		return client, nil
	}
	connection, known := a.Config.Connection(name)
	switch {
	case len(a.Config.Connections) == 0:
		return nil, ErrNoConnection
	case !known:
		return nil, errors.New("no connection is chosen; set PULSYNC_CONNECTION to the name of a configured one")
	}
	client, err := a.newClient(connection)
	if err == nil {
		a.clients[name] = client
	}
	return client, err
}

// ReadLedgers reads the ledgers of these sources' connections, so that their first runs need read only what is new. It ignores errors, which those runs report.
func (a *App) ReadLedgers(ctx context.Context, sources []config.Source) {
	parallel.Each(len(a.Config.Connections), a.Config.Connections, func(_ int, connection config.Connection) {
		if !slices.ContainsFunc(sources, func(s config.Source) bool { return s.Connection == connection.Name }) {
			return
		}
		if client, err := a.Client(connection.Name); err == nil {
			_, _ = store.Read(ctx, client)
		}
	})
}

// HasRun reports whether the ledger of a source's own connection has a record of it.
func (a *App) HasRun(ctx context.Context, settings config.Source) (bool, error) {
	if settings.Connection == "" {
		return false, nil
	}
	client, err := a.Client(settings.Connection)
	if err != nil {
		return false, err
	}
	contents, err := store.Read(ctx, client)
	return err == nil && contents.Sources[settings.Name].Name != "", err
}

// RecordDeselected records that no host sweeps those of a selector's sources that are not among the selected ones, so that they do not look stale.
// It only logs a failure, because the next sweep tries again.
func (a *App) RecordDeselected(ctx context.Context, selector string, selected []string) {
	settings, _ := a.Config.Source(selector)
	client, err := a.Client(settings.Connection)
	if err != nil {
		return
	}
	// The sweeps of the selected sources report a cluster that cannot be used.
	contents, err := store.Read(ctx, client)
	if err != nil {
		return
	}
	for _, name := range contents.Claimants() {
		if s, _ := a.Config.Source(name); s.SelectedBy == selector && !slices.Contains(selected, name) {
			if err := store.RecordCheck(ctx, client, state.Check{Source: name, Time: cmp.Or(contents.Sources[name].LastRun, &state.Run{}).Time}); err != nil {
				a.Log.Warn("`pulsync status` may call a source stale whose namespace is no longer selected", "source", name, "error", err)
			}
		}
	}
}

// newClient returns a client whose requests are counted in the metrics.
func (a *App) newClient(connection config.Connection) (*broker.Client, error) {
	client, err := broker.New(connection, a.Log)
	if err != nil {
		return nil, err
	}
	client.FailoverWait = a.Config.FailoverWait
	client.Staleness = adminapi.Staleness(a.Config.MaxStaleness)
	client.Subscriptions = a.subscriptionsOn(connection)
	label := connection.Name
	if connection.FromManifest {
		// Manifests could otherwise add any number of label values.
		label = "(manifest)"
	}
	client.Admin.Observe = func(method string, status int, took time.Duration) { a.Metrics.Request(label, method, status, took) }
	client.Admin.ObserveLimit(func(limit int) { a.Metrics.Limit(label, limit) })
	return client, nil
}

func (a *App) cache(source string) *load.Cache {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.parsed[source] == nil {
		a.parsed[source] = new(load.Cache)
	}
	return a.parsed[source]
}

// Close ends every connection. The app may be used again.
func (a *App) Close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, client := range a.clients {
		client.Close()
	}
	clear(a.clients)
}
