package load

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/base/secret"
	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/source"
)

func TestANamedFileMustHaveAManifest(t *testing.T) {
	for name, text := range (files{"README.md": "Read this.\n", "empty.yaml": ""}) {
		wantRefusal(t, loadFolder(t, files{name: text}, name), "the file has no manifest")
	}
	if result := loadFolder(t, files{".a.txt": doc(native, "PulsarTenant", "name: a")}, ".a.txt"); len(result.Resources) != 1 || len(result.Problems) > 0 {
		t.Errorf("got %q", result.Problems.Strings())
	}
}

func TestAManifestIsNoValuesFile(t *testing.T) {
	values := source.File{Path: "a.yaml", Data: []byte(doc(native, "PulsarTenant", "name: a"))}
	wantRefusal(t, loadFiles(Options{Values: []source.File{values}}), "a.yaml:2: this values file has a manifest")
}

func TestTheOutputOfATemplateThatWasNotRenderedIsHeld(t *testing.T) {
	template := templateDoc("kinds: [PulsarTenant]", doc(native, "PulsarNamespace", "name: '{{ .Name }}/n'"))
	snapshot := &source.Snapshot{Kubernetes: &source.Kubernetes{}, Files: []source.File{
		{Object: "a.PulsarTenant", Data: []byte(doc(native, "PulsarTenant", "name: a"))}, {Object: "t.PulsarTemplate", Data: []byte(template)},
	}}
	result := Load(snapshot, Options{Offline: true, Config: &config.Config{}, Values: []source.File{{Path: "v.yaml", Data: []byte("a: [")}}})
	if result.Gaps.ReasonToKeep([]string{"t.PulsarTemplate"}, nil) == "" || result.Gaps.StateOf("t.PulsarTemplate") != resource.Unreadable {
		t.Errorf("with unreadable values the gaps are %+v", result.Gaps)
	}

	l := &loader{Result: &Result{}, snapshot: snapshot, templating: templating{renderedSize: maxRendered + 1}}
	l.readFiles(snapshot.Files)
	if l.findGaps(); l.Gaps.ReasonToKeep([]string{"t.PulsarTemplate"}, nil) == "" || l.Gaps.ReasonToKeep([]string{"a.PulsarTenant"}, nil) != "" {
		t.Errorf("past the limits the gaps are %+v", l.Gaps)
	}
}

func TestAKindThatCannotBeListedIsHeld(t *testing.T) {
	gaps := loadSnapshot(&source.Snapshot{Kubernetes: &source.Kubernetes{UnservedKinds: []resource.ObjectKind{{Kind: "PulsarTopic"}}}}).Gaps
	for file, held := range map[string]bool{"a.PulsarTopic": true, "a.PulsarTopic.operator": false} {
		if recorded := []string{file}; gaps.Vanished(recorded) == held || (gaps.ReasonToKeep(recorded, nil) != "") != held {
			t.Errorf("%s: vanished: %t, hidden: %q", file, gaps.Vanished(recorded), gaps.ReasonToKeep(recorded, nil))
		}
	}
}

func TestATerminatingObjectHasNoSayOverWhatWasGeneratedForIt(t *testing.T) {
	const force = "pulsync.io/force-delete: 'true'"
	generated := resource.Meta{Files: []string{"a.PulsarTopic", "t.PulsarTemplate"}, Generated: true, CleanUp: true}
	for file, text := range (files{"a.PulsarTopic": doc(native, "PulsarTopic", "name: a/b/c"), "t.PulsarTemplate": templateDoc("", "x")}) {
		result := loadSnapshot(&source.Snapshot{Kubernetes: &source.Kubernetes{Deleting: []source.File{{Object: file, Data: []byte(text + annotated(force))}}}})
		if got := result.Gaps.Amend(generated); got.ForceDelete != (file == "t.PulsarTemplate") || len(result.Problems) > 0 {
			t.Errorf("%s gives %+v and %q", file, got, result.Problems.Strings())
		}
	}
}

func isTransient(result *Result) bool {
	return slices.ContainsFunc(result.Problems, func(p diag.Problem) bool { return p.Transient })
}

func TestAFailedSecretReadKeepsItsCause(t *testing.T) {
	for err, transient := range map[error]bool{retry.Transient(errors.New("timed out")): true, errors.New("not found"): false} {
		snapshot := snapshotOf(files{"a.yaml": doc(native, "PulsarConnection",
			"adminServiceURL: 'http://pulsar.invalid', authentication: {token: {secretRef: {name: s, key: k}}}") + "metadata: {name: own}"})
		snapshot.Secret = func(string, string) (secret.Text, error) { return "", err }
		if result := loadSnapshot(snapshot); isTransient(result) != transient || !slices.Equal(result.Unresolved, []string{"own"}) {
			t.Errorf("%v: got %+v, unresolved %q", err, result.Problems, result.Unresolved)
		}
	}
}

func TestAFailedDownloadKeepsItsCauseAndEndsWithTheRun(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if status, err := strconv.Atoi(r.URL.Path[1:]); err == nil {
			w.WriteHeader(status)
			return
		}
		cancel()
		<-r.Context().Done()
	}))
	defer server.Close()
	for _, c := range []struct {
		path, says string
		transient  bool
	}{{"503", "503", true}, {"429", "429", true}, {"404", "404", false}, {"hang", "context canceled", true}} {
		text := doc(native, "PulsarPackage", "packageURL: 'function://a/b/c@1', syncPolicy: Always, fileURL: '"+server.URL+"/"+c.path+"'")
		result := Load(snapshotOf(files{"a.yaml": text}), Options{
			Context: ctx, Local: true, Source: config.Source{Connection: "main"}, Config: &config.Config{Connections: []config.Connection{{Name: "main"}}},
		})
		if len(result.Problems) != 1 || isTransient(result) != c.transient || !strings.Contains(result.Problems[0].Message, c.says) {
			t.Errorf("%s: got %+v", c.path, result.Problems)
		}
	}
}

func TestARedirectKeepsTLSAndTheFirstURLToItself(t *testing.T) {
	allow := func(string) error { return nil }
	first := httptest.NewRequest(http.MethodGet, "https://a.invalid/code?signature=s", nil)
	if err := checkRedirect(httptest.NewRequest(http.MethodGet, "http://b.invalid/", nil), []*http.Request{first}, allow); err == nil {
		t.Error("a redirect to http is followed")
	}
	next := httptest.NewRequest(http.MethodGet, "https://b.invalid/", nil)
	next.Header.Set("Referer", first.URL.String())
	if err := checkRedirect(next, []*http.Request{first}, allow); err != nil || next.Referer() != "" {
		t.Errorf("got %v, and the referrer %q", err, next.Referer())
	}
}
