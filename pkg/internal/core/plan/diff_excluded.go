package plan

import (
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
)

// excludedValue plans a policy that is excluded from management. It is seeded: written once if it is unset, and never claimed.
func (x differ) excludedValue(p *policy.Policy, key resource.Key) {
	want, live := x.declared.Values[key], x.Live.Get(key)
	_, claimed := x.Next.Claims[key]
	delete(x.Next.Claims, key)
	switch {
	case !want.IsSet() || slices.Contains(x.Next.Seeded, key):
	case !x.Live.Exists:
		x.Changes = append(x.Changes, &Change{Edit: policy.Edit{Key: key, After: want}, Seeds: true})
	case claimed || p.WriteOnly || x.claimedElsewhere(key):
		x.Next.Seed(key)
	case live.Err != nil:
		x.fail(key, live, UnreadFailure(live.Err))
	case p.Satisfied(resource.Value{}, live) && !p.Satisfied(want, live):
		x.Changes = append(x.Changes, &Change{Edit: policy.Edit{Key: key, Before: live, After: want}, Seeds: true})
	default:
		x.Next.Seed(key)
	}
}

// seededElsewhere reports whether another source excludes the policy. No mode removes such a policy.
func (x differ) seededElsewhere(key resource.Key) bool {
	return slices.ContainsFunc(x.others, func(other *state.Record) bool { return slices.Contains(other.Seeded, key) })
}
