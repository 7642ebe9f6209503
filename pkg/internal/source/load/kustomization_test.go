package load

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/source/folder"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
)

type files = map[string]string

// loadFolder writes files to a temporary folder, and loads the folder or file of that name.
func loadFolder(t *testing.T, content files, name string) *Result {
	t.Helper()
	root := t.TempDir()
	for file, text := range content {
		must.WriteFile(t, filepath.Join(root, file), text)
	}
	return loadSnapshot(must.Value(folder.Paths{filepath.Join(root, name)}.Fetch(t.Context()))(t))
}

func TestKustomizations(t *testing.T) {
	const all, deployment = "resources: [a.yaml, ./b.yaml]\n", "apiVersion: apps/v1\nkind: Deployment\n"
	for name, c := range map[string]struct {
		more files
		// in is the folder that is read, and want a part of the error, if there is one.
		in, want string
	}{
		"every file":            {more: files{"base/K": all}},
		"nested lists":          {more: files{"base/K": all, "K": "resources: [base/]"}},
		"a plain overlay":       {more: files{"base/K": all, "prod/K": "resources: [../base]\nnamespace: prod"}},
		"empty fields":          {more: files{"base/K": all + "patches: []\nnamePrefix: ''\nlabels:"}},
		"another tool's folder": {more: files{"app/K": "resources: [d.yaml]\nnamePrefix: x\nhelmCharts: [{name: a}]", "app/d.yaml": deployment, "app/e.yaml": deployment}},
		"another kind's patch":  {more: files{"base/K": all + "patches: [{target: {kind: Deployment}, patch: x}, {path: p.yaml}]", "base/p.yaml": deployment}},
		"Flux's object":         {more: files{"base/K": "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nspec: {path: .}"}},

		"an unlisted file":      {more: files{"base/K": "resources: [a.yaml]"}, want: "b.yaml, which pulsync would apply"},
		"an unlisted folder":    {more: files{"base/K": all, "K": "kind: Kustomization"}, want: "does not list"},
		"a missing file":        {more: files{"base/K": "resources: [a.yaml, b.yaml, c.yaml]"}, want: `"c.yaml" is not among`},
		"a file that is unread": {more: files{"base/K": "resources: [a.yaml, b.yaml, c.txt]", "base/c.txt": doc(native, "PulsarTenant", "name: c")}, want: `"c.txt" is not among`},
		"an overlay":            {more: files{"base/K": all, "prod/K": "resources: [../base]"}, in: "prod", want: "outside the source"},
		"an overlay's bases":    {more: files{"base/K": all, "prod/K": "bases: [../base]"}, in: "prod", want: "outside the source"},
		"an overlay's patch":    {more: files{"base/K": all, "prod/K": "resources: [../base]\npatches: [{target: {kind: Pulsar.*}, patch: x}]"}, want: "patches: would change"},
		"a patch of all kinds":  {more: files{"base/K": all + "patches: [{target: {name: a}, patch: x}]"}, want: "patches: would change"},
		"a remote base":         {more: files{"base/K": "resources: [a.yaml, b.yaml, 'https://git.invalid/a?ref=b']"}, want: "remote resource"},
		"labels":                {more: files{"base/K": all + "commonLabels: {a: b}"}, want: "commonLabels: would change"},
		"a prefix":              {more: files{"base/K": all + "namePrefix: a-"}, want: "namePrefix: would change"},
		"components":            {more: files{"base/K": all + "components: [../c]"}, want: "components: would change"},
		"only a chart":          {more: files{"prod/K": "helmCharts: [{name: a}]"}, in: "prod", want: "helmCharts: would change"},
		"a syntax error":        {more: files{"base/K": "resources: [{{ a }}"}, want: "not valid YAML"},
	} {
		for _, base := range []string{"kustomization.yaml", "kustomization.yml", "Kustomization"} {
			content := files{"base/a.yaml": doc(native, "PulsarTenant", "name: a"), "base/b.yaml": doc(native, "PulsarTenant", "name: b")}
			for file, text := range maps.All(c.more) {
				content[strings.Replace(file, "K", base, 1)] = text
			}
			result := loadFolder(t, content, c.in)
			errors := result.Problems.Of(diag.Error)
			switch {
			case c.want == "" && (len(errors) > 0 || len(result.Resources) != 2 || result.Gaps.Hold != ""):
				t.Errorf("%s in %s: %q", name, base, result.Problems.Strings())
			case c.want != "" && (!result.Unusable || len(errors) != 1 || filepath.Base(errors[0].File) != base || !strings.Contains(errors[0].String(), c.want)):
				t.Errorf("%s in %s: got %q, want %q", name, base, errors.Strings(), c.want)
			}
		}
	}
}
