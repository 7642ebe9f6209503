package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
)

// trustedFor is how long a cluster's name is believed. An address can come to lead elsewhere.
const trustedFor = time.Minute

// MisconfiguredError is a connection that cannot work until a person changes a setting.
type MisconfiguredError struct{ error }

func (e MisconfiguredError) Unwrap() error { return e.error }

// IsPermanent classifies the error for package retry. A bad reply may come from a proxy that recovers, so it stays transient.
func (e MisconfiguredError) IsPermanent() bool { return !retry.IsTransient(e.error) }

// Admin is the connection's admin API, for reads outside a run. It fails early and plainly if that cannot be used.
func (e *Engine) Admin(ctx context.Context) (adminapi.Client, error) {
	_, err := e.admin.Do(ctx, adminapi.VersionRequest)
	if err = explainConnection(err); errors.As(err, new(MisconfiguredError)) || adminapi.HasStatus(err, 0) {
		return nil, err
	}
	return e.admin, e.verifyCluster(ctx)
}

// explainConnection names the setting behind a failure that any request would meet.
func explainConnection(err error) error {
	switch {
	case adminapi.IsUnauthenticated(err):
		return MisconfiguredError{fmt.Errorf("not permitted: the broker does not accept the credentials; check PULSYNC_TOKEN, or the connection's other credentials (%w)", err)}
	case adminapi.IsUnserved(err), errors.Is(err, adminapi.ErrBadReply):
		return MisconfiguredError{fmt.Errorf("no Pulsar admin API answers; check PULSYNC_ADMIN_URL (%w)", err)}
	}
	return err
}

// verifyCluster refuses any cluster but the one that the connection names.
func (e *Engine) verifyCluster(ctx context.Context) error {
	want := e.connection.ClusterName
	if verified := e.verified.Load(); want == "" || e.connection.FromManifest || verified != nil && time.Since(*verified) < trustedFor {
		return nil
	}
	got, err := e.clusterName(ctx)
	if err != nil {
		return explainConnection(err)
	}
	if got != want {
		return MisconfiguredError{fmt.Errorf("the admin URL leads to cluster %q, and this connection is for %q; correct PULSYNC_ADMIN_URL or PULSYNC_CLUSTER_NAME", got, want)}
	}
	e.verified.Store(new(time.Now().Round(0)))
	return nil
}

// clusterName asks as a superuser may. A tenant admin can tell only from a list that has a single name in it.
func (e *Engine) clusterName(ctx context.Context) (string, error) {
	settings, err := policy.BrokerSettings(ctx, e.admin)
	if !adminapi.IsForbidden(err) || adminapi.IsUnauthenticated(err) {
		return settings["clusterName"], err
	}
	for _, path := range []string{"namespaces/" + e.connection.SystemNamespace + "/replication", "clusters"} {
		names, err := adminapi.Get[[]string](ctx, e.admin, "/admin/v2/"+path, nil)
		if err != nil && !adminapi.IsAbsent(err) && !adminapi.IsForbidden(err) {
			return "", err
		}
		if len(names) == 1 {
			return names[0], nil
		}
	}
	return "", MisconfiguredError{fmt.Errorf("this role cannot tell which cluster it has reached; create the namespace %s there first, or unset PULSYNC_CLUSTER_NAME", e.connection.SystemNamespace)}
}
