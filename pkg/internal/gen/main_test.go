package main

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
)

func TestGeneratedFilesAreFresh(t *testing.T) {
	t.Chdir(must.RepoPath("."))
	for path, want := range must.Value(generate())(t) {
		if got, _ := os.ReadFile(path); !bytes.Equal(got, want) {
			t.Errorf("%s is stale; run make generate", path)
		}
	}
}

func TestAListOfKindsIsRewrittenWhole(t *testing.T) {
	const comment = "  # `make generate` lists each operator kind as {KIND: PLURAL}\n"
	got := kindList.ReplaceAllStringFunc("list:\n"+comment+"  - stale\nnext: [kept]\n", rewriteList)
	for text, want := range map[string]bool{
		"list:\n" + comment + "  - {PulsarConnection: pulsarconnections}\n": true,
		"  - {PulsarNSIsolationPolicy: pulsarnsisolationpolicies}\n":        true,
		"  - {PulsarTopic: pulsartopics}\nnext: [kept]\n":                   true,
		"PulsarSubscription": false,
		"stale":              false,
	} {
		if strings.Contains(got, text) != want {
			t.Errorf("containing %q should be %t in:\n%s", text, want, got)
		}
	}
}

// These are the parts of a kind that cannot be generated.
func TestEveryKindIsRegisteredWhole(t *testing.T) {
	for stage, kind := range policy.Kinds() {
		if kind.Name != resource.Tenant && !kind.Name.IsClusterWide() && kind.Name.Parents() == nil {
			t.Errorf("%s has no traits; add a row to kindTraits in pkg/internal/core/resource/kind.go", kind.Name)
		}
		for _, parent := range kind.Name.Parents() {
			if at := policy.Stage(parent); at < 0 || at > stage {
				t.Errorf("%s must come after its parent %s in the list of kinds in pkg/internal/core/policy/kind.go", kind.Name, parent)
			}
		}
		if kind.Name.IsWorkload() && (config.Scope{Tenants: []string{"a"}}).Has(kind.Manifest, "a") {
			t.Errorf("%s runs code, so a scope of tenants must leave it out; add it to beyondTenant in pkg/internal/config", kind.Manifest)
		}
	}
}
