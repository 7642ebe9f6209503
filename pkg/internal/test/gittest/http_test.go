package gittest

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

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/gitrepo"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
)

const goodToken = "hunter2"

func serveTLS(t *testing.T, handler http.HandlerFunc) config.Git {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return config.Git{URL: server.URL, CAFile: writeFile(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))}
}

func serveHTTPS(t *testing.T, repo *gitrepo.Repo) config.Git {
	root := t.TempDir()
	must.NoError(t, os.Symlink(repo.Dir, filepath.Join(root, "repo")))
	backend := &cgi.Handler{
		Path: filepath.Join(runGit(t, repo, "--exec-path"), "git-http-backend"),
		Env:  []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"},
		// These carry the setting of recordPacks.
		InheritEnv: []string{"GIT_CONFIG_COUNT", "GIT_CONFIG_KEY_0", "GIT_CONFIG_VALUE_0"},
		Stderr:     io.Discard,
		Logger:     log.New(io.Discard, "", 0),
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
	must.NoError(t, err)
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
		_ = expectPermanent(t, repository, "PULSYNC_GIT_TOKEN")
		must.NoError(t, os.WriteFile(tokenFile, []byte(goodToken+"\n"), 0o600))
		expectFiles(t, repository, "a.yaml=1")
	})
	t.Run("in the URL", func(t *testing.T) {
		expectFiles(t, open(t, config.Git{URL: withPassword(t, served.URL, goodToken), CAFile: served.CAFile}), "a.yaml=1")
		err := expectPermanent(t, open(t, config.Git{URL: withPassword(t, served.URL, "mistyped"), CAFile: served.CAFile}), "PULSYNC_GIT_TOKEN")
		if strings.Contains(err.Error(), "mistyped") || strings.Contains(err.Error(), "someone") {
			t.Errorf("credentials in %v", err)
		}
	})
	t.Run("an unknown issuer", func(t *testing.T) {
		_ = expectPermanent(t, open(t, config.Git{URL: served.URL, Token: goodToken}), "PULSYNC_GIT_CA_FILE")
	})
}
