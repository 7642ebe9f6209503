package engine

import (
	"context"

	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// Exists reports whether a resource is on the cluster. It reads none of its policies.
func (e *Engine) Exists(ctx context.Context, id resource.ID) (bool, error) {
	return policy.KindOf(id.Kind).Exists(ctx, policy.Target{Client: e.admin, ID: id})
}
