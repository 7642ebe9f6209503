package testbed_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
)

func TestNameMakesAUniqueTenantName(t *testing.T) {
	b := testbed.Shared(t)
	const prefix = "Test/with spaces#01"
	name := testbed.Name(prefix)
	if name == testbed.Name(prefix) || name != strings.ToLower(name) {
		t.Fatalf("Name returned %q, which is repeated or not lower case", name)
	}

	path := "/admin/v2/tenants/" + name
	b.MustCall(t, "PUT", path, `{"allowedClusters":["`+b.Cluster+`"]}`)
	b.MustCall(t, "DELETE", path, "")
	if status, reply := b.Call(t, "GET", path, ""); status != 404 {
		t.Errorf("deleted tenant: status %d: %s", status, reply)
	}
}

func TestMustCallRepeatsAReadThatGetsAServerError(t *testing.T) {
	b := *testbed.Shared(t)
	p := must.Value(proxy.Start(b.AdminURL))(t)
	defer p.Close()
	b.AdminURL = p.URL()
	p.Inject(proxy.Fault{Times: 2, Status: http.StatusInternalServerError})
	if reply := b.MustCall(t, "GET", "/admin/v2/clusters", ""); !strings.Contains(reply, b.Cluster) {
		t.Errorf("clusters are %s", reply)
	}
}

func TestBrokerHasTheLaunchersFields(t *testing.T) {
	encoded, err := json.Marshal(testbed.Shared(t))
	if want := os.Getenv("PULSYNC_TEST_BROKER"); err != nil || string(encoded) != want {
		t.Errorf("got %s, %v, want %s", encoded, err, want)
	}
}

func TestFromEnvRejectsABadDescription(t *testing.T) {
	for _, description := range []string{"", "{", "{}", `{"adminURL":"http://127.0.0.1:1","tokenKey":"!"}`} {
		t.Setenv("PULSYNC_TEST_BROKER", description)
		if _, err := testbed.FromEnv(); err == nil {
			t.Errorf("accepted %q", description)
		}
	}
}

func TestAuthentication(t *testing.T) {
	b := testbed.Shared(t)
	clientCert, err := tls.LoadX509KeyPair(b.ClientCertFile, b.ClientKeyFile)
	must.NoError(t, err)

	for _, tc := range []struct {
		name, url, token string
		certificates     []tls.Certificate
		want             int
	}{
		{name: "superuser token", url: b.AdminURL, token: b.Token("admin"), want: 200},
		{name: "other token", url: b.AdminURL, token: b.Token("nobody"), want: 401},
		{name: "anonymous", url: b.AdminURL, want: 401},
		{name: "token over TLS", url: b.TLSAdminURL, token: b.Token("admin"), want: 200},
		{name: "client certificate", url: b.TLSAdminURL, certificates: []tls.Certificate{clientCert}, want: 200},
		{name: "anonymous over TLS", url: b.TLSAdminURL, want: 401},
	} {
		t.Run(tc.name, func(t *testing.T) {
			transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: authority(t, b), Certificates: tc.certificates}}
			defer transport.CloseIdleConnections()
			request, err := http.NewRequestWithContext(t.Context(), "GET", tc.url+"/admin/v2/tenants", nil)
			must.NoError(t, err)
			if tc.token != "" {
				request.Header.Set("Authorization", "Bearer "+tc.token)
			}
			response, err := transport.RoundTrip(request)
			must.NoError(t, err)
			defer response.Body.Close()
			if response.StatusCode != tc.want {
				t.Errorf("status %d, want %d", response.StatusCode, tc.want)
			}
		})
	}
}

func TestBinaryProtocolServesTLS(t *testing.T) {
	b := testbed.Shared(t)
	connection, err := tls.Dial("tcp", strings.TrimPrefix(b.TLSBrokerURL, "pulsar+ssl://"), &tls.Config{RootCAs: authority(t, b)})
	must.NoError(t, err)
	connection.Close()
}

func TestStartRunsAPrivateBrokerUntilCleanup(t *testing.T) {
	var private *testbed.Broker
	passed := t.Run("running", func(t *testing.T) {
		private = testbed.Start(t, "--cluster", "west", "--set", "brokerDeleteInactiveTopicsEnabled=true")
		if private.Token("admin") != testbed.Shared(t).Token("admin") {
			t.Error("the token key differs from the shared broker's")
		}
		if clusters := private.MustCall(t, "GET", "/admin/v2/clusters", ""); clusters != `["west"]` {
			t.Errorf("clusters are %s", clusters)
		}
		settings := private.MustCall(t, "GET", "/admin/v2/brokers/configuration/runtime", "")
		if !strings.Contains(settings, `"brokerDeleteInactiveTopicsEnabled":"true"`) {
			t.Error("--set did not override the default")
		}
	})
	if !passed || private == nil {
		return
	}

	if connection, err := net.Dial("tcp", strings.TrimPrefix(private.AdminURL, "http://")); err == nil {
		connection.Close()
		t.Error("the broker still listens")
	}
	if _, err := os.Stat(filepath.Dir(private.CAFile)); !os.IsNotExist(err) {
		t.Errorf("the broker's directory remains: %v", err)
	}
}

func authority(t *testing.T, b *testbed.Broker) *x509.CertPool {
	t.Helper()
	certificate, err := os.ReadFile(b.CAFile)
	must.NoError(t, err)
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(certificate)
	return pool
}
