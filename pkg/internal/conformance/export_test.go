package conformance

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pulsync/pulsync/pkg/internal/api"
	"github.com/pulsync/pulsync/pkg/internal/export"
	"github.com/pulsync/pulsync/pkg/internal/policy"
	"github.com/pulsync/pulsync/pkg/internal/resource"
	"github.com/pulsync/pulsync/pkg/internal/testbed/rig"
)

func TestExportRebuildsEveryEntry(t *testing.T) {
	for _, kind := range policy.Kinds() {
		t.Run(string(kind.Name), func(t *testing.T) {
			t.Parallel()
			original := stage(t, kind)
			declared := declarations(original.Source("samples").Declare(everySample(original, kind)...).Apply())
			subscribeWhereRated(original, declared)
			first := exportOf(original, declared)

			again := original.Source("export").File("export.yaml", first).Apply().Wrote()
			exported := declarations(again)
			for id, d := range declared {
				if exported[id] == nil {
					t.Fatalf("the export lacks %s:\n%s", id, first)
				}
				for key, want := range d.Values {
					p, got := kind.Policy(key), exported[id].Values[key]
					isSecret := p.Redact(want).JSON != want.JSON
					switch {
					case p.CreateOnly, p.WriteOnly:
					case isSecret && (got.IsSet() || !strings.Contains(first, string(key)+" is left out")):
						t.Errorf("%s of %s is not left out with a comment", key, id)
					case !isSecret && !p.Satisfied(want, got) && !p.Satisfied(resource.Value{}, want):
						t.Errorf("%s of %s is exported as %s, want %s", key, id, got.JSON, want.JSON)
					}
				}
			}

			empty := stage(t, kind)
			rebuilt := declarations(empty.Source("export").File("export.yaml", first).Apply())
			if diff := cmp.Diff(first, exportOf(empty, rebuilt)); diff != "" {
				t.Fatalf("the rebuilt cluster differs (-first +second):\n%s", diff)
			}
		})
	}
}

// subscribeWhereRated creates the subscriptions that have a rate. The broker lists no rates, so an export finds them by those.
func subscribeWhereRated(r *rig.Rig, declared map[resource.ID]*resource.Declared) {
	for id, d := range declared {
		for key := range d.Values {
			if strings.HasSuffix(key.Policy(), "subscriptionDispatchRates") {
				// This endpoint decodes the name twice.
				r.Hand("PUT", "persistent/"+id.Path()+"/subscription/"+api.Escape(api.Escape(key.Item())), "")
			}
		}
	}
}

// stage is a rig with what a kind's samples need.
func stage(t *testing.T, kind *policy.Kind) *rig.Rig {
	r := rig.New(t)
	r.Hand("PUT", "namespaces/$T/ns", "")
	r.EnsureCluster("west")
	r.Hand("POST", "tenants/$T", `{"allowedClusters":["standalone","west"]}`)
	if prepare := subjects[kind.Name].prepare; prepare != nil {
		prepare(r)
	}
	return r
}

// everySample gives each policy a resource of its own.
func everySample(r *rig.Rig, kind *policy.Kind) []rig.Manifest {
	var manifests []rig.Manifest
	for i, p := range kind.Policies {
		if p.Fields() != nil && p.Form.Samples.Needs == "" {
			base := subjects[kind.Name].spec(r, fmt.Sprint("e", i), p)
			manifests = append(manifests, rig.Kind(kind.Manifest, "<<: ["+p.Snippet(p.Form.Samples.Set)+", {"+base+"}]").Named(fmt.Sprint("e", i)))
		}
	}
	return manifests
}

func declarations(run *rig.Run) map[resource.ID]*resource.Declared {
	declared := map[resource.ID]*resource.Declared{}
	for _, r := range run.Outcome.Runs[0].Plan.Resources {
		declared[r.ID] = r.Declared
	}
	return declared
}

// exportOf exports the tenants of some resources, and those that have none.
func exportOf(r *rig.Rig, declared map[resource.ID]*resource.Declared) string {
	var scope export.Scope
	for id := range declared {
		if id.Tenant() != "" {
			id = resource.ID{Kind: resource.Tenant, Name: id.Tenant()}
		}
		if !slices.Contains(scope.Roots, id) {
			scope.Roots = append(scope.Roots, id)
		}
	}
	exported, err := export.Read(r.T.Context(), r.Admin(), scope)
	if err != nil {
		r.T.Fatal(err)
	}
	return r.Contract(exported.Text())
}
