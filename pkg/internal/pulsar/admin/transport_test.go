package admin

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/config/credentials"
	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
)

func TestARedirectToPlainHTTPIsNotFollowed(t *testing.T) {
	plain := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was asked without TLS", r.URL) }))
	defer plain.Close()
	secure := httptest.NewTLSServer(http.RedirectHandler(plain.URL, http.StatusTemporaryRedirect))
	defer secure.Close()
	creds, err := credentials.For(config.Connection{Token: "t", Insecure: true})
	if err != nil {
		t.Fatal(err)
	}
	client, err := New(secure.URL, creds, Limits{})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if _, err := client.Do(t.Context(), adminapi.Request{Method: http.MethodGet, Path: "/admin/v2/tenants"}); !strings.Contains(fmt.Sprint(err), errRedirect.Error()) {
		t.Errorf("got %v", err)
	}
}
