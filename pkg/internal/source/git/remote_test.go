package git

import (
	"cmp"
	"crypto/ed25519"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/allocation"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
)

const goodToken = "hunter2"

func open(t *testing.T, settings config.Git) *Repository {
	t.Helper()
	return must.Value(New(settings))(t)
}

func serveTLS(t *testing.T, handler http.HandlerFunc) config.Git {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return config.Git{Branch: "main", URL: server.URL, CAFile: must.WriteFile(t, filepath.Join(t.TempDir(), "ca.pem"), string(certificate))}
}

func TestAnOverloadedServerCanBeRetried(t *testing.T) {
	settings := serveTLS(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
	settings.URL = strings.Replace(settings.URL, "://", "://someone:"+goodToken+"@", 1)
	_, err := open(t, settings).Fetch(t.Context())
	if err == nil || retry.IsPermanent(err) || !strings.Contains(err.Error(), "503") || strings.Contains(err.Error(), goodToken) {
		t.Errorf("got %v", err)
	}
}

func TestASilentServerTimesOut(t *testing.T) {
	silentHTTPS := serveTLS(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })

	listener := must.Value(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer listener.Close()
	key := must.Value(ssh.MarshalPrivateKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), ""))(t)
	silentSSH := config.Git{
		URL: "ssh://" + listener.Addr().String() + "/repo", Branch: "main",
		SSHKeyFile:     must.WriteFile(t, filepath.Join(t.TempDir(), "key"), string(pem.EncodeToMemory(key))),
		KnownHostsFile: must.WriteFile(t, filepath.Join(t.TempDir(), "known_hosts"), ""),
	}

	for _, settings := range []config.Git{silentHTTPS, silentSSH} {
		repository := open(t, settings)
		repository.Limits.Time = 200 * time.Millisecond
		if _, err := repository.Fetch(t.Context()); err == nil || retry.IsPermanent(err) || !strings.Contains(err.Error(), "not done within") {
			t.Errorf("%s: got %v, want a time-out that can be retried", settings.URL, err)
		}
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

func TestAnEndlessErrorPageIsNotRead(t *testing.T) {
	repository := open(t, serveTLS(t, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusUnauthorized)
		_, _ = io.Copy(w, allocation.Endless{})
	}))
	repository.Limits.Transferred = 16 << 20
	allocation.AtMost(t, 8<<20, func() {
		if _, err := repository.Fetch(t.Context()); !retry.IsPermanent(err) || !strings.Contains(err.Error(), "the server refused access") {
			t.Errorf("got %v, want a permanent refusal", err)
		}
	})
}

func TestNewNamesTheSettingAndHidesCredentials(t *testing.T) {
	const url = "https://git.invalid/r.git"
	absent := filepath.Join(t.TempDir(), "absent")
	for _, c := range []struct {
		setting string
		git     config.Git
	}{
		{"URL", config.Git{}},
		{"URL", config.Git{URL: "git.invalid/acme/r"}},
		{"URL", config.Git{URL: "file://relative/r"}},
		{"URL", config.Git{URL: "ftp://u:hunter2@git.invalid/r"}},
		{"URL", config.Git{URL: "https://u:hunter2%zz@git.invalid/r"}},
		{"URL", config.Git{URL: "https://u:1/hunter2@git.invalid/r"}},
		{"URL", config.Git{URL: "u:hunter2@git.invalid/r"}},
		{"URL", config.Git{URL: url + "?token=hunter2"}},
		{"BRANCH", config.Git{URL: url, Branch: "a..b"}},
		{"PATH", config.Git{URL: url, Path: "a/../.."}},
		{"TOKEN_FILE", config.Git{URL: url, TokenFile: absent}},
		{"CA_FILE", config.Git{URL: url, CAFile: os.DevNull}},
		{"SSH_KEY_FILE", config.Git{URL: "git@git.invalid:acme/r.git"}},
		{"SSH_KEY_FILE", config.Git{URL: "ssh://git.invalid/r.git", SSHKeyFile: absent}},
	} {
		c.git.Branch = cmp.Or(c.git.Branch, "main")
		_, err := New(c.git)
		if !retry.IsPermanent(err) || !strings.Contains(err.Error(), "PULSYNC_GIT_"+c.setting) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s of %s: got %v", c.setting, c.git.URL, err)
		}
	}
}
