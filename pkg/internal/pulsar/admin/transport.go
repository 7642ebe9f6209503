package admin

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/apache/pulsar-client-go/pulsaradmin/pkg/admin/auth"

	"github.com/pulsync/pulsync/pkg/internal/base/secret"
	"github.com/pulsync/pulsync/pkg/internal/config/credentials"
	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
)

const (
	dialTimeout  = 3 * time.Second
	maxRedirects = 10
)

// exchange is one attempt at a request. It travels in the context, to carry what rest.Client drops: the request's query and path escaping,
// and the reply's headers.
type exchange struct {
	request     adminapi.Request
	status      int
	contentType string
	retryAfter  time.Duration
	timedOut    bool
	// connected is false if the request cannot have left this process.
	connected bool
	// token is kept so that it can be masked in an error, in case a gateway echoes the request.
	token secret.Text
}

type exchangeKey struct{}

type transport struct {
	*http.Transport
	prefix string
	*credentials.Credentials
}

func newTransport(base *url.URL, creds *credentials.Credentials, concurrency int) *transport {
	return &transport{
		prefix:      strings.TrimSuffix(base.EscapedPath(), "/"),
		Credentials: creds,
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
			TLSClientConfig:     creds.TLS,
			TLSHandshakeTimeout: dialTimeout,
			MaxIdleConnsPerHost: concurrency,
			IdleConnTimeout:     20 * time.Second,
			// Most replies are a few bytes, and gzip costs the broker more than it saves.
			DisableCompression: true,
		},
	}
}

// credentialError means that the token could not be obtained, so nothing was sent.
type credentialError struct{ error }

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	x := request.Context().Value(exchangeKey{}).(*exchange)
	request = request.Clone(request.Context())
	if isFirstHop := request.Response == nil; isFirstHop {
		request.URL.RawPath = t.prefix + x.request.Path
		request.URL.Path, _ = url.PathUnescape(request.URL.RawPath)
		request.URL.RawQuery = x.request.Query.Encode()
	}
	var next http.RoundTripper = t.Transport
	if err := t.Allow(request.URL.String()); err != nil {
		return nil, fmt.Errorf("%w: %w", errRedirect, err)
	}
	if t.Token != nil {
		token, err := t.Token()
		if err == nil {
			x.token = secret.Text(token)
			next, err = auth.NewAuthenticationToken(token, next)
		}
		if err != nil {
			return nil, credentialError{err}
		}
	}
	response, err := next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	x.status = response.StatusCode
	x.contentType = response.Header.Get("Content-Type")
	x.retryAfter = retryAfter(response.Header.Get("Retry-After"))
	if x.request.FirstByte && response.StatusCode == http.StatusOK {
		response.Body = struct {
			io.Reader
			io.Closer
		}{io.LimitReader(response.Body, 1), response.Body}
	}
	return response, nil
}

var errRedirect = errors.New("redirected in a way that no broker does; set the admin URL to the final address")

// checkRedirect allows only the kind of redirect by which a broker points to a topic's owner. Any other could turn a write into a GET, or
// send the credentials unencrypted.
func checkRedirect(next *http.Request, via []*http.Request) error {
	status := next.Response.StatusCode
	keepsMethod := status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect
	if !keepsMethod || len(via) >= maxRedirects || via[0].URL.Scheme == "https" && next.URL.Scheme != "https" {
		return errRedirect
	}
	return nil
}
