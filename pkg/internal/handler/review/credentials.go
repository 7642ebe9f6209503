package review

import (
	"context"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/source"
	"github.com/pulsync/pulsync/pkg/internal/source/load"
)

// credentialUses are the places where the target branch's templates put a credential from the source's values. A pull request's
// plan renders a placeholder there, while the cluster holds the credential, perhaps encoded and under a harmless-looking key.
type credentialUses struct {
	// edited has an entry for each policy that holds a credential. It is true if the pull request changes that policy.
	edited map[policyOn]bool
	// namedAfterCredential has the resources whose names contain a credential, under both the real and the placeholder name.
	namedAfterCredential map[resource.ID]bool
	// unknown is set if the branch cannot be rendered. Any live value may then hold a configured credential.
	unknown bool
}

// policyOn is a policy of a resource on one connection.
type policyOn struct {
	resourceOn
	key resource.Key
}

// valuesByResource indexes the declared values. Like the plan, it leaves out the connections that manifests define.
func (r *Reviewer) valuesByResource(loaded *load.Result) map[resourceOn]resource.Values {
	values := map[resourceOn]resource.Values{}
	for _, d := range loaded.Resources {
		if _, configured := r.app.Config.Connection(d.Connection); configured {
			values[resourceOn{d.Connection, d.ID}] = d.Values
		}
	}
	return values
}

// findCredentialUses renders the target branch with its real values, and compares that with its rendering with placeholders.
// The pull request's files are never rendered with the real values.
func (r *Reviewer) findCredentialUses(ctx context.Context, branch *source.Snapshot, base, merged *load.Result) (credentialUses, error) {
	uses := credentialUses{edited: map[policyOn]bool{}, namedAfterCredential: map[resource.ID]bool{}}
	if r.source.Values == nil && r.source.ValuesFiles == nil {
		return uses, nil
	}
	job := r.job(branch)
	job.Proposed = false
	trusted, err := r.app.Validate(ctx, job)
	if err != nil {
		return uses, err
	}
	if trusted.Unusable || base.Unusable {
		uses.unknown = r.source.Values != nil
		return uses, nil
	}
	actual, before, after := r.valuesByResource(trusted), r.valuesByResource(base), r.valuesByResource(merged)
	for at, values := range actual {
		if _, found := before[at]; !found {
			uses.namedAfterCredential[at.ID] = true
		}
		for key, value := range values {
			if value.JSON != before[at][key].JSON {
				uses.edited[policyOn{at, key}] = before[at][key].JSON != after[at][key].JSON
			}
		}
	}
	for at := range before {
		if _, found := actual[at]; !found {
			uses.namedAfterCredential[at.ID] = true
		}
	}
	return uses, nil
}

// concealCredentials hides the live values that hold a credential, and drops the changes that only a placeholder causes.
func (u credentialUses) concealCredentials(connection string, planned *result.Resource) {
	planned.Changes = slices.DeleteFunc(planned.Changes, func(change *plan.Change) bool {
		edited, holdsCredential := u.edited[policyOn{resourceOn{connection, planned.ID}, change.Key}]
		if !holdsCredential && !u.unknown || !change.Before.IsSet() {
			return false
		}
		change.Before = notShown
		return holdsCredential && !edited
	})
}
