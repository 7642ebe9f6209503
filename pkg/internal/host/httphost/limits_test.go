package httphost

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/allocation"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

func TestAHugeEventIsRefusedWithinItsLimitOfMemory(t *testing.T) {
	routes := routesOf("gitpush", trigger.Function{})
	for name, c := range map[string]struct {
		contentLength int64
		memory        uint64
	}{"announced": {1<<20 + 1, 512 << 10}, "chunked": {-1, 3 << 20}} {
		t.Run(name, func(t *testing.T) {
			for _, request := range []*http.Request{binary(trigger.TypeGitPushed, ""), structured(trigger.TypeGitPushed, "")} {
				request.Body, request.ContentLength = io.NopCloser(allocation.Endless{}), c.contentLength
				reply := httptest.NewRecorder()
				allocation.AtMost(t, c.memory, func() { routes.ServeHTTP(reply, request) })
				if reply.Code != http.StatusBadRequest || !strings.Contains(reply.Body.String(), "larger than 1 MiB") {
					t.Errorf("got %d %q", reply.Code, reply.Body)
				}
			}
		})
	}
}
