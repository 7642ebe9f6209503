package load

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/base/bounded"
	"github.com/pulsync/pulsync/pkg/internal/base/disk"
	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
)

// Limits on the code of functions, connectors and packages.
const (
	maxCodeSize     = 512 << 20
	downloadTimeout = 3 * time.Minute
	maxRedirects    = 10
)

func (s surroundings) Open(location string) (func() ([]byte, error), error) {
	address, err := url.Parse(location)
	if err != nil || len(address.Scheme) < 2 {
		// It is a path, perhaps with a drive letter.
		address = &url.URL{Path: location}
	}
	switch isPath := address.Scheme == ""; {
	case isPath && !isRooted(location) && s.snapshot.Open != nil:
		name, open := beside(s.doc.File, location), s.snapshot.Open
		return func() ([]byte, error) { return open(name, maxCodeSize) }, nil
	case (isPath || address.Scheme == "file") && !s.Local:
		return nil, errors.New("names a file outside the source, which only a local folder may do; use a path relative to the manifest, or an https URL")
	case isPath:
		return func() ([]byte, error) { return disk.ReadUpTo(location, maxCodeSize) }, nil
	case address.Scheme == "file":
		name, err := disk.PathOf(address, runtime.GOOS)
		return func() ([]byte, error) { return disk.ReadUpTo(name, maxCodeSize) }, err
	case address.Scheme != "http" && address.Scheme != "https":
		return nil, fmt.Errorf("pulsync cannot fetch %s:// URLs; use an https URL, or a path relative to the manifest", address.Scheme)
	}
	allow := s.Source.Hosts.Allow
	if s.Local {
		allow = func(string) error { return nil }
	}
	if s.Proposed {
		return func() ([]byte, error) { return nil, s.leaveOut("downloads nothing") }, allow(location)
	}
	if s.Offline {
		return func() ([]byte, error) { return nil, policy.ErrOffline }, allow(location)
	}
	ctx, transient := s.Context, s.transient
	return func() ([]byte, error) {
		data, err := download(ctx, address, allow, maxCodeSize)
		if retry.IsTransient(err) {
			transient.Store(new(err.Error()))
		}
		return data, err
	}, allow(location)
}

// isRooted reports whether a path is not relative to its manifest. On Windows that is more than filepath.IsAbs.
func isRooted(name string) bool { return path.IsAbs(filepath.ToSlash(name)) || filepath.IsAbs(name) }

// beside locates a path that is relative to a file. It keeps the two slashes that begin a Windows share.
func beside(file, name string) string {
	joined := path.Join(path.Dir(file), name)
	if strings.HasPrefix(file, "//") {
		return "/" + joined
	}
	return joined
}

// checkRedirect applies the source's list of hosts to each hop.
func checkRedirect(next *http.Request, via []*http.Request, allow func(string) error) error {
	// The earlier URL may be pre-signed.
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
		// The rest of a URL may be a credential.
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
