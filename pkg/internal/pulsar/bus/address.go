package bus

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
	"github.com/google/uuid"

	"github.com/pulsync/pulsync/pkg/internal/base/parallel"
	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/base/secret"
	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/failover"
)

// ownership is the binary address of the broker that owned a topic when it was looked up.
type ownership struct {
	topic, owner string
	// movedAt is when a look-up last gave another broker than the one before.
	movedAt time.Time
}

// unqueued sends admin requests ahead of all others. The writes that fill the queue may be waiting for the lock, which waits for these.
type unqueued struct{ adminapi.Client }

func (u unqueued) Do(ctx context.Context, request adminapi.Request) ([]byte, error) {
	request.SkipsQueue = true
	return u.Client.Do(ctx, request)
}

func pathOf(topic string) string { return strings.Replace(topic, "://", "/", 1) }

// address returns the configured broker URL, or looks up the topic's owner. The lookup is not left to the Pulsar client: given an HTTP URL,
// it would put this connection's TLS settings on http.DefaultTransport, for the whole process.
func (b *Bus) address(ctx context.Context, topic string) (string, error) {
	if b.connection.BrokerURL != "" && b.connection.ListenerName == "" {
		return b.connection.BrokerURL, nil
	}
	query := url.Values{}
	if b.connection.ListenerName != "" {
		query.Set("listenerName", b.connection.ListenerName)
	}
	owner, err := adminapi.Get[struct {
		Plain  string `json:"brokerUrl"`
		Secure string `json:"brokerUrlTls"`
	}](ctx, unqueued{b.admin}, "/lookup/v2/topic/"+pathOf(topic), query)
	// With a broker URL, the look-up only checks the listener's name. The Pulsar client reports an unknown one as ServiceNotReady.
	if b.connection.BrokerURL != "" && (err == nil || !unknownListener.MatchString(err.Error())) {
		return b.connection.BrokerURL, nil
	}
	if err != nil {
		return "", err
	}
	address, err := b.choose(owner.Plain, owner.Secure)
	if errors.Is(err, errNoPort) && b.connection.ListenerName != "" {
		err = fmt.Errorf("%w in its listener %q", err, b.connection.ListenerName)
	}
	return address, err
}

var errNoPort = errors.New("the broker advertises no binary port that matches the admin URL's scheme")

// choose returns the one of two addresses that is as secure as the admin URL.
func (b *Bus) choose(plain, secure string) (string, error) {
	address := plain
	if b.connection.UsesTLS() {
		address = secure
	}
	if address == "" || b.connection.UsesTLS() && !secret.UsesTLS(address) {
		return "", errNoPort
	}
	return address, b.creds.Allow(address)
}

// probePort fails at once if each of the address's hosts has the port closed, or a certificate that is not trusted.
// The Pulsar client would retry until its timeout instead.
func (b *Bus) probePort(ctx context.Context, address string) error {
	service, err := config.ParseServiceURL(address)
	if err != nil {
		return fmt.Errorf("the broker's address %w", err)
	}
	dialer := &net.Dialer{Timeout: connectTimeout}
	dial := dialer.DialContext
	if secret.UsesTLS(address) {
		dial = (&tls.Dialer{NetDialer: dialer, Config: b.creds.TLS}).DialContext
	}
	for _, host := range service.Hosts {
		var connection net.Conn
		if connection, err = dial(ctx, "tcp", host); err == nil {
			_ = connection.Close()
			return nil
		}
	}
	if errors.Is(err, io.EOF) || errors.As(err, new(tls.RecordHeaderError)) {
		err = fmt.Errorf("the TLS handshake with %s ended at once, as it does on a port without TLS (%w)", address, err)
	}
	if len(service.Hosts) > 1 {
		err = fmt.Errorf("none of the hosts of %s can be reached; the last gave: %w", address, err)
	}
	return &dialError{error: err, address: strings.Join(service.Hosts, ",")}
}

// findProxy returns a binary address through which the cluster can be reached, after the topic's owner could not be connected to.
// Otherwise it returns that failure.
func (b *Bus) findProxy(ctx context.Context, topic string, failure *dialError) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	// Only the owner can answer this. A proxy passes it on, and replies with an error if the owner is down.
	if _, err := b.subscriptions(ctx, topic); err != nil {
		if reply, ok := errors.AsType[*adminapi.Error](err); ok && reply.Outage != nil && reply.Outage.Kind == adminapi.Unavailable {
			failure.adminAPI = adminFails
		}
		return "", failure
	}
	candidates, err := b.proxyCandidates(ctx)
	failure.mayFindProxy = retry.IsTransient(err)
	for _, address := range candidates {
		if b.probePort(ctx, address) != nil {
			continue
		}
		leads, err := b.leadsToCluster(ctx, address, topic)
		if leads {
			return address, nil
		}
		failure.mayFindProxy = failure.mayFindProxy || err != nil
	}
	// The answer may also have come from a broker that has just taken the topic over.
	failure.adminAPI = adminFails
	if owner, err := b.address(ctx, topic); err == nil && owner == b.lookedUp.owner {
		failure.adminAPI = adminAnswers
	}
	return "", failure
}

// hasLostOwner reports whether an attempt that began at since used a looked-up address, and the broker there has gone silent or lost the topic.
// A paused broker takes connections and never answers, which only its admin API can tell from a port that is not Pulsar's.
func (b *Bus) hasLostOwner(ctx context.Context, since time.Time) bool {
	b.mu.Lock()
	lookedUp := b.lookedUp
	b.mu.Unlock()
	if b.connection.BrokerURL != "" || lookedUp.owner == "" {
		return false
	}
	ctx, cancel := context.WithTimeout(failover.Without(ctx), connectTimeout)
	defer cancel()
	_, silence := b.subscriptions(ctx, lookedUp.topic)
	owner, err := b.address(ctx, lookedUp.topic)
	return lookedUp.movedAt.After(since) || ctx.Err() != nil || retry.IsTransient(silence) || retry.IsTransient(err) || err == nil && owner != lookedUp.owner
}

func (b *Bus) subscriptions(ctx context.Context, topic string) ([]string, error) {
	return adminapi.Get[[]string](ctx, unqueued{b.admin}, "/admin/v2/"+pathOf(topic)+"/subscriptions", nil)
}

type clusterRecord struct {
	Plain  string `json:"brokerServiceUrl"`
	Secure string `json:"brokerServiceUrlTls"`
}

// proxyCandidates lists the addresses that may be trusted with the credentials, and that may be the proxy's: that in the cluster's own
// record, and the standard port of the admin URL's host. An admin URL with an unusual port shows that ports are mapped, and gives no guess.
// The error is that of reading the record, and the other candidates are returned with it.
func (b *Bus) proxyCandidates(ctx context.Context) (candidates []string, err error) {
	add := func(plain, secure string) {
		if address, err := b.choose(plain, secure); err == nil && !slices.Contains(candidates, address) {
			candidates = append(candidates, address)
		}
	}
	// Only a superuser may read these.
	settings, err := adminapi.Get[struct{ ClusterName string }](ctx, unqueued{b.admin}, "/admin/v2/brokers/configuration/runtime", nil)
	if settings.ClusterName != "" {
		var record clusterRecord
		record, err = adminapi.Get[clusterRecord](ctx, unqueued{b.admin}, "/admin/v2/clusters/"+adminapi.Escape(settings.ClusterName), nil)
		add(record.Plain, record.Secure)
	}
	admin, _ := config.ParseServiceURL(b.connection.AdminURL)
	for _, entry := range admin.Hosts {
		if host, port, _ := net.SplitHostPort(entry); slices.Contains([]string{"80", "443", "8080", "8443"}, port) {
			add("pulsar://"+net.JoinHostPort(host, "6650"), "pulsar+ssl://"+net.JoinHostPort(host, "6651"))
		}
	}
	return candidates, err
}

// leadsToCluster reports whether a reader that is opened through an address shows in the admin API. Another cluster may listen there,
// such as a standalone broker beside a port-forward, and the ledger must never be written to that.
func (b *Bus) leadsToCluster(ctx context.Context, address, topic string) (bool, error) {
	options := b.options(address)
	options.Logger = log.DefaultNopLogger()
	client, err := pulsar.NewClient(options)
	if err != nil {
		return false, err
	}
	defer func() { go client.Close() }()
	name := "pulsync-" + uuid.NewString()
	if _, err := parallel.Await(ctx, func() (pulsar.Reader, error) {
		return client.CreateReader(pulsar.ReaderOptions{Topic: topic, SubscriptionName: name, StartMessageID: pulsar.LatestMessageID()})
	}, pulsar.Reader.Close); err != nil {
		return false, err
	}
	names, err := b.subscriptions(ctx, topic)
	return slices.Contains(names, name), err
}
