package secret

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// ErrNoTLS means that a server with an https address redirected or linked to a plain HTTP one.
var ErrNoTLS = errors.New("the credentials would travel without TLS")

// UsesTLS reports whether an HTTP or Pulsar URL has a TLS scheme, in upper or lower case.
func UsesTLS(address string) bool {
	scheme, _, _ := strings.Cut(strings.ToLower(address), ":")
	return scheme == "https" || scheme == "pulsar+ssl"
}

// RequireTLS returns a transport that refuses plain HTTP if the configured address is https. That covers redirects and links in replies.
func RequireTLS(configured string, next http.RoundTripper) http.RoundTripper {
	if !UsesTLS(configured) {
		return next
	}
	return tlsOnly{next}
}

type tlsOnly struct{ next http.RoundTripper }

func (t tlsOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme == "https" {
		return t.next.RoundTrip(request)
	}
	if request.Body != nil {
		_ = request.Body.Close()
	}
	return nil, fmt.Errorf("%w: the https server leads to http://%s; correct the public address in the server's or its proxy's settings", ErrNoTLS, request.URL.Host)
}
