// Package proxy stands between a client and Pulsar's admin API, to count
// requests and to inject the failures that a healthy broker does not produce.
package proxy

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// idleConnections is enough that parallel clients do not measure reconnecting.
const idleConnections = 256

// Proxy is a reverse proxy on a loopback port. It is safe for concurrent use.
type Proxy struct {
	url       string
	server    *http.Server
	transport *http.Transport
	upstream  *httputil.ReverseProxy
	latency   atomic.Int64
	// forwarding counts the requests that the broker has yet to answer.
	forwarding atomic.Int32

	mu     sync.Mutex
	log    Log
	faults []*armedFault
}

// Start serves a proxy for the admin API at target, such as "http://127.0.0.1:8080".
func Start(target string) (*Proxy, error) {
	broker, err := url.Parse(target)
	if err != nil {
		return nil, err
	}
	if (broker.Scheme != "http" && broker.Scheme != "https") || broker.Host == "" || strings.Trim(broker.Path, "/") != "" {
		return nil, fmt.Errorf("proxy target %q: want http://host:port", target)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}

	p := &Proxy{
		url:       "http://" + listener.Addr().String(),
		transport: &http.Transport{MaxIdleConnsPerHost: idleConnections, DisableCompression: true},
	}
	p.upstream = &httputil.ReverseProxy{
		Transport: p.transport,
		Rewrite: func(r *httputil.ProxyRequest) {
			// Opaque is sent verbatim, where Path might be escaped differently.
			path, query, _ := strings.Cut(r.In.RequestURI, "?")
			r.Out.URL = &url.URL{Scheme: broker.Scheme, Host: broker.Host, Opaque: path, RawQuery: query}
			r.Out.Host = ""
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, err.Error(), http.StatusBadGateway)
		},
	}
	p.server = &http.Server{Handler: http.HandlerFunc(p.serve)}
	go func() { _ = p.server.Serve(listener) }() // ends at Close
	return p, nil
}

// URL is the address to use in place of the broker's.
func (p *Proxy) URL() string { return p.url }

// Close stops the proxy and drops the requests in flight.
func (p *Proxy) Close() {
	_ = p.server.Close()
	p.transport.CloseIdleConnections()
}

// Take returns the log and clears it. A request is logged before its reply is
// sent, so the log holds every request whose outcome the client has been told.
func (p *Proxy) Take() Log {
	p.mu.Lock()
	defer p.mu.Unlock()
	taken := p.log
	p.log = nil
	return taken
}

// SetLatency delays every later request, as a distant broker would.
func (p *Proxy) SetLatency(latency time.Duration) { p.latency.Store(int64(latency)) }

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	request := Request{Method: r.Method, Body: string(body[:min(len(body), maxLoggedBody)])}
	request.Path, request.Query, _ = strings.Cut(r.RequestURI, "?")
	if err != nil {
		p.record(request)
		hangUp()
	}
	r.Body = io.NopCloser(bytes.NewReader(body))

	fault := p.faultFor(request)
	if fault.Before != nil {
		fault.Before(request)
	}
	if fault.OnOverlap != nil {
		p.detectOverlap(r.Context(), fault, request)
	}
	answer := p.answer(r, fault.Fault)
	if answer == nil || (fault.Truncate && len(answer.body) == 0) {
		p.record(request)
		hangUp()
	}

	request.Status = answer.status
	p.record(request)
	if fault.Truncate {
		answer.sendHalf(w)
	} else {
		answer.send(w)
	}
}

// answer returns nil if the client is to get no reply, or has stopped waiting.
func (p *Proxy) answer(r *http.Request, fault Fault) *reply {
	if !sleep(r.Context(), time.Duration(p.latency.Load())) {
		return nil
	}
	var forwarded *reply
	if fault.Forward {
		forwarded = p.forward(r)
	}
	if !sleep(r.Context(), fault.Delay) || fault.Hangup {
		return nil
	}
	if injected := fault.reply(); injected != nil {
		return injected
	}
	if fault.Forward {
		return forwarded
	}
	return p.forward(r)
}

func (p *Proxy) forward(r *http.Request) *reply {
	p.forwarding.Add(1)
	defer p.forwarding.Add(-1)
	answer := &reply{header: http.Header{}}
	p.upstream.ServeHTTP(answer, r)
	if r.Context().Err() != nil {
		return nil
	}
	return answer
}

func (p *Proxy) record(r Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.log = append(p.log, r)
}

// sleep reports whether ctx is still live afterwards.
func sleep(ctx context.Context, duration time.Duration) bool {
	if duration > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(duration):
		}
	}
	return ctx.Err() == nil
}
