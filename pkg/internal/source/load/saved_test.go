package load

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/source/folder"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
)

// serverMetadata is what an API server adds.
const serverMetadata = `  namespace: team
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: |
      {"apiVersion":"pulsync.io/v1alpha1","kind":"PulsarTopic"}
  creationTimestamp: "2026-01-31T09:00:00Z"
  finalizers: [pulsync.io/finalizer]
  generation: 2
  managedFields:
  - {apiVersion: pulsync.io/v1alpha1, fieldsType: FieldsV1, fieldsV1: {"f:spec": {.: {}}}, manager: kubectl, operation: Update}
  resourceVersion: "812"
  uid: 6f1c1c1e-0000-4000-8000-000000000000
`

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := "apiVersion: pulsync.io/v1alpha1\nkind: PulsarTopic\nmetadata:\n  name: c\nspec:\n  name: a/b/é\n  messageTTL: 1h\n  deduplication: false\n"
	utf16, bigEndian := []byte{0xff, 0xfe}, []byte{0xfe, 0xff}
	for _, r := range clean {
		utf16, bigEndian = append(utf16, byte(r), byte(r>>8)), append(bigEndian, byte(r>>8), byte(r))
	}
	indented := "  " + strings.ReplaceAll(clean, "\n", "\n  ")
	for variant, text := range map[string]string{
		"a byte-order mark":  "\ufeff" + clean,
		"UTF-16":             string(utf16),
		"UTF-16, big-endian": string(bigEndian),
		"CRLF":               strings.ReplaceAll(clean, "\n", "\r\n"),
		"empty documents":    "\n---\n# nothing\n---\n" + clean + "---\n",
		"YAML 1.1's no":      strings.Replace(clean, "false", "no", 1),
		"a null field":       clean + "  maxProducers:\n",
		"a merge key":        strings.Replace(clean, "  messageTTL: 1h\n", "  <<: {messageTTL: 1h, deduplication: true}\n", 1),
		"an alias":           strings.NewReplacer("name: c", "name: &ttl 1h", "messageTTL: 1h", "messageTTL: *ttl").Replace(clean),
		"a List":             "apiVersion: v1\nkind: List\nmetadata: {resourceVersion: \"\"}\nitems:\n-\n" + indented,
		"kubectl's output":   strings.Replace(clean, "  name: c\n", "  name: c\n"+serverMetadata, 1) + "status: {conditions: []}\n",
		"other tools":        "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n---\nreplicas: 2\n---\n" + clean,
		"JSON with tabs":     "{\n\t\"apiVersion\": \"pulsync.io/v1alpha1\",\n\t\"kind\": \"PulsarTopic\",\n\t\"spec\": {\"name\": \"a\\/b\\/\\u00e9\", \"messageTTL\": \"1h\", \"deduplication\": false}\n}",
	} {
		t.Run(variant, func(t *testing.T) {
			result := loadText(text)
			if warnings, usual := result.Problems.Of(diag.Warning), loadText(clean).Problems.Of(diag.Warning); len(warnings) != len(usual) {
				t.Errorf("warnings: %q", warnings.Strings())
			}
			if diff := cmp.Diff(valuesOf(t, loadText(clean)), valuesOf(t, result)); diff != "" || result.Resources[0].ID.Name != "persistent://a/b/é" {
				t.Errorf("%s\n%s", result.Resources[0].ID, diff)
			}
		})
	}
}

func TestAFolderAsPeopleKeepIt(t *testing.T) {
	tenant := func(name string) string { return doc(native, "PulsarTenant", "name: "+name) }
	root := t.TempDir()
	for name, text := range map[string]string{
		"a.yml":         tenant("a"),
		"deep/b.YAML":   tenant("b"),
		"c.json":        `{"apiVersion": "` + native + `", "kind": "PulsarTenant", "spec": {"name": "c"}}`,
		"..2026/d.yaml": tenant("d"),

		"README.md":             tenant("prose"),
		".hidden/e.yaml":        tenant("hidden"),
		"chart/deployment.yaml": "{{ if .Values.enabled }}\nkind: {{ .Values.kind }}: x\n{{ end }}\n",
		"tsconfig.json":         "{\n  // strict\n  \"strict\": true\n}\n",
		"kustomization.yaml":    "resources: [a.yml, deep/b.YAML, c.json, d.yaml]\n",
	} {
		must.WriteFile(t, filepath.Join(root, name), text)
	}
	// This is how Kubernetes mounts a ConfigMap.
	if err := errors.Join(os.Symlink("..2026", filepath.Join(root, "..data")), os.Symlink("..data/d.yaml", filepath.Join(root, "d.yaml"))); err != nil {
		t.Fatal(err)
	}
	snapshot := must.Value(folder.Paths{root}.Fetch(t.Context()))(t)
	result := Load(snapshot, Options{Source: config.Source{Connection: "main"}, Config: &config.Config{Connections: []config.Connection{{Name: "main"}}}})
	var names []string
	for _, d := range result.Resources {
		names = append(names, d.ID.Name)
	}
	if slices.Sort(names); !slices.Equal(names, []string{"a", "b", "c", "d"}) || result.Problems.HasErrors() {
		t.Errorf("got %v and %q", names, result.Problems.Strings())
	}
}
