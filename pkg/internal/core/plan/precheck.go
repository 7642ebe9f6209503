package plan

import (
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// precheck fails the changes to existing resources that the broker would refuse. It reports false, and changes nothing, while it lacks facts.
func (x examiner) precheck() (done bool) {
	refused := map[*Change]error{}
	for _, r := range x.Resources {
		if !r.Live.Exists {
			continue
		}
		for _, change := range r.Writable() {
			// The check goes by the live values, so it does not hold if the plan changes one that it depends on.
			if p := r.Kind().Policy(change.Key); p.Precheck == nil || !change.After.IsSet() || x.changesAny(r.ID, p.PrecheckDependsOn) {
				continue
			}
			if err, _ := x.facts.Refusals.get(Write{Setting{r.ID, change.Key}, change.After}); err != nil {
				refused[change] = err
			}
		}
	}
	if x.facts.hasOpenQuestions() {
		return false
	}
	for change, err := range refused {
		change.Failure = err
	}
	return true
}

// changesAny reports whether the plan changes one of the named policies on a resource or on an ancestor.
func (p *Plan) changesAny(id resource.ID, policies []string) bool {
	return len(policies) > 0 && slices.ContainsFunc(append(id.Ancestors(), id), func(id resource.ID) bool {
		r := p.byID[id]
		return r != nil && slices.ContainsFunc(r.Changes, func(c *Change) bool { return slices.Contains(policies, c.Key.Policy()) })
	})
}
