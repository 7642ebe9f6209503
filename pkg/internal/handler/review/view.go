package review

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/reconcile"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/store"
	"github.com/pulsync/pulsync/pkg/internal/source/git"
	"github.com/pulsync/pulsync/pkg/internal/source/load"
)

// notShown replaces a live value that a pull request's plan must not reveal.
var notShown = resource.Value{Err: errors.New("not shown on a pull request")}

// view is the part of the clusters that a pull request's plan may show. pulsync can usually read far more
// than the pull request's author may, so the pull request's own files must never widen it.
type view struct {
	*Reviewer
	// visible says which roots (see rootOf) are compared with the cluster, besides those that the source's scope lists.
	visible map[resource.ID]bool
	// uncompared is what the pull request declares outside the view.
	uncompared []*resource.Declared
	// errors are those in all of the merge's files, inside the view or not.
	errors diag.List
	credentialUses
}

// resourceOn is a resource on one connection.
type resourceOn struct {
	connection string
	resource.ID
}

// rootOf is a resource's tenant, or the resource itself if it is cluster-wide.
func rootOf(id resource.ID) resource.ID {
	if tenant := id.Tenant(); tenant != "" {
		return resource.ID{Kind: resource.Tenant, Name: tenant}
	}
	return id
}

// viewOf makes visible the roots that the target branch declares, and those that do not exist yet and so reveal nothing.
func (r *Reviewer) viewOf(ctx context.Context, proposal *git.Proposal) (*view, error) {
	base, err := r.app.Validate(ctx, r.job(proposal.Base))
	if err != nil {
		return nil, err
	}
	// The job's selector runs last, so it records exactly the resources that the source's own selectors accept.
	job, selected := r.job(proposal.Merged), map[resource.ID]bool{}
	job.Request.Selects = func(s resource.Subject) bool { selected[s.ID] = true; return true }
	merged, err := r.app.Validate(ctx, job)
	if err != nil {
		return nil, err
	}
	v := &view{Reviewer: r, visible: map[resource.ID]bool{}, errors: merged.Problems.Of(diag.Error)}
	if v.credentialUses, err = r.findCredentialUses(ctx, proposal.Base, base, merged); err != nil {
		return nil, err
	}
	roots := r.rootsOf(ctx, base)
	declared := slices.DeleteFunc(slices.Clone(merged.Resources), func(d *resource.Declared) bool {
		_, configured := r.app.Config.Connection(d.Connection)
		return !configured || !selected[d.ID] || d.Refused != ""
	})
	for _, d := range declared {
		at := resourceOn{d.Connection, rootOf(d.ID)}
		if _, known := roots[at]; !known && !v.isListedInScope(d.ID) {
			if roots[at], err = r.isNew(ctx, at); err != nil {
				return nil, err
			}
		}
	}
	// A selector cannot tell connections apart, so a root is visible only if it is visible on every connection that declares it.
	for at, isVisible := range roots {
		elsewhere, seen := v.visible[at.ID]
		v.visible[at.ID] = isVisible && (elsewhere || !seen)
	}
	v.uncompared = slices.DeleteFunc(declared, func(d *resource.Declared) bool { return v.has(d.ID) })
	return v, nil
}

// rootsOf lists the roots that the target branch declares. If its files have errors, the roots in the source's ledger records are added.
func (r *Reviewer) rootsOf(ctx context.Context, base *load.Result) map[resourceOn]bool {
	roots := map[resourceOn]bool{}
	for _, d := range base.Resources {
		roots[resourceOn{d.Connection, rootOf(d.ID)}] = true
	}
	for _, connection := range r.app.Config.Connections {
		if !base.Problems.HasErrors() && !base.Gaps.Partial || !r.source.Scope.HasConnection(connection.Name) {
			continue
		}
		// Errors are ignored here, because the plan reports a connection or a ledger that does not work.
		if client, err := r.app.Client(connection.Name); err == nil {
			if ledger, err := store.Read(ctx, client); err == nil {
				for _, record := range ledger.Records(r.source.Name) {
					roots[resourceOn{connection.Name, rootOf(record.ID)}] = true
				}
			}
		}
	}
	return roots
}

// isNew reports whether a root is known not to exist. Only a transient failure is an error.
func (r *Reviewer) isNew(ctx context.Context, at resourceOn) (bool, error) {
	client, err := r.app.Client(at.connection)
	if err != nil {
		return false, err
	}
	exists, err := client.Exists(ctx, at.ID)
	if retry.IsTransient(err) {
		return false, err
	}
	return err == nil && !exists, nil
}

func (v *view) isListedInScope(id resource.ID) bool {
	return v.source.Scope.Lists(policy.KindOf(id.Kind).Manifest, id.Tenant())
}

func (v *view) has(id resource.ID) bool { return v.visible[rootOf(id)] || v.isListedInScope(id) }

// plan plans one side within the view. Nothing outside it is read, so no error, warning or impact can reveal it.
func (v *view) plan(ctx context.Context, job reconcile.Job) *result.Job {
	job.Request.Selects = func(s resource.Subject) bool { return v.has(s.ID) && !v.namedAfterCredential[s.ID] }
	outcome := v.app.Plan(ctx, job)
	if outcome.Err != nil && outcome.Stopped() == nil {
		// A cluster that the files do not mention could not be checked for claims. The pull request is not to blame, so only warn.
		outcome.Problems = slices.Concat(outcome.Problems, diag.List{{Severity: diag.Warning, Message: outcome.Err.Error()}})
	}
	for _, run := range outcome.Runs {
		for _, planned := range run.Resources {
			v.concealCredentials(run.Connection, planned)
		}
	}
	return outcome
}

// addUncompared adds what the view kept out of the merge's plan: errors, and declared values without the live ones.
func (v *view) addUncompared(merged *result.Job) {
	missing, _ := separate(v.errors, merged.Problems, diag.Problem.String)
	merged.Problems = slices.Concat(merged.Problems, missing).Sorted()
	if len(v.namedAfterCredential) > 0 {
		merged.Problems.Add(diag.Warning, diag.Place{}, "the plan leaves out the resources whose names come from a value that is named like a credential",
			"if that value is no secret, rename it")
	}
	for _, d := range v.uncompared {
		planned := emptyResource(d.ID, d)
		planned.Plan.Warn(whyUncompared(d.ID))
		for _, key := range slices.Sorted(maps.Keys(d.Values)) {
			planned.Changes = append(planned.Changes, &plan.Change{Edit: policy.Edit{Key: key, Before: notShown, After: d.Values[key]}})
		}
		at := slices.IndexFunc(merged.Runs, func(run *result.Run) bool { return run.Connection == d.Connection })
		if at < 0 {
			at, merged.Runs = len(merged.Runs), append(merged.Runs, &result.Run{Connection: d.Connection, Plan: &plan.Plan{}})
		}
		merged.Runs[at].Resources = append(merged.Runs[at].Resources, planned)
	}
}

func whyUncompared(id resource.ID) string {
	what, list := "nothing in tenant "+id.Tenant(), "tenants"
	if id.Tenant() == "" {
		what, list = "no such resource", "kinds"
	}
	return fmt.Sprintf("not compared with the cluster, because the target branch declares %s; run `pulsync plan` with your own credentials, or state the source's scope.%s", what, list)
}
