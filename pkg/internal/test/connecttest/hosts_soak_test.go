//go:build soak

package connecttest

import (
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
)

// These tests sit out the clients' own timeouts.

func TestABinaryHostThatDiesInARunIsLeft(t *testing.T) {
	r := newRig(t)
	first, second := must.Value(proxy.StartBinary(r.Broker.BrokerURL))(t), must.Value(proxy.StartBinary(r.Broker.BrokerURL))(t)
	t.Cleanup(second.Close)
	kill := sync.OnceFunc(first.Close)
	t.Cleanup(kill)
	r.Config.FailoverWait = must.HangTimeout
	s := connect(r, "adminURL: %q, brokerURL: '%s,%s', token: %q", r.Proxy.URL(), first.URL(), hostOf(second.URL()), token(r))
	r.Inject(proxy.Fault{Method: http.MethodPost, Path: "/ns/messageTTL", Times: 1, Before: func(proxy.Request) { kill() }})
	s.Apply()
	wantApplied(r)
	if len(second.Take().Of(proxy.Send).Under("outcomes")) == 0 {
		t.Error("the events did not go through the second host")
	}
}

func TestAFirstHostThatNeverAnswersIsLeft(t *testing.T) {
	r := newRig(t)
	// The kernel takes connections for it, as for a paused process.
	silent := must.Value(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer silent.Close()
	r.Config.FailoverWait = must.HangTimeout
	connect(r, "adminURL: 'http://%[1]s,%[2]s', brokerURL: 'pulsar://%[1]s,%[3]s', token: %[4]q",
		silent.Addr(), hostOf(r.Proxy.URL()), hostOf(r.Broker.BrokerURL), token(r)).Apply().Wrote(setTTL)
	wantApplied(r)
}

func TestABalancerThatFirstLeadsToAPausedBrokerIsTriedAgain(t *testing.T) {
	r := newRig(t)
	balancer := must.Value(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer balancer.Close()
	go func() {
		// The first connection only probes the port, and the second gets no answer.
		for count := 1; ; count++ {
			client, err := balancer.Accept()
			if err != nil {
				return
			}
			context.AfterFunc(t.Context(), func() { _ = client.Close() })
			if count <= 2 {
				continue
			}
			if broker, err := net.Dial("tcp", hostOf(r.Broker.BrokerURL)); err == nil {
				context.AfterFunc(t.Context(), func() { _ = broker.Close() })
				go func() { _, _ = io.Copy(broker, client) }()
				go func() { _, _ = io.Copy(client, broker) }()
			}
		}
	}()
	r.Config.FailoverWait = must.HangTimeout
	connect(r, "adminURL: %q, brokerURL: 'pulsar://%s', token: %q", r.Proxy.URL(), balancer.Addr(), token(r)).Apply().Wrote(setTTL)
	wantApplied(r)
}
