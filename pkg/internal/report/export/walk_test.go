package export

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/admin"
)

// unanswered counts requests, and holds each until it is given up.
type unanswered struct{ requests atomic.Int32 }

func (u *unanswered) Do(ctx context.Context, _ adminapi.Request) ([]byte, error) {
	u.requests.Add(1)
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestAnExportReadsAsManyAtOnceAsItsConnectionAllows(t *testing.T) {
	for configured, want := range map[int]int32{0: admin.Concurrency, 3: 3, 64: 64} {
		synctest.Test(t, func(t *testing.T) {
			scope := Scope{Concurrency: configured}
			for i := range 100 {
				scope.Roots = append(scope.Roots, resource.ID{Kind: resource.Tenant, Name: fmt.Sprint("t", i)})
			}
			var client unanswered
			ctx, cancel := context.WithCancel(t.Context())
			go func() {
				synctest.Wait()
				cancel()
			}()
			if _, err := Read(ctx, &client, scope); !errors.Is(err, context.Canceled) || client.requests.Load() != want {
				t.Errorf("with %d configured: %d requests and %v, want %d", configured, client.requests.Load(), err, want)
			}
		})
	}
}
