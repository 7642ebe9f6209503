package policy

import (
	"context"
	"net/http"
	"net/url"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// Delete removes a resource. Force disconnects the clients of a topic or subscription. It has no effect on other kinds, so a namespace or tenant must be empty.
func (k *Kind) Delete(ctx context.Context, t Target, force bool) (err error) {
	request := adminapi.Request{Method: http.MethodDelete, Path: k.path(t.ID)}
	if force && k.forcible {
		request.Query = url.Values{"force": {"true"}}
	}
	if k.deletePath != nil {
		if request.Path, err = k.deletePath(ctx, t); err != nil {
			return ignoreNotFound(err)
		}
	}
	return explainRefusal(ignoreNotFound(send(ctx, t, request)), k.Superuser)
}

// DeletionBlockers reads what prevents the deletion of an existing resource, or makes it need approval.
func (k *Kind) DeletionBlockers(ctx context.Context, t Target) (resource.DeletionBlockers, error) {
	if k.blockers == nil {
		return resource.DeletionBlockers{}, nil
	}
	return k.blockers(ctx, t)
}

// CheckGone fails for a resource that the broker reports as missing although a part of it is still stored.
func (k *Kind) CheckGone(ctx context.Context, t Target) error {
	if k.checkGone == nil {
		return nil
	}
	return k.checkGone(ctx, t)
}
