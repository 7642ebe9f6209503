package testbed

import (
	"context"
	"net/http"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/service"
)

var adminClient = &http.Client{Timeout: must.HangTimeout}

// Send sends a JSON request straight to the broker as the superuser, and returns what service.Send does.
// path is like "/admin/v2/tenants/x".
func (b *Broker) Send(ctx context.Context, method, path, body string) (status int, reply []byte, err error) {
	return service.Send(ctx, adminClient, method, b.AdminURL+path, []byte(body), "Authorization", "Bearer "+b.Token(Superuser), "X-Pulsar-Auth-Method-Name", "token")
}

// Call is Send for a test, which ends only if there is no reply. It may be used in a clean-up function.
func (b *Broker) Call(t testing.TB, method, path, body string) (status int, reply string) {
	t.Helper()
	// t.Context would be cancelled before clean-up functions run.
	status, content, err := b.Send(context.Background(), method, path, body)
	if status == 0 {
		t.Fatal(err)
	}
	return status, string(content)
}

// MustCall is Call for a request that has to succeed. It repeats a read that gets a server error, because the broker fails some reads
// that overlap a change, such as that of a function's status while an instance closes.
func (b *Broker) MustCall(t testing.TB, method, path, body string) string {
	t.Helper()
	var status int
	var reply []byte
	var err error
	must.EventuallyNoError(t, "a reply that is no server error", func() error {
		status, reply, err = b.Send(context.Background(), method, path, body)
		if method == http.MethodGet && status >= http.StatusInternalServerError {
			return err
		}
		return nil
	})
	must.NoError(t, err)
	return string(reply)
}
