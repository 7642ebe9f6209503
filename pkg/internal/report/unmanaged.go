package report

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
)

// Unmanaged lists what exists on a cluster and is claimed by no source.
type Unmanaged struct {
	Resources []UnmanagedResource `json:"resources"`
	// Unread describes what could not be read, and so may hide more unmanaged resources.
	Unread []string `json:"unread"`
}

// UnmanagedResource is a resource that no source manages, or that has policies which no source manages.
type UnmanagedResource struct {
	Connection string `json:"connection"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	// Managed means that only the policies are unmanaged.
	Managed  bool                     `json:"managed"`
	Policies map[string]*result.Value `json:"policies,omitempty"`
}

func (r *Report) addUnmanaged(run *result.Run) {
	if run.Unmanaged == nil {
		return
	}
	r.Unmanaged = cmp.Or(r.Unmanaged, &Unmanaged{Resources: []UnmanagedResource{}, Unread: []string{}})
	for _, text := range run.Unmanaged.Unread {
		r.Unmanaged.Unread = append(r.Unmanaged.Unread, text+r.connectionSuffix(run.Connection))
	}
	for _, u := range run.Unmanaged.Resources {
		described := UnmanagedResource{
			Connection: run.Connection, Kind: string(u.ID.Kind), Name: u.ID.Subject(), Managed: !u.Whole, Policies: map[string]*result.Value{},
		}
		for key, value := range u.Values {
			described.Policies[string(key)] = result.RedactedValue(policy.KindOf(u.ID.Kind), key, value)
		}
		r.Unmanaged.Resources = append(r.Unmanaged.Resources, described)
	}
}

func (r *Report) connectionSuffix(connection string) string {
	if r.severalClusters {
		return " on " + connection
	}
	return ""
}

// unmanagedLines returns lines that are not escaped yet.
func (r *Report) unmanagedLines() []string {
	if r.Unmanaged == nil {
		return nil
	}
	if len(r.Unmanaged.Resources)+len(r.Unmanaged.Unread) == 0 {
		return []string{"Nothing is unmanaged."}
	}
	lines := []string{"Unmanaged:"}
	for _, u := range r.Unmanaged.Resources {
		head := "  " + u.Kind + " " + u.Name + r.connectionSuffix(u.Connection)
		if u.Managed {
			head += " (only these policies)"
		}
		lines = append(lines, head)
		for _, key := range slices.Sorted(maps.Keys(u.Policies)) {
			lines = append(lines, "      "+key+": "+u.Policies[key].Text)
		}
	}
	return append(lines, withPrefix("  there may be more: ", r.Unmanaged.Unread)...)
}
