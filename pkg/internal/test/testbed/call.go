package testbed

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"
)

var adminClient = &http.Client{Timeout: 2 * time.Minute}

// Call sends a JSON request straight to the broker as the superuser. path is
// like "/admin/v2/tenants/x". It may be used in a clean-up function.
func (b *Broker) Call(t testing.TB, method, path, body string) (status int, reply string) {
	t.Helper()
	// Not t.Context, which is cancelled before clean-up functions run.
	request, err := http.NewRequest(method, b.AdminURL+path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+b.Token(superuser))
	request.Header.Set("Content-Type", "application/json")

	response, err := adminClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatalf("%s %s: %v", method, path, err)
	}
	return response.StatusCode, string(content)
}

// Must is Call for a request that has to succeed.
func (b *Broker) Must(t testing.TB, method, path, body string) string {
	t.Helper()
	status, reply := b.Call(t, method, path, body)
	if status/100 != 2 {
		t.Fatalf("%s %s: status %d: %s", method, path, status, reply)
	}
	return reply
}
