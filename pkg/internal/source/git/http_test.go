package git

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/gitrepo"
)

const goodToken = "hunter2"

func writeFile(t *testing.T, content []byte) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(name, content, 0o600))
	return name
}

func serveTLS(t *testing.T, handler http.HandlerFunc) config.Git {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return config.Git{URL: server.URL, CAFile: writeFile(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))}
}

func serveHTTPS(t *testing.T, repo *gitrepo.Repo) config.Git {
	root := t.TempDir()
	must(t, os.Symlink(repo.Dir, filepath.Join(root, "repo")))
	backend := &cgi.Handler{
		Path:   filepath.Join(git(t, repo, "--exec-path"), "git-http-backend"),
		Env:    []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"},
		Stderr: io.Discard,
		Logger: log.New(io.Discard, "", 0),
	}
	settings := serveTLS(t, func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != goodToken {
			http.Error(w, "bad token "+password, http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	})
	settings.URL += "/repo"
	settings.Token = goodToken
	return settings
}

func withPassword(t *testing.T, address, password string) string {
	parsed, err := url.Parse(address)
	must(t, err)
	parsed.User = url.UserPassword("someone", password)
	return parsed.String()
}

func TestHTTPSCredentials(t *testing.T) {
	repo := newRepo(t)
	commit(t, repo, files{"a.yaml": "1"})
	served := serveHTTPS(t, repo)

	t.Run("a rotated token file", func(t *testing.T) {
		tokenFile := writeFile(t, []byte("expired"))
		repository := open(t, config.Git{URL: served.URL + "/", CAFile: served.CAFile, TokenFile: tokenFile})
		_ = expectLasting(t, repository, "PULSYNC_GIT_TOKEN")
		must(t, os.WriteFile(tokenFile, []byte(goodToken+"\n"), 0o600))
		expectFiles(t, repository, "a.yaml=1")
	})
	t.Run("in the URL", func(t *testing.T) {
		expectFiles(t, open(t, config.Git{URL: withPassword(t, served.URL, goodToken), CAFile: served.CAFile}), "a.yaml=1")
		err := expectLasting(t, open(t, config.Git{URL: withPassword(t, served.URL, "mistyped"), CAFile: served.CAFile}), "PULSYNC_GIT_TOKEN")
		if strings.Contains(err.Error(), "mistyped") || strings.Contains(err.Error(), "someone") {
			t.Errorf("credentials in %v", err)
		}
	})
	t.Run("an unknown issuer", func(t *testing.T) {
		_ = expectLasting(t, open(t, config.Git{URL: served.URL, Token: goodToken}), "PULSYNC_GIT_CA_FILE")
	})
}

func TestAnOverloadedServerIsAPassingFailure(t *testing.T) {
	settings := serveTLS(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
	settings.URL = withPassword(t, settings.URL, goodToken)
	_, err := open(t, settings).Fetch(t.Context())
	if err == nil || retry.IsPermanent(err) || !strings.Contains(err.Error(), "503") || strings.Contains(err.Error(), goodToken) {
		t.Errorf("got %v", err)
	}
}

func TestASilentHTTPSServerTimesOut(t *testing.T) {
	expectTimeout(t, serveTLS(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
}

func expectTimeout(t *testing.T, settings config.Git) {
	t.Helper()
	repository := open(t, settings)
	repository.limits.time = 200 * time.Millisecond
	if _, err := repository.Fetch(t.Context()); err == nil || retry.IsPermanent(err) || !strings.Contains(err.Error(), "not done within") {
		t.Errorf("got %v, want a passing time-out", err)
	}
}

func TestATokenGoesWithTheUserThatItsHostExpects(t *testing.T) {
	for host, want := range map[string]string{"Bitbucket.org": "x-token-auth", "github.com": "x-access-token"} {
		if got := tokenUser(host); got != want {
			t.Errorf("%s: %s, want %s", host, got, want)
		}
	}
}

func TestARedirectToPlainHTTPIsNotFollowed(t *testing.T) {
	plain := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was asked without TLS", r.URL) }))
	defer plain.Close()
	settings := serveTLS(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, plain.URL+r.URL.RequestURI(), http.StatusTemporaryRedirect)
	})
	settings.Token = goodToken
	if _, err := open(t, settings).Fetch(t.Context()); err == nil || !strings.Contains(err.Error(), "redirect") {
		t.Errorf("got %v", err)
	}
}
