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

// credentialUses are the places where the target branch's templates put a credential from the source's values.
// A plan sees a placeholder there, while the cluster holds the credential, perhaps encoded and under a harmless key.
type credentialUses struct {
	// edited says of each such policy whether the pull request changes it.
	edited map[locatedPolicy]bool
	// namedAfterCredential has the resources whose very names differ, under both names.
	namedAfterCredential map[resource.ID]bool
	// unknown means that the branch cannot be rendered, so that any live value may hold a configured credential.
	unknown bool
}

type locatedPolicy struct {
	located
	key resource.Key
}

// valuesByResource leaves out the connections that manifests define, as the plan does.
func (r *Reviewer) valuesByResource(loaded *load.Result) map[located]resource.Values {
	values := map[located]resource.Values{}
	for _, d := range loaded.Resources {
		if _, configured := r.app.Config.Connection(d.Connection); configured {
			values[located{d.Connection, d.ID}] = d.Values
		}
	}
	return values
}

// findCredentialUses renders the target branch with its real values, and compares that with the rendering with placeholders.
// The pull request's files never see the real values.
func (r *Reviewer) findCredentialUses(ctx context.Context, branch *source.Snapshot, base, merged *load.Result) (credentialUses, error) {
	uses := credentialUses{edited: map[locatedPolicy]bool{}, namedAfterCredential: map[resource.ID]bool{}}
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
				uses.edited[locatedPolicy{at, key}] = before[at][key].JSON != after[at][key].JSON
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
		edited, holdsCredential := u.edited[locatedPolicy{located{connection, planned.ID}, change.Key}]
		if !holdsCredential && !u.unknown || !change.Before.IsSet() {
			return false
		}
		change.Before = notShown
		return holdsCredential && !edited
	})
}
