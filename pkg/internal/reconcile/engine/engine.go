// Package engine runs a source against one cluster: it observes, plans, writes and announces.
package engine

import (
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/config/credentials"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/metrics"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/admin"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/bus"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/ledger"
)

// Engine serves one connection. It keeps the ledger warm between runs, and is safe for concurrent use.
type Engine struct {
	connection config.Connection
	admin      *admin.Client
	bus        *bus.Bus
	ledger     *ledger.Ledger
	log        *slog.Logger
	verified   atomic.Pointer[time.Time]
	// isRecent means that the broker is known to be 4.0.7 or later.
	isRecent atomic.Bool
}

// New returns an engine. It sends nothing yet.
func New(connection config.Connection, log *slog.Logger, measures *metrics.Metrics) (*Engine, error) {
	creds, err := credentials.For(connection)
	if err != nil {
		return nil, err
	}
	adminClient, err := admin.New(connection.AdminURL, creds, admin.Limits{Concurrency: connection.Concurrency, RequestsPerSecond: connection.RequestsPerSecond})
	if err != nil {
		return nil, err
	}
	label := connection.Name
	if connection.FromManifest {
		label = "(manifest)"
	}
	adminClient.Observe = func(method string, status int, took time.Duration) { measures.Request(label, method, status, took) }
	adminClient.ObserveLimit(func(limit int) { measures.Limit(label, limit) })
	binary := bus.New(connection, creds, adminClient)
	ledgerTopic, _ := policy.SystemTopics(connection.SystemNamespace)
	return &Engine{
		connection: connection, admin: adminClient, bus: binary,
		ledger: ledger.New(binary, ledgerTopic.Name), log: log.With("connection", connection.Name),
	}, nil
}

// Name is the connection's.
func (e *Engine) Name() string { return e.connection.Name }

// Close ends the engine's connections.
func (e *Engine) Close() {
	e.bus.Close()
	e.admin.Close()
}
