package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// dropped lists the names that are in the JSON list before and not in after.
func dropped(before, after resource.Value) []string {
	var had, has []string
	if json.Unmarshal([]byte(before.JSON), &had) != nil || json.Unmarshal([]byte(cmp.Or(after.JSON, "[]")), &has) != nil {
		return nil
	}
	return resource.Without(had, has)
}

// joinedRole finds an added role that consists of the names of removed ones, as when a comma is missing or a list is indented wrongly.
func joinedRole(added, removed []string) string {
	for _, role := range added {
		parts := strings.FieldsFunc(role, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
		if len(parts) > 1 && slices.ContainsFunc(parts, func(part string) bool { return slices.Contains(removed, part) }) {
			return role
		}
	}
	return ""
}

// findJoinedRoles asks for approval of the steps that replace several roles with one that joins their names.
func (d *Draft) findJoinedRoles(list *approvalList) {
	reason := func(r *Resource, role string) string {
		return fmt.Sprintf("%s%s gets the role %q in place of those that it seems to list, so check the commas and the indentation", r.ID, d.inFiles(r), role)
	}
	revocations := map[string][]*Resource{}
	for _, r := range d.Resources {
		if r.revokes() {
			revocations[r.ID.Name] = append(revocations[r.ID.Name], r)
		}
	}
	for _, r := range d.Resources {
		for _, change := range r.Writable() {
			if r.ID.Kind == resource.Tenant {
				if role := joinedRole(dropped(change.After, change.Before), dropped(change.Before, change.After)); role != "" {
					list.addForResource(reason(r, role), step{r, change})
				}
			}
			if !r.ID.Kind.IsAttached() || !change.Before.IsUnset() {
				continue
			}
			role := change.Key.Item()
			steps := []step{{r, change}}
			for _, old := range revocations[r.ID.Name] {
				if joinedRole([]string{role}, []string{resource.Key(old.ID.Part).Item()}) != "" {
					steps = append(steps, step{Resource: old})
				}
			}
			if len(steps) > 1 {
				list.addForResource(reason(r, role), steps...)
			}
		}
	}
}
