// Package bus speaks Pulsar's binary protocol. It manages the client's connections, and reads and writes topics with timeouts.
package bus

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/config/credentials"
	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/failover"
)

const (
	connectTimeout   = 3 * time.Second
	operationTimeout = 8 * time.Second
	// replyTimeout bounds the wait for an acknowledgement, or for a message that is known to exist.
	replyTimeout = 30 * time.Second
	// maxIdle is shorter than the time after which the broker drops a silent client, such as one on a frozen Lambda host.
	maxIdle = 25 * time.Second
	// keepAliveInterval makes the client leave a paused broker, after two or three intervals, by the time that the cluster does.
	keepAliveInterval = 10 * time.Second
)

// Bus is the binary connection to one cluster. It connects on first use.
type Bus struct {
	connection config.Connection
	creds      *credentials.Credentials
	admin      adminapi.Client
	// replication caches, for each topic, whether it is replicated.
	replication sync.Map
	dials       dials
	// hasAnswered means that the client's address is known to lead to a broker.
	hasAnswered atomic.Bool

	mu     sync.Mutex
	client pulsar.Client
	// connectedTo is the client's address.
	connectedTo string
	// lookedUp is where the client's address came from, unless it is configured.
	lookedUp ownership
	// hasOtherHosts means that the client's address is a list. host, modulo its length, is the index of the host in use.
	hasOtherHosts bool
	host          int
	// replaced are earlier clients, which stay open until no run can be using them.
	replaced []pulsar.Client
	// secret is the token or password with which the client's connections were opened.
	secret     string
	stale      bool
	activeUses int
	lastUsed   time.Time
}

// New returns a bus. Without a broker URL it looks the address up through admin.
func New(connection config.Connection, creds *credentials.Credentials, admin adminapi.Client) *Bus {
	return &Bus{connection: connection, creds: creds, admin: admin}
}

// MarkInUse marks the bus as in use until done is called. If the bus was idle, it first drops the client if its connections have failed,
// have been idle for too long, or were opened with another token or password.
func (b *Bus) MarkInUse() (done func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.activeUses == 0 && b.client != nil && (b.stale || time.Since(b.lastUsed) > maxIdle || b.secret != b.currentSecret()) {
		go b.client.Close()
		b.client = nil
	}
	b.activeUses++
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		// Round(0) strips the monotonic reading, because only the wall clock is sure to advance while the host is frozen.
		b.activeUses, b.lastUsed = b.activeUses-1, time.Now().Round(0)
		if b.activeUses == 0 {
			b.closeReplaced()
		}
	}
}

func (b *Bus) currentSecret() string {
	if b.creds.Secret == nil {
		return ""
	}
	text, _ := b.creds.Secret()
	return text
}

// Close ends the bus's connections.
func (b *Bus) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closeReplaced()
	if b.client != nil {
		b.client.Close()
		b.client = nil
	}
}

func (b *Bus) closeReplaced() {
	for _, client := range b.replaced {
		go client.Close()
	}
	b.replaced = nil
}

// Connect returns the client, and creates it if there is none. It fails if the cluster's binary port cannot be reached, and does not wait
// for an outage. The topic must exist; it is used to look up a broker's address.
func (b *Bus) Connect(ctx context.Context, topic string) (pulsar.Client, error) {
	client, err := b.connect(ctx, topic)
	if err != nil {
		return nil, b.explain(err, time.Now())
	}
	return client, nil
}

func (b *Bus) connect(ctx context.Context, topic string) (pulsar.Client, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.client != nil {
		return b.client, nil
	}
	ctx = failover.Without(ctx)
	address, err := b.address(ctx, topic)
	if err != nil {
		return nil, err
	}
	if b.lookedUp.owner != "" && b.lookedUp.owner != address {
		b.lookedUp.movedAt = time.Now()
	}
	b.lookedUp.topic, b.lookedUp.owner = topic, address
	err = b.probePort(ctx, address)
	if failure, ok := errors.AsType[*dialError](err); ok && b.connection.BrokerURL == "" && b.creds.ExplainTLS(err, "brokerURL") == "" {
		address, err = b.findProxy(ctx, topic, failure)
	}
	if err != nil {
		return nil, err
	}
	b.secret, b.stale, b.connectedTo = b.currentSecret(), false, address
	b.client, err = b.newClient(ctx, address, topic)
	return b.client, err
}

// noteFailure makes the next user of an idle bus start with new connections. It also replaces the client at once if its address was
// looked up and the topic has since moved, because the client asks only that address where topics are, and it may be a dead broker's.
func (b *Bus) noteFailure(ctx context.Context) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stale = true
	b.leaveSilentHost(ctx)
	if b.client == nil || b.connection.BrokerURL != "" {
		return
	}
	ctx, cancel := context.WithTimeout(failover.Without(ctx), connectTimeout)
	defer cancel()
	if owner, err := b.address(ctx, b.lookedUp.topic); err == nil && owner != b.lookedUp.owner || adminapi.IsAbsent(err) {
		b.replaced, b.client = append(b.replaced, b.client), nil
	}
}

// isCurrent reports whether a client has not been replaced.
func (b *Bus) isCurrent(client pulsar.Client) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.client == client
}
