package load

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/base/bounded"
	"github.com/pulsync/pulsync/pkg/internal/base/retry"
)

// Limits on the code of functions, connectors and packages.
const (
	maxCodeSize     = 512 << 20
	downloadTimeout = 3 * time.Minute
	maxRedirects    = 10
)

// checkRedirect applies the source's list of hosts to each hop.
func checkRedirect(next *http.Request, via []*http.Request, allow func(string) error) error {
	// The earlier URL may be pre-signed, so the next host must not see it.
	next.Header.Del("Referer")
	switch {
	case len(via) >= maxRedirects:
		return errors.New("too many redirects")
	case via[len(via)-1].URL.Scheme == "https" && next.URL.Scheme != "https":
		return errors.New("the server redirects from https to http; serve the file over https")
	}
	return allow(next.URL.String())
}

func download(ctx context.Context, address *url.URL, allow func(string) error, limit int64) ([]byte, error) {
	client := &http.Client{Timeout: downloadTimeout, CheckRedirect: func(next *http.Request, via []*http.Request) error { return checkRedirect(next, via, allow) }}
	failed := func(err error, isTransient bool) error {
		// Only the host and path are shown, because the rest of a URL may hold a credential.
		if wrapped, ok := errors.AsType[*url.Error](err); ok {
			err = wrapped.Err
		}
		if err = fmt.Errorf("download from %s%s: %w", address.Host, address.Path, err); isTransient {
			return retry.Transient(err)
		}
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, failed(err, false)
	}
	response, err := client.Do(request)
	if err != nil {
		// A response comes with an error only if its redirect was refused.
		_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
		return nil, failed(err, response == nil && !isUntrusted)
	}
	defer func() { _ = response.Body.Close() }()
	switch status := response.StatusCode; {
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout:
		return nil, failed(fmt.Errorf("%s; try again later", response.Status), true)
	case status != http.StatusOK:
		return nil, failed(fmt.Errorf("%s; check the URL", response.Status), false)
	}
	data, err := bounded.ReadBody(response.Body, response.ContentLength, limit)
	switch {
	case errors.Is(err, bounded.ErrTooLarge):
		return nil, failed(fmt.Errorf("larger than %d MiB; make it smaller, or check the URL", limit>>20), false)
	case err != nil:
		return nil, failed(err, true)
	}
	return data, nil
}
