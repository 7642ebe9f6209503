package resource

import "slices"

// Exclusions are the policies that are set once and then left alone. A key may
// name a whole family. Its value lists the excluded parts, and is empty for the whole.
type Exclusions map[Key][]string

// Add excludes parts of a policy, or the whole policy if no part is given.
func (e Exclusions) Add(key Key, parts ...string) {
	known, present := e[key]
	if len(parts) == 0 || present && len(known) == 0 {
		e[key] = nil
		return
	}
	e[key] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(known, parts))))
}

// Whole reports whether all of a policy is excluded.
func (e Exclusions) Whole(key Key) bool {
	parts, present := e[key]
	family, familyPresent := e[Key(key.Policy())]
	return present && len(parts) == 0 || familyPresent && len(family) == 0
}
