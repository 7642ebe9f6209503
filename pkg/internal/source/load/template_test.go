package load

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/source"
)

// templateDoc returns a PulsarTemplate whose template text starts on line 7.
func templateDoc(field, text string) string {
	return "apiVersion: " + native + "\nkind: PulsarTemplate\nspec:\n  " + field + "\n  templates:\n  - objectTemplate: |\n      " +
		strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n      ") + "\n"
}

func TestTemplateSelectors(t *testing.T) {
	manifests := doc(native, "PulsarNamespace", "name: t/a") + "metadata: {labels: {tier: gold}}\n" +
		doc(native, "PulsarNamespace", "name: t/a") + "metadata: {annotations: {note: 'any text, really'}}\n" +
		doc(native, "PulsarNamespace", "name: t/b") + "metadata: {labels: {tier: tin}}\n" + doc(native, "PulsarTenant", "name: t")
	for field, want := range map[string]string{
		"labelSelector: {}":     "t a b",
		"kinds: [PulsarTenant]": "t",
		"labelSelector: {matchExpressions: [{key: tier, operator: NotIn, values: [gold]}]}":                           "t b",
		"labelSelector: {matchExpressions: [{key: tier, operator: In, values: [tin, x]}]}":                            "b",
		"labelSelector: {matchExpressions: [{key: tier, operator: Exists}]}":                                          "a b",
		"labelSelector: {matchExpressions: [{key: tier, operator: DoesNotExist}]}":                                    "t",
		"labelSelector: {matchLabels: {tier: gold}}\n  annotationSelector: {matchLabels: {note: x}}":                  "",
		"labelSelector: {matchLabels: {tier: gold}}\n  annotationSelector: {matchLabels: {note: 'any text, really'}}": "a",
	} {
		result := loadText(manifests, templateDoc(field, doc(native, "PulsarTopic", "name: t/out/{{ .LocalName }} ")))
		var got []string
		for _, d := range result.Resources {
			if name, generated := strings.CutPrefix(d.ID.Name, "persistent://t/out/"); generated {
				got = append(got, name)
			}
		}
		if strings.Join(got, " ") != want || (len(result.Problems) > 0) != (want == "") {
			t.Errorf("%s: matched %v, want %q; %v", field, got, want, result.Problems.Strings())
		}
	}
}

func TestOutputFollowsItsTarget(t *testing.T) {
	result := loadText(
		doc(native, "PulsarConnection", "adminServiceURL: 'http://127.0.0.1:1'")+"metadata: {name: main}\n"+
			doc(native, "PulsarNamespace", "name: t/n")+doc(native, "PulsarTopic", "name: t/n/a, connectionRef: {name: main}")+"metadata: {labels: {team: x}}\n",
		templateDoc("kinds: [PulsarTopic]", doc(native, "PulsarTopic", "name: '{{ .Name }}-dlq'")+doc(native, "PulsarNamespace", "name: '{{ .Namespace }}'")))
	got := map[string]string{}
	for _, d := range result.Resources {
		got[d.ID.Path()] = d.Labels["team"] + " " + strings.Join(d.Files, " ")
		if d.ID.Path() == "t/n/a-dlq" && !strings.Contains(string(d.Spec()), `"connectionRef":{"name":"main"}`) {
			t.Errorf("the connection is not inherited: %s", d.Spec())
		}
	}
	if diff := cmp.Diff(map[string]string{"t/n": " a.yaml b.yaml", "t/n/a": "x a.yaml", "t/n/a-dlq": "x a.yaml b.yaml"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestTemplateFaultsMakeTheSourceUnusable(t *testing.T) {
	topic := doc(native, "PulsarTopic", "name: t/n/x")
	for text, want := range map[string]string{
		templateDoc("", "#\n{{ if }}"):                                                    "b.yaml:8: missing value for if",
		templateDoc("", "#\n{{ .Labels.tier }}"):                                          `b.yaml:8: at <.Labels.tier>: map has no entry for key "tier" (rendered for t/n)`,
		templateDoc("", "{{ range 9 }}\n{{ end }}\na: b: c"):                              "b.yaml:9: the rendered text: not valid YAML",
		templateDoc("", "name: x"):                                                        "b.yaml:7: kind \"\"",
		templateDoc("", doc(native, "PulsarConnection", "")):                              "is no Pulsar resource",
		templateDoc("labelSelecter: {}", topic):                                           "b.yaml:4: spec.labelSelecter: unknown field",
		templateDoc("labelSelector: {matchLabels: {a: }}", topic):                         "matchLabels.a: has no value",
		templateDoc("labelSelector: {matchExpressions: [{key: a, operator: In}]}", topic): "is required for In",
		templateDoc("", topic) + "    excludedPaths: [spec.nothing]":                      "b.yaml:11: spec.templates[0].excludedPaths[0]",
		strings.Replace(templateDoc("", topic), native, operator, 1):                      "this API group has no PulsarTemplate",
	} {
		result := loadText(doc(native, "PulsarNamespace", "name: t/n"), text)
		if got := result.Problems.Strings(); !result.Unusable || len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("unusable: %t, problems: %q; want %q", result.Unusable, got, want)
		}
	}
}

func TestValuesOfAGitSource(t *testing.T) {
	load := func(values string) *Result {
		snapshot := &source.Snapshot{Documents: []source.Document{
			{Path: "pulsar/n.yaml.tmpl", Data: []byte(doc(native, "PulsarNamespace", "name: 't/{{ .Values.n.a }}-{{ .Values.n.b }}-{{ len .Values.n }}'"))},
			{Path: "pulsar/v.yaml", Data: []byte(values)},
		}}
		snapshot.Open = func(name string, _ int64) ([]byte, error) {
			if name != "pulsar/v.yaml" || values == "" {
				return nil, fs.ErrNotExist
			}
			return []byte(values), nil
		}
		return Load(snapshot, Options{
			Config: &config.Config{Connections: []config.Connection{{Name: "main"}}},
			Source: config.Source{Connection: "main", Git: &config.Git{Path: "pulsar"}, ValuesFiles: []string{"v.yaml"}, Values: []byte(`{"n":{"b":2,"c":null}}`)},
		})
	}
	if result := load("\ufeffn: {a: 1e10, b: 1, c: 1}"); len(result.Problems) > 0 || result.Resources[0].ID.Name != "t/10000000000-2-2" {
		t.Errorf("got %v and %v", result.Resources, result.Problems.Strings())
	}
	for values, want := range map[string]string{"": "cannot read", "a: 1\na: 2": "pulsar/v.yaml:2: a: duplicate key", "[a]": "must be a mapping"} {
		result := load(values)
		if got := result.Problems.Strings(); !result.Unusable || len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("%q: got %q, want %q", values, got, want)
		}
	}
}
