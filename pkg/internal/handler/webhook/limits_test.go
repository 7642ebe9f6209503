package webhook_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/allocation"
)

func TestAHugeDeliveryIsRefusedWithinItsLimitOfMemory(t *testing.T) {
	handler := newHandler(t, &recordingQueue{}, config.Source{Name: "prod", Git: &config.Git{Branch: "main", WebhookSecret: "one"}})
	for name, c := range map[string]struct {
		contentLength int64
		memory        uint64
	}{"announced": {25<<20 + 1, 1 << 20}, "chunked": {-1, 28 << 20}} {
		t.Run(name, func(t *testing.T) {
			request, reply := httptest.NewRequest("POST", "/webhook", allocation.Endless{}), httptest.NewRecorder()
			request.ContentLength = c.contentLength
			allocation.AtMost(t, c.memory, func() { handler.ServeHTTP(reply, request) })
			if reply.Code != http.StatusRequestEntityTooLarge || !strings.Contains(reply.Body.String(), "larger than 25 MiB") {
				t.Errorf("got %d %q", reply.Code, reply.Body)
			}
		})
	}
}
