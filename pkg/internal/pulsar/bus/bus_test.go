package bus

import (
	"context"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/config/credentials"
	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
)

type lookup string

func (reply lookup) Do(context.Context, adminapi.Request) ([]byte, error) { return []byte(reply), nil }

func TestALookedUpAddressIsAsSecureAsTheAdminURL(t *testing.T) {
	for _, adminURL := range []string{"https://a.invalid", "HTTPS://a.invalid"} {
		connection := config.Connection{AdminURL: adminURL, Token: "t"}
		creds, err := credentials.For(connection)
		if err != nil {
			t.Fatal(err)
		}
		for reply, want := range map[lookup]string{
			`{"brokerUrl": "pulsar://a.invalid", "brokerUrlTls": "pulsar+ssl://a.invalid"}`: "pulsar+ssl://a.invalid",
			`{"brokerUrl": "pulsar://a.invalid", "brokerUrlTls": "pulsar://a.invalid"}`:     "",
			`{"brokerUrl": "pulsar://a.invalid"}`:                                           "",
		} {
			if got, err := New(connection, creds, reply).address(t.Context(), "persistent://a/b/c"); got != want || (err != nil) != (want == "") {
				t.Errorf("%s, %s: got %q, %v", adminURL, reply, got, err)
			}
		}
	}
}
