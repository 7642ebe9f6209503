// Package bus is the binary protocol: the client, and bounded ways to read and write a topic.
package bus

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
	"github.com/cenkalti/backoff/v5"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/pulsync/pulsync/pkg/internal/base/secret"
	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/config/credentials"
	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
)

const (
	connectTimeout   = 3 * time.Second
	operationTimeout = 8 * time.Second
	// quietTimeout bounds the wait for a message or an acknowledgement that is known to be due.
	quietTimeout = 30 * time.Second
	// longestIdle is less than the broker waits for a silent client, such as one whose host is frozen.
	longestIdle = 25 * time.Second
	movingPause = 200 * time.Millisecond
)

// Bus is one cluster's binary protocol. It connects on first use.
type Bus struct {
	connection config.Connection
	creds      *credentials.Credentials
	admin      adminapi.Client
	// replication has what was last read of each topic.
	replication sync.Map

	mu     sync.Mutex
	client pulsar.Client
	// token is the one that the client's connections were opened with.
	token    string
	stale    bool
	users    int
	lastUsed time.Time
}

// New returns a bus. Without a broker URL it looks the address up through admin.
func New(connection config.Connection, creds *credentials.Credentials, admin adminapi.Client) *Bus {
	return &Bus{connection: connection, creds: creds, admin: admin}
}

// Use brackets a piece of work. If nothing else is under way, it first drops
// connections that failed, may have died, or were opened with another token.
func (b *Bus) Use() (done func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.users == 0 && b.client != nil && (b.stale || time.Since(b.lastUsed) > longestIdle || b.token != b.currentToken()) {
		go b.client.Close()
		b.client = nil
	}
	b.users++
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		// Only the wall clock is sure to run while the host is frozen.
		b.users, b.lastUsed = b.users-1, time.Now().Round(0)
	}
}

func (b *Bus) currentToken() string {
	if b.creds.Token == nil {
		return ""
	}
	token, _ := b.creds.Token()
	return token
}

// Close ends the bus's connections.
func (b *Bus) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.client != nil {
		b.client.Close()
		b.client = nil
	}
}

// Connect fails if the cluster's binary port cannot be reached. Any topic serves to look its address up.
func (b *Bus) Connect(ctx context.Context, topic string) error {
	if _, err := b.dial(ctx, topic); err != nil {
		return unreachable(err)
	}
	return nil
}

func (b *Bus) dial(ctx context.Context, topic string) (pulsar.Client, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.client != nil {
		return b.client, nil
	}
	address, err := b.address(ctx, topic)
	if err != nil {
		return nil, err
	}
	if err := knock(ctx, address); err != nil {
		return nil, err
	}
	options := pulsar.ClientOptions{
		URL: address, ConnectionTimeout: connectTimeout, OperationTimeout: operationTimeout,
		TLSConfig: b.creds.TLS, Logger: log.DefaultNopLogger(), MetricsRegisterer: prometheus.NewRegistry(),
	}
	if b.creds.Token != nil {
		options.Authentication = pulsar.NewAuthenticationTokenFromSupplier(b.creds.Token)
	} else if b.creds.Certificate != nil {
		options.Authentication = pulsar.NewAuthenticationFromTLSCertSupplier(b.creds.Certificate)
	}
	b.token, b.stale = b.currentToken(), false
	b.client, err = pulsar.NewClient(options)
	return b.client, err
}

// knock fails at once for a port that is closed, where the client would retry until its time-out.
func knock(ctx context.Context, address string) error {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Port() == "" || strings.Contains(parsed.Host, ",") {
		return nil //nolint:nilerr // a list of brokers, or a default port, is the client's to try
	}
	connection, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, "tcp", parsed.Host)
	if err != nil {
		return err
	}
	return connection.Close()
}

// address does the look-up itself. Given an HTTP URL, the client would put this
// connection's TLS settings on http.DefaultTransport, for the whole process.
func (b *Bus) address(ctx context.Context, topic string) (string, error) {
	if b.connection.BrokerURL != "" {
		return b.connection.BrokerURL, nil
	}
	owner, err := adminapi.Get[struct {
		Plain  string `json:"brokerUrl"`
		Secure string `json:"brokerUrlTls"`
	}](ctx, b.admin, "/lookup/v2/topic/"+strings.Replace(topic, "://", "/", 1), nil)
	address := owner.Plain
	if b.connection.UsesTLS() {
		address = owner.Secure
	}
	if err == nil && (address == "" || b.connection.UsesTLS() && !secret.UsesTLS(address)) {
		err = errors.New("the broker advertises no binary port that matches the admin URL's scheme")
	}
	if err != nil {
		return "", err
	}
	return address, b.creds.Allow(address)
}

// open makes a producer or a reader.
func open[T interface{ Close() }](ctx context.Context, b *Bus, topic string, create func(pulsar.Client) (T, error)) (T, error) {
	client, err := b.dial(ctx, topic)
	if err != nil {
		return *new(T), unreachable(err)
	}
	opened, err := backoff.Retry(ctx, func() (T, error) {
		opened, err := await(ctx, func() (T, error) { return create(client) }, T.Close)
		if err != nil && !isMoving(err) {
			err = backoff.Permanent(err)
		}
		return opened, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(movingPause)), backoff.WithMaxElapsedTime(operationTimeout))
	if err == nil || IsBusy(err) || ctx.Err() != nil {
		return opened, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stale = true
	return opened, unreachable(err)
}

func unreachable(err error) error {
	switch text := err.Error(); {
	case strings.Contains(text, "AuthorizationError") || strings.Contains(text, "AuthenticationError"):
		return fmt.Errorf("%w; check the credentials, and that their role may use the topics of the system namespace", err)
	case strings.Contains(text, "ProducerBlockedQuotaExceeded"):
		return fmt.Errorf("%w; a sweep or `pulsync apply` puts back the quota that pulsync sets on its own topics", err)
	case isMoving(err):
		return err
	}
	return fmt.Errorf("%w; check that the broker's binary port can be reached, or set PULSYNC_BROKER_URL", err)
}

// isMoving reports whether the topic is being unloaded or loaded. The client does not wait for that when it first connects.
func isMoving(err error) bool { return strings.Contains(err.Error(), "ServiceNotReady") }

// IsBusy reports whether another producer holds the topic exclusively.
func IsBusy(err error) bool {
	return strings.Contains(err.Error(), "ProducerFenced") || strings.Contains(err.Error(), "ProducerBusy")
}

// await runs one of the client's constructors, which take no context, until ctx ends.
func await[T any](ctx context.Context, open func() (T, error), discard func(T)) (T, error) {
	type opened struct {
		value T
		err   error
	}
	done := make(chan opened)
	go func() {
		value, err := open()
		select {
		case done <- opened{value, err}:
		case <-ctx.Done():
			if err == nil {
				discard(value)
			}
		}
	}()
	select {
	case result := <-done:
		return result.value, result.err
	case <-ctx.Done():
		return *new(T), ctx.Err()
	}
}
