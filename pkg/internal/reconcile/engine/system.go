package engine

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
)

// ReadLedger reads the ledger, without creating it. A loss shows in it even if no run has noted that yet.
func (e *Engine) ReadLedger(ctx context.Context) (*state.Ledger, error) {
	return e.readLedger(ctx, func() {})
}

// readLedger calls reached as soon as the connection is known to work.
func (e *Engine) readLedger(ctx context.Context, reached func()) (*state.Ledger, error) {
	ledgerTopic, _ := policy.SystemTopics(e.connection.SystemNamespace)
	missing, err := e.missingTopics(ctx)
	if err != nil {
		return nil, err
	}
	reached()
	defer e.bus.Use()()
	for isFirstLook := true; ; isFirstLook = false {
		ledger := state.NewLedger()
		if !slices.Contains(missing, ledgerTopic) {
			if ledger, err = e.ledger.Read(ctx); err != nil {
				return nil, err
			}
		}
		noted, err := e.findLoss(ctx, ledger, missing)
		if err != nil {
			return nil, err
		}
		if len(noted) == 0 || !isFirstLook {
			for _, entry := range noted {
				err = errors.Join(err, ledger.Apply(entry))
			}
			return ledger, err
		}
		// Without the lock, the evidence may be that of a first run which began after the read.
		if missing, err = e.missingTopics(ctx); err != nil {
			return nil, err
		}
	}
}

// missingTopics lists those of pulsync's own topics that do not exist.
func (e *Engine) missingTopics(ctx context.Context) ([]resource.ID, error) {
	namespace := e.connection.SystemNamespace
	ledgerTopic, outcomes := policy.SystemTopics(namespace)
	if err := e.verifyCluster(ctx); err != nil {
		return nil, err
	}
	listed, err := adminapi.Get[[]string](ctx, e.admin, "/admin/v2/persistent/"+namespace, nil)
	switch {
	case adminapi.IsForbidden(err) && !adminapi.IsUnauthenticated(err):
		return nil, fmt.Errorf("not permitted in the system namespace %s; use a superuser, or as a tenant admin set PULSYNC_SYSTEM_NAMESPACE to a namespace in your tenant (%w)", namespace, err)
	case err != nil && !adminapi.IsAbsent(err):
		return nil, explainConnection(err)
	}
	var missing []resource.ID
	for _, topic := range []resource.ID{ledgerTopic, outcomes} {
		if slices.Contains(listed, resource.Partition(topic.Name, 0)) {
			return nil, MisconfiguredError{fmt.Errorf("%s must not be partitioned; delete it, or set PULSYNC_SYSTEM_NAMESPACE to another namespace", topic)}
		}
		if !slices.Contains(listed, topic.Name) {
			missing = append(missing, topic)
		}
	}
	if namespaceExists := err == nil; namespaceExists && len(missing) > 0 {
		return missing, e.refuseReplication(ctx)
	}
	return missing, nil
}

// refuseReplication fails if the system namespace is replicated. Another cluster's replicator
// then stays connected to the ledger as a producer, so that no run can have the lock.
func (e *Engine) refuseReplication(ctx context.Context) error {
	namespace := e.connection.SystemNamespace
	clusters, err := adminapi.Get[[]string](ctx, e.admin, "/admin/v2/namespaces/"+namespace+"/replication", nil)
	if len(clusters) > 1 {
		return MisconfiguredError{fmt.Errorf("the system namespace %s is replicated among %s, and a replicator would hold the ledger's lock; "+
			"on each cluster leave only that cluster in its list, or set PULSYNC_SYSTEM_NAMESPACE to a namespace that is not replicated", namespace, strings.Join(clusters, ", "))}
	}
	return err
}

// setUp is what a run had to create of pulsync's own.
type setUp struct {
	topics []resource.ID
	// namespace was created with the ledger's protection as its own policies.
	namespace bool
}

// createSystem creates whichever of pulsync's own topics are missing.
func (e *Engine) createSystem(ctx context.Context) (setUp, error) {
	missing, err := e.missingTopics(ctx)
	if err != nil {
		return setUp{}, err
	}
	created := setUp{topics: missing}
	for _, topic := range missing {
		if err := e.createWithParents(ctx, topic, &created); err != nil {
			return created, fmt.Errorf("create %s: %w", topic, err)
		}
	}
	return created, nil
}

// createWithParents touches the tenant only if the broker says that it is missing, so a tenant admin never does.
func (e *Engine) createWithParents(ctx context.Context, id resource.ID, created *setUp) error {
	create := func() error {
		var values resource.Values
		if id.Kind == resource.Namespace {
			// This protects the ledger where topic policies are switched off.
			values = policy.LedgerProtection()
		}
		_, err := policy.KindOf(id.Kind).Create(ctx, policy.Target{Client: e.admin, ID: id}, values)
		created.namespace = created.namespace || id.Kind == resource.Namespace && err == nil
		if adminapi.HasStatus(err, http.StatusConflict) {
			return nil
		}
		return err
	}
	err := create()
	if parent, hasParent := id.Parent(); hasParent && adminapi.IsAbsent(err) {
		if err = e.createWithParents(ctx, parent, created); err == nil {
			err = create()
		}
	}
	return err
}

// protection plans the policies that keep pulsync's own topics safe. They are
// set on the topics, because the namespace may be one that holds other things.
func (e *Engine) protection(ctx context.Context) *result.Run {
	ledgerTopic, outcomes := policy.SystemTopics(e.connection.SystemNamespace)
	input := plan.Input{Ledger: state.NewLedger(), Declared: []*resource.Declared{
		{ID: ledgerTopic, Values: policy.LedgerProtection()},
		{ID: outcomes, Values: policy.OutcomesProtection()},
	}}
	run := &result.Run{}
	run.SetPlan(plan.Make(input, nil, e.newRun(Request{}).observe(ctx, input, nil)))
	return run
}

// protect starts to set those policies. The function that it returns waits for that, and records the result.
func (a *apply) protect(ctx context.Context) (wait func() error) {
	var failures []error
	var writing sync.WaitGroup
	writing.Go(func() {
		// It is given up with the run, so that the grace is left for announcing. The next run does it again.
		protection := a.protection(a.stop)
		each(a.admin.Workers(), protection.Resources, func(_ int, topic *result.Resource) { a.write(a.stop, topic) })
		for _, topic := range protection.Resources {
			failures = append(failures, topic.Failures()...)
		}
	})
	return func() error {
		writing.Wait()
		failures = slices.DeleteFunc(failures, func(err error) bool { return adminapi.HasStatus(err, http.StatusMethodNotAllowed) })
		cluster := a.contents.Cluster
		switch {
		case a.stop.Err() != nil:
		case len(failures) > 0 && cluster.Protected:
			a.result.Warnings = append(a.result.Warnings, "could not check the policies of pulsync's own topics: "+failures[0].Error())
		case len(failures) > 0:
			return fmt.Errorf("protect pulsync's own topics: %w", errors.Join(failures...))
		case !cluster.Protected:
			cluster.Protected = true
			return a.lock.Append(ctx, cluster.Entry())
		}
		return nil
	}
}
