// Package admin sends requests to Pulsar's admin API, and retries those that may yet work.
package admin

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"time"

	"github.com/apache/pulsar-client-go/pulsaradmin/pkg/rest"
	"github.com/cenkalti/backoff/v5"

	"github.com/pulsync/pulsync/pkg/internal/base/version"
	"github.com/pulsync/pulsync/pkg/internal/config/credentials"
	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
)

const (
	attempts       = 5
	firstWait      = 100 * time.Millisecond
	requestTimeout = 30 * time.Second
	// uploadTimeout is for requests that carry code, or make the worker fetch it.
	uploadTimeout = 5 * time.Minute
)

// Client implements adminapi.Client.
type Client struct {
	rest    *rest.Client
	limiter *limiter
	fence   func(context.Context) error
	// Observe, if set, is told of every attempt. Status 0 is no reply.
	Observe func(method string, status int, took time.Duration)
}

// New returns a client of the admin API at address.
func New(address string, creds *credentials.Credentials, limits Limits) (*Client, error) {
	base, err := url.Parse(address)
	if err != nil {
		return nil, errors.New("the admin URL cannot be parsed; write it like https://pulsar.example.com:8443")
	}
	limiter := newLimiter(limits)
	client := &http.Client{Transport: newTransport(base, creds, limiter.ceiling), CheckRedirect: checkRedirect}
	return &Client{rest: &rest.Client{ServiceURL: address, HTTPClient: client, VersionInfo: "pulsync/" + version.Version}, limiter: limiter}, nil
}

// Fenced returns a client that calls fence before every attempt to write, and gives up if it fails.
// It shares the limits. The fence runs while a slot is held, so it must send no admin request.
func (c *Client) Fenced(fence func(context.Context) error) *Client {
	return &Client{rest: c.rest, limiter: c.limiter, fence: fence, Observe: c.Observe}
}

// Workers is how many resources to work on at once now. Under a lowered limit or a rate they are so
// few that each gets its requests promptly, and what is begun before a deadline can still be finished.
func (c *Client) Workers() int {
	c.limiter.mu.Lock()
	defer c.limiter.mu.Unlock()
	if rate := c.limiter.rate; rate != nil {
		return min(c.limiter.limit, max(1, int(rate.Limit())/4))
	}
	return c.limiter.limit
}

// ObserveLimit tells observe how many requests may be in flight, now and at every change. Call it before any request.
func (c *Client) ObserveLimit(observe func(limit int)) {
	c.limiter.observe = observe
	observe(c.limiter.limit)
}

// Close drops idle connections.
func (c *Client) Close() { c.rest.HTTPClient.CloseIdleConnections() }

// Do implements adminapi.Client.
func (c *Client) Do(ctx context.Context, request adminapi.Request) ([]byte, error) {
	waits := &backoff.ExponentialBackOff{InitialInterval: firstWait, RandomizationFactor: 0.3, Multiplier: 2, MaxInterval: 5 * time.Second}
	mayHaveLanded := false
	for attempt := 1; ; attempt++ {
		held, err := c.admit(ctx, request)
		if err != nil {
			return nil, &adminapi.Error{Method: request.Method, Path: request.Path, Reason: err.Error(), Transient: true, MayHaveLanded: mayHaveLanded}
		}
		exchange := &exchange{request: request}
		body, failure := c.try(ctx, held, exchange)
		if failure == nil {
			return body, nil
		}
		mayHaveLanded = mayHaveLanded || failure.MayHaveLanded
		failure.MayHaveLanded = mayHaveLanded
		// A request that timed out has already waited longer than any backoff.
		if !failure.Transient || attempt == attempts || exchange.timedOut && attempt > 1 {
			return nil, failure
		}
		select {
		case <-ctx.Done():
			return nil, failure
		case <-time.After(max(waits.NextBackOff(), exchange.retryAfter)):
		}
	}
}

// admit waits for a slot. The fence comes last, because a lease may lapse during the wait.
func (c *Client) admit(ctx context.Context, request adminapi.Request) (slot, error) {
	held, err := c.limiter.acquire(ctx)
	if err != nil || c.fence == nil || !request.Writes() {
		return held, err
	}
	if err = c.fence(ctx); err != nil {
		c.limiter.release(held, noSignal, 0)
	}
	return held, err
}

// try makes one attempt, and gives its slot back.
func (c *Client) try(ctx context.Context, held slot, x *exchange) (body []byte, failure *adminapi.Error) {
	began := time.Now()
	body, err := c.send(ctx, x)
	took := time.Since(began)
	if err != nil {
		// The caller's own deadline says nothing of the broker.
		failure, x.timedOut = x.describe(err), isTimeout(err) && ctx.Err() == nil
	}
	load, pause := x.load(failure, took)
	c.limiter.release(held, load, pause)
	if c.Observe != nil {
		c.Observe(x.request.Method, x.status, took)
	}
	return body, failure
}

func isTimeout(err error) bool {
	slow, ok := errors.AsType[net.Error](err)
	return ok && slow.Timeout()
}

func (c *Client) send(ctx context.Context, x *exchange) ([]byte, error) {
	timeout := requestTimeout
	if x.request.ContentType != "" {
		timeout = uploadTimeout
	}
	ctx, cancel := context.WithTimeout(context.WithValue(ctx, exchangeKey{}, x), timeout)
	defer cancel()
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { x.connected = true }})
	path, body, contentType := x.request.Path, bytes.NewReader(x.request.Body), cmp.Or(x.request.ContentType, "application/json")
	switch x.request.Method {
	case http.MethodGet:
		return c.rest.GetWithQueryParamsWithContext(ctx, path, nil, nil, false)
	case http.MethodPut:
		return nil, c.rest.PutWithMultiPartWithContext(ctx, path, body, contentType)
	case http.MethodPost:
		return nil, c.rest.PostWithMultiPartWithContext(ctx, path, nil, body, contentType)
	case http.MethodDelete:
		return nil, c.rest.DeleteWithContext(ctx, path)
	}
	return nil, fmt.Errorf("unsupported method %s", x.request.Method)
}
