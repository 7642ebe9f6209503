package load

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/source"
	"github.com/pulsync/pulsync/pkg/internal/source/folder"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/allocation"
)

func allocatesLittle(t *testing.T, work func()) {
	t.Helper()
	allocation.AtMost(t, 128<<20, work)
}

func wantRefusal(t *testing.T, result *Result, want string) {
	t.Helper()
	if got := result.Problems.Of(diag.Error).Strings(); !result.Unusable || len(got) != 1 || !strings.Contains(got[0], want) {
		t.Errorf("got %.200q, want only %q", got[:min(len(got), 3)], want)
	}
}

func loadFiles(options Options, files ...source.Document) *Result {
	options.Config, options.Offline = &config.Config{}, true
	return Load(&source.Snapshot{Documents: files}, options)
}

// nestedAliases returns YAML whose nested aliases expand to 10^(levels+1) values.
func nestedAliases(levels int) string {
	text := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for level := 1; level <= levels; level++ {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", level, strings.Repeat(fmt.Sprintf("*a%d, ", level-1), 10))
	}
	return text
}

func TestDocumentsAreBoundedWhereverTheyComeFrom(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"nesting":                {strings.Repeat("[", 70) + strings.Repeat("]", 70), "nests deeper than 64 levels"},
		"nesting without end":    {strings.Repeat("[", 100_000), "exceeded max depth"},
		"millions of items":      {"[" + strings.Repeat("1,", 2_000_000) + "]", "more than 1000000 keys and items"},
		"an alias of itself":     {"padding: enough for the aliases of 64 levels\na: &a [*a]", "nests deeper than 64 levels"},
		"aliases of aliases":     {nestedAliases(9), "aliases expand"},
		"aliases of a long text": {"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a, ", 500) + "]", "aliases expand"},
		"many small towers":      {strings.Repeat("---\n"+nestedAliases(3), 20), "aliases expand"},
	} {
		t.Run(name, func(t *testing.T) {
			data := []byte(c.text)
			allocatesLittle(t, func() { wantRefusal(t, loadFiles(Options{}, source.Document{Path: "a.yaml", Data: data}), c.want) })
			allocatesLittle(t, func() { wantRefusal(t, loadFiles(Options{}, source.Document{Path: "a.yaml.tmpl", Data: data}), c.want) })
			allocatesLittle(t, func() {
				wantRefusal(t, loadFiles(Options{Values: []source.Document{{Path: "v.yaml", Data: data}}}), c.want)
			})
		})
	}
}

func TestALongKeyIsNotCopiedForEachItemBelowIt(t *testing.T) {
	values := source.Document{Path: "v.yaml", Data: []byte("? " + strings.Repeat("k", 1<<20) + "\n: [" + strings.Repeat("1, ", 1000) + "]")}
	allocatesLittle(t, func() {
		if problems := loadFiles(Options{Values: []source.Document{values}}).Problems; len(problems) > 0 {
			t.Errorf("got %.200q", problems.Strings())
		}
	})
}

// hugeFile creates a sparse file of one gigabyte.
func hugeFile(t *testing.T, base string) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), base)
	if err := os.WriteFile(name, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(name, 1<<30); err != nil {
		t.Fatal(err)
	}
	return name
}

func TestAHugeFileIsNotRead(t *testing.T) {
	name := hugeFile(t, "huge.yaml")
	allocatesLittle(t, func() {
		if _, err := (folder.Paths{filepath.Dir(name)}).Fetch(t.Context()); err == nil || !strings.Contains(err.Error(), "huge.yaml is larger than 8 MiB") {
			t.Errorf("got %v", err)
		}
	})
	snapshot, err := folder.Paths{}.Fetch(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	allocatesLittle(t, func() {
		result := Load(snapshot, Options{Config: &config.Config{}, Source: config.Source{ValuesFiles: []string{name}}})
		wantRefusal(t, result, "cannot read the values file: "+name+" is larger than 8 MiB")
	})
}

func TestHugeCodeIsNotRead(t *testing.T) {
	name := hugeFile(t, "huge.jar")
	server := httptest.NewServer(http.FileServer(http.Dir(filepath.Dir(name))))
	defer server.Close()
	snapshot, err := folder.Paths{}.Fetch(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	options := Options{Local: true, Source: config.Source{Connection: "main"}, Config: &config.Config{Connections: []config.Connection{{Name: "main"}}}}
	for _, location := range []string{"huge.jar", name, "file://" + name, server.URL + "/huge.jar"} {
		text := doc(native, "PulsarPackage", "packageURL: 'function://a/b/c@latest', fileURL: '"+location+"'")
		snapshot.Documents = []source.Document{{Path: filepath.Dir(name) + "/a.yaml", Data: []byte(text)}}
		allocatesLittle(t, func() {
			if got := Load(snapshot, options).Problems.Of(diag.Error).Strings(); len(got) != 1 || !strings.Contains(got[0], "larger than 512 MiB") {
				t.Errorf("%s: got %q", location, got)
			}
		})
	}
}

func TestASourcesTemplatesShareOneBudget(t *testing.T) {
	for _, spent := range []templateState{{renderedSize: maxRendered - 15}, {renderTime: maxRenderTime - time.Nanosecond}} {
		l := &loader{snapshot: &source.Snapshot{}, Result: &Result{}, templateState: spent}
		for range 5 {
			l.renderFile(source.Document{Path: "a.yaml.tmpl", Data: []byte(`{{ repeat 10 "#" }}`)})
		}
		l.findGaps()
		wantRefusal(t, l.Result, "the source's templates give more than 64 MiB, or take longer than 1m0s")
	}
}

func TestARunawayTemplateIsStoppedEarly(t *testing.T) {
	for text, want := range map[string]string{
		`{{ $s := repeat 1000000 "x" }}{{ range 9999 }}{{ $s }}{{ end }}`: "the output is larger than 8 MiB",
		`{{ $s := "x" }}{{ range 99 }}{{ $s = print $s $s }}{{ end }}`:    "larger than 4 MiB",
		`{{ until 9999999999 }}`: "too much memory",
	} {
		allocatesLittle(t, func() {
			wantRefusal(t, loadFiles(Options{}, source.Document{Path: "a.yaml.tmpl", Data: []byte(text)}), want)
		})
	}
}

func FuzzLoad(f *testing.F) {
	for _, seed := range []string{
		doc(native, "PulsarNamespace", "name: a/b, retentionTime: 7d, retentionSize: 1Gi, properties: {a: b}, offloadThresholdSize: 1Gi"),
		doc(operator, "PulsarTopic", "name: a/b/c, partitions: 3, <<: &m {messageTTL: 1h}, schemaInfo: {type: JSON, schema: '{}'}") + "status: *m\n",
		doc(native, "PulsarPermission", "resourceType: topic, resourceName: a/b/c, roles: [r], actions: [produce]"),
		doc(native, "PulsarSink", "tenant: a, namespace: b, name: c, configs: {a: [1, !!bool x]}"),
		doc(native, "PulsarConnection", "adminServiceURL: 'http://pulsar.invalid', authentication: {token: {value: t}}"),
		doc(native, "PulsarTenant", "name: a") + doc(native, "PulsarTemplate", "templates: [{objectTemplate: '{{ .Name }}', excludedPaths: [spec.a]}]"),
		doc(native, "PulsarTemplate", "templates: &t [{objectTemplate: a}], <<: {templates: *t}") + doc(native, "PulsarTemplate", "templates: *t"),
		`{"kind": "List", "items": [{"apiVersion": "pulsync.io/v1alpha1", "kind": "PulsarTenant", "spec": {"name": "\u0061"}}]}`,
		nestedAliases(2),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file := source.Document{Path: "a.yaml", Data: data}
		for _, result := range []*Result{loadFiles(Options{}, file), loadFiles(Options{Values: []source.Document{file}})} {
			errors := result.Problems.Of(diag.Error)
			if len(errors) > 0 && result.Gaps.HoldAbsent == "" || len(errors) == 0 && result.Unusable {
				t.Errorf("the errors %q do not fit the gaps %+v", errors.Strings(), result.Gaps)
			}
			for _, problem := range errors {
				if problem.File != file.Path || problem.Line < 1 {
					t.Errorf("%q has no place", problem)
				}
			}
		}
	})
}
