package load

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/source"
	"github.com/pulsync/pulsync/pkg/manifest"
)

const native, operator = manifest.APIVersion, manifest.OperatorAPIVersion

func doc(apiVersion, kind, spec string) string {
	return "---\napiVersion: " + apiVersion + "\nkind: " + kind + "\nspec: {" + spec + "}\n"
}

func loadText(texts ...string) *Result {
	snapshot := &source.Snapshot{}
	for i, text := range texts {
		snapshot.Documents = append(snapshot.Documents, source.Document{Path: string(rune('a'+i)) + ".yaml", Data: []byte(text)})
	}
	return Load(snapshot, Options{Source: config.Source{Connection: "main"}, Config: &config.Config{Connections: []config.Connection{{Name: "main"}}}})
}

func valuesOf(t *testing.T, result *Result) map[resource.Key]string {
	t.Helper()
	if result.Problems.HasErrors() || len(result.Resources) != 1 {
		t.Fatalf("want one valid resource, got %d and %v", len(result.Resources), result.Problems.Strings())
	}
	values := map[resource.Key]string{}
	for key, value := range result.Resources[0].Values {
		values[key] = value.JSON
	}
	return values
}

func TestDialects(t *testing.T) {
	spec := "name: a/b, retentionSize: 1Gi, backlogQuotaLimitSize: 1Mi, backlogQuotaLimitTime: 1h, backlogQuotaRetentionPolicy: producer_exception"
	size := `{"limitSize":1048576,"limitTime":-1,"policy":"producer_exception"}`
	for _, c := range []struct {
		apiVersion string
		values     map[resource.Key]string
		mode       resource.Mode
		cleanUp    bool
		warnings   int
	}{
		{native, map[resource.Key]string{
			"retention": `{"retentionTimeInMinutes":-1,"retentionSizeInMB":1024}`, "backlogQuotaSize": size,
			"backlogQuotaTime": `{"limitSize":-1,"limitTime":3600,"policy":"producer_exception"}`,
		}, resource.Owned, false, 0},
		{operator, map[resource.Key]string{
			"retention": `{"retentionTimeInMinutes":-1,"retentionSizeInMB":1074}`, "backlogQuotaSize": size,
		}, resource.Operator, true, 1},
	} {
		result := loadText(doc(c.apiVersion, "PulsarNamespace", spec))
		if diff := cmp.Diff(c.values, valuesOf(t, result)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.apiVersion, diff)
		}
		if d := result.Resources[0]; d.Mode != c.mode || d.CleanUp != c.cleanUp || len(result.Problems) != c.warnings {
			t.Errorf("%s: mode %s, cleanUp %v, problems %v", c.apiVersion, d.Mode, d.CleanUp, result.Problems.Strings())
		}
	}
}

func TestRefusals(t *testing.T) {
	for spec, want := range map[string]string{
		"name: a/b, retentionTime: 30s, retentionSize: 1Gi": "spec.retentionTime: 30s rounds to 0",
		`name: a/b, retentionTime: "0"`:                     "must both be 0, or neither",
		"name: a/b, retentionSize: 1024":                    "less than the 1Mi",
		"name: a/b, messageTTL: 500ms":                      "rounds to 0",
		"name: a/b, messageTTL: 99999d":                     "longer than the broker can store",
		"name: a/b, messageTtl: 1h":                         `spec.messageTtl: unknown field; did you mean "messageTTL"?`,
		"name: a/b, messageTTL: 1h, messageTTL: 2h":         "duplicate key",
		"name: a/b, maxProducersPerTopic: -1":               "use 0 or more",
		"name: a/b, maxProducersPerTopic: 010":              "leading zero",
		"name: a/b, maxProducersPerTopic: 9999999999":       "out of range",
		"name: a/b, deduplication: maybe":                   "write true or false",
		"name: a/b, backlogQuotaLimitSize: 1Gi":             "spec.backlogQuotaRetentionPolicy: is required",
		"name: a/b, topicAutoCreationConfig: {allow: true}": "topicAutoCreationConfig.type: is required",
		"name: a/b, lifecyclePolicy: KeepAfterDelete":       `did you mean "KeepAfterDeletion"?`,
		"name: a/b, connectionRef: {name: mian}":            `did you mean "main"?`,
		"name: a/b/c":                                       "write tenant/namespace",
		"name: ../b":                                        "write tenant/namespace",
		"messageTTL: 1h":                                    "spec.name: is required",
	} {
		result := loadText(doc(native, "PulsarNamespace", spec))
		errors := result.Problems.Of(diag.Error)
		if len(errors) != 1 || !strings.Contains(errors[0].String(), want) || errors[0].Line != 4 || !strings.Contains(errors[0].String(), "; ") {
			t.Errorf("%s: got %q, want one error on line 4 with %q", spec, errors.Strings(), want)
		}
		if !result.Unusable && result.Resources[0].Refused == "" {
			t.Errorf("%s: the resource is not refused", spec)
		}
	}
}

func TestManifestsMergeByPulsarName(t *testing.T) {
	topic := func(spec string) string { return doc(native, "PulsarTopic", spec) }
	merged := loadText(topic("name: a/b/c, messageTTL: 60m"), topic("name: persistent://a/b/c, messageTTL: 1h, maxProducers: 0"))
	if diff := cmp.Diff(map[resource.Key]string{"messageTTL": "3600", "maxProducers": "0"}, valuesOf(t, merged)); diff != "" {
		t.Error(diff)
	}
	conflicting := loadText(topic("name: a/b/c, messageTTL: 1h"), topic("name: a/b/c, messageTTL: 2h"))
	want := "b.yaml:4: spec.messageTTL: disagrees with a.yaml:4, which declares the same resource; make them equal, or keep one"
	if !slices.Equal(conflicting.Problems.Strings(), []string{want}) || conflicting.Resources[0].Refused == "" {
		t.Errorf("got %q", conflicting.Problems.Strings())
	}
}

func TestOneFaultIsReportedOnceAndByName(t *testing.T) {
	topic := func(spec string) string { return doc(native, "PulsarTopic", "name: a/b/c, "+spec) }
	grant := func(actions string) string {
		return doc(native, "PulsarPermission", "resourceType: namespace, resourceName: a/b, roles: [app], actions: "+actions)
	}
	for want, texts := range map[string][]string{
		`spec.actions[0]: "prodcue" is not a known value`:  {grant("[prodcue]")},
		`"app" disagrees with a.yaml:4`:                    {grant("[produce]"), grant("[consume]")},
		`spec.properties: "team" disagrees with a.yaml:4`:  {topic("properties: {a: x, team: x}"), topic("properties: {a: x, team: y}")},
		"offloadPolicies: has thresholds without a driver": {topic("offloadPolicies: {managedLedgerOffloadThresholdInBytes: 1}")},
	} {
		if got := loadText(texts...).Problems.Strings(); len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("got %q, want only %q", got, want)
		}
	}
}

func TestPastedTextIsRefusedWithItsCause(t *testing.T) {
	const head = "apiVersion: pulsync.io/v1alpha1\n"
	for text, want := range map[string]string{
		"```yaml\n" + head + "```\n":                                 "remove the Markdown fence",
		head + "kind:\u00a0PulsarTopic\nspec: {}\n":                  "replace the no-break space",
		"{\n  // ours\n  \"apiVersion\": \"pulsync.io/v1alpha1\"\n}": "remove the comment",
		head + "spec: {}\n":                                          "kind: is required",
	} {
		wantRefusal(t, loadText(text), want)
	}
}

func TestABareNoInValuesIsNotGuessed(t *testing.T) {
	values := source.Document{Path: "v.yaml", Data: []byte("country: 'no'\non: 1\ntopics:\n- enabled: no\n")}
	wantRefusal(t, loadFiles(Options{Values: []source.Document{values}}), `v.yaml:4: topics[0].enabled: no could be a boolean or text; write false, or "no" in quotes`)
}

func TestWarningsAboutTheWholeSourceComeOnce(t *testing.T) {
	text := doc(native, "PulsarTenant", "name: a, connectionRef: {name: far}") + doc(native, "PulsarTenant", "name: b, connectionRef: {name: far}")
	got := Load(&source.Snapshot{Documents: []source.Document{{Path: "a.yaml", Data: []byte(text)}}}, Options{
		Config: &config.Config{}, Offline: true, Selects: func(*resource.Declared) bool { return false },
	}).Problems.Of(diag.Warning).Strings()
	if len(got) != 2 || !strings.HasPrefix(got[0], "the selectors match no declared resource") || !strings.Contains(got[1], `no connection is named "far"`) {
		t.Errorf("got %q", got)
	}
}

func TestTheSystemNamespaceIsKnownWithoutAConnection(t *testing.T) {
	text := doc(native, "PulsarTopic", "name: acme/a/t, shadowTopics: ['persistent://acme/own/ledger']")
	snapshot := &source.Snapshot{Documents: []source.Document{{Path: "a.yaml", Data: []byte(text)}}}
	got := Load(snapshot, Options{Offline: true, Config: &config.Config{SystemNamespace: "acme/own"}}).Problems.Of(diag.Error).Strings()
	if len(got) != 1 || !strings.Contains(got[0], "reaches pulsync's own state") {
		t.Errorf("got %q", got)
	}
}
