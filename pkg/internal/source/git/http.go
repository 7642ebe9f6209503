package git

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"

	"github.com/pulsync/pulsync/pkg/internal/base/secret"
	"github.com/pulsync/pulsync/pkg/internal/config"
)

// tokenUser is the default user name for a token. Bitbucket Cloud's access tokens and GitHub's app tokens each require a specific one.
func tokenUser(host string) string {
	if strings.EqualFold(host, "bitbucket.org") {
		return "x-token-auth"
	}
	return "x-access-token"
}

type httpRemote struct {
	endpoint transport.Endpoint
	git      config.Git
	// urlUser and urlPassword come from the URL, and are used when no token is set.
	urlUser, urlPassword secret.Text
}

func newHTTPRemote(endpoint *transport.Endpoint, user, password string, git config.Git) (remote, error) {
	r := &httpRemote{endpoint: *endpoint, git: git, urlUser: secret.Text(user), urlPassword: secret.Text(password)}
	r.endpoint.Path = strings.TrimRight(r.endpoint.Path, "/")
	_, credentialsErr := r.credentials()
	_, rootsErr := config.GitRoots(r.git.CAFile)
	return r, errors.Join(credentialsErr, rootsErr)
}

func (r *httpRemote) credentials() (transport.AuthMethod, error) {
	token, err := secret.Resolve(r.git.Token, r.git.TokenFile)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w: check PULSYNC_GIT_TOKEN_FILE", err)
	case token != "":
		return &githttp.BasicAuth{Username: cmp.Or(r.git.Username, r.urlUser.Reveal(), tokenUser(r.endpoint.Host)), Password: token}, nil
	case r.urlUser != "" || r.urlPassword != "":
		return &githttp.BasicAuth{Username: r.urlUser.Reveal(), Password: r.urlPassword.Reveal()}, nil
	}
	return nil, nil
}

func (r *httpRemote) connect(_ context.Context, meter *meter) (session, error) {
	credentials, credentialsErr := r.credentials()
	roots, rootsErr := config.GitRoots(r.git.CAFile)
	if err := cmp.Or(credentialsErr, rootsErr); err != nil {
		return nil, err
	}
	connections := &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:       &tls.Config{RootCAs: roots},
		TLSHandshakeTimeout:   connectTimeout,
		ResponseHeaderTimeout: time.Minute,
	}
	client := githttp.NewClient(&http.Client{Transport: meteredTransport{connections, meter}})
	// A redirect rewrites the session's endpoint.
	endpoint := r.endpoint
	upload, err := client.NewUploadPackSession(&endpoint, credentials)
	return httpSession{upload, connections}, err
}

type meteredTransport struct {
	next  http.RoundTripper
	meter *meter
}

func (t meteredTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	var body io.Reader = meteredReader{response.Body, t.meter}
	if response.StatusCode/100 != 2 {
		// go-git would read a whole error page, and copy it twice.
		body = io.LimitReader(body, 4<<10)
	}
	response.Body = struct {
		io.Reader
		io.Closer
	}{body, response.Body}
	return response, nil
}

type httpSession struct {
	upload      transport.UploadPackSession
	connections *http.Transport
}

func (s httpSession) listRefs(ctx context.Context) (*packp.AdvRefs, error) {
	refs, err := s.upload.AdvertisedReferencesContext(ctx)
	return refs, explainHTTP(err)
}

func (s httpSession) requestPack(ctx context.Context, request *packp.UploadPackRequest) (io.ReadCloser, error) {
	response, err := s.upload.UploadPack(ctx, request)
	return response, explainHTTP(err)
}

func (s httpSession) close() { s.connections.CloseIdleConnections() }

// explainHTTP classifies an error and adds advice. It drops the body of a refusal, which may be a whole page or repeat the credentials.
func explainHTTP(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, transport.ErrAuthenticationRequired), errors.Is(err, transport.ErrAuthorizationFailed):
		return unusablef("the server refused access: set PULSYNC_GIT_TOKEN to a token that may read the repository, " +
			"and PULSYNC_GIT_USERNAME if the forge needs one")
	case errors.Is(err, transport.ErrRepositoryNotFound):
		return unusablef("the repository does not exist or is hidden from us: check PULSYNC_GIT_URL and PULSYNC_GIT_TOKEN")
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return unusablef("%w: check PULSYNC_GIT_URL, or set PULSYNC_GIT_CA_FILE to the issuer's certificate", err)
	}
	return fmt.Errorf("%w: if this lasts, check PULSYNC_GIT_URL", err)
}
