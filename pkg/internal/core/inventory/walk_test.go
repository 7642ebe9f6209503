package inventory

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// silentClient counts requests, and holds each until its context ends.
type silentClient struct{ requests atomic.Int32 }

func (u *silentClient) Do(ctx context.Context, _ adminapi.Request) ([]byte, error) {
	u.requests.Add(1)
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestAnExportReadsAsManyAtOnceAsItsConnectionAllows(t *testing.T) {
	for configured, want := range map[int]int32{0: adminapi.DefaultConcurrency, 3: 3, 64: 64} {
		synctest.Test(t, func(t *testing.T) {
			scope := Scope{Concurrency: configured}
			for i := range 100 {
				scope.Roots = append(scope.Roots, resource.ID{Kind: resource.Tenant, Name: fmt.Sprint("t", i)})
			}
			var client silentClient
			ctx, cancel := context.WithCancel(t.Context())
			go func() {
				synctest.Wait()
				cancel()
			}()
			if _, _, err := Read(ctx, &client, scope); !errors.Is(err, context.Canceled) || client.requests.Load() != want {
				t.Errorf("with %d configured: %d requests and %v, want %d", configured, client.requests.Load(), err, want)
			}
		})
	}
}
