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
	values := source.Document{Path: "a.yaml", Data: []byte(doc(native, "PulsarTenant", "name: a"))}
	wantRefusal(t, loadFiles(Options{Values: []source.Document{values}}), "a.yaml:2: this values file has a manifest")
}

func TestTheOutputOfATemplateThatWasNotRenderedIsHeld(t *testing.T) {
	template := templateDoc("kinds: [PulsarTenant]", doc(native, "PulsarNamespace", "name: '{{ .Name }}/n'"))
	snapshot := &source.Snapshot{Kubernetes: &source.Kubernetes{}, Documents: []source.Document{
		{Object: "a.PulsarTenant", Data: []byte(doc(native, "PulsarTenant", "name: a"))}, {Object: "t.PulsarTemplate", Data: []byte(template)},
	}}
	result := Load(snapshot, Options{Offline: true, Config: &config.Config{}, Values: []source.Document{{Path: "v.yaml", Data: []byte("a: [")}}})
	if result.Gaps.ReasonToKeep([]string{"t.PulsarTemplate"}, nil) == "" || result.Gaps.StateOf("t.PulsarTemplate") != resource.Unreadable {
		t.Errorf("with unreadable values the gaps are %+v", result.Gaps)
	}

	l := &loader{Result: &Result{}, snapshot: snapshot, templateState: templateState{renderedSize: maxRendered + 1}}
	l.readFiles(snapshot.Documents)
	if l.findGaps(); l.Gaps.ReasonToKeep([]string{"t.PulsarTemplate"}, nil) == "" || l.Gaps.ReasonToKeep([]string{"a.PulsarTenant"}, nil) != "" {
		t.Errorf("past the limits the gaps are %+v", l.Gaps)
	}
}

func TestAKindThatCannotBeListedIsHeld(t *testing.T) {
	gaps := loadSnapshot(&source.Snapshot{Kubernetes: &source.Kubernetes{UnservedKinds: []resource.ObjectKind{{Kind: "PulsarTopic"}}}}).Gaps
	for file, held := range map[string]bool{"a.PulsarTopic": true, "a.PulsarTopic.operator": false} {
		if recorded := []string{file}; gaps.Any(recorded, resource.Vanished) == held || (gaps.ReasonToKeep(recorded, nil) != "") != held {
			t.Errorf("%s: vanished: %t, hidden: %q", file, gaps.Any(recorded, resource.Vanished), gaps.ReasonToKeep(recorded, nil))
		}
	}
}

func TestATerminatingObjectHasNoSayOverWhatWasGeneratedForIt(t *testing.T) {
	const force = "pulsync.io/force-delete: 'true'"
	generated := resource.Meta{Files: []string{"a.PulsarTopic", "t.PulsarTemplate"}, Generated: true, CleanUp: true}
	for file, text := range (files{"a.PulsarTopic": doc(native, "PulsarTopic", "name: a/b/c"), "t.PulsarTemplate": templateDoc("", "x")}) {
		result := loadSnapshot(&source.Snapshot{Kubernetes: &source.Kubernetes{Deleting: []source.Document{{Object: file, Data: []byte(text + annotated(force))}}}})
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

func TestHowFarAFaultReaches(t *testing.T) {
	document := func(origin, text string) source.Document {
		if strings.HasSuffix(origin, ".yaml") {
			return source.Document{Path: "folder/" + origin, Data: []byte(text)}
		}
		return source.Document{Object: origin, Data: []byte(text)}
	}
	tenant := func(spec string) string { return doc(native, "PulsarTenant", spec) }
	const file, object = "b.yaml", "b.PulsarTenant"
	for _, c := range []struct {
		why, origin, text         string
		deleting, badValues       bool
		state                     resource.OriginState
		unusable, hold, holdsGone bool
	}{
		{why: "a valid file", origin: file, text: tenant("name: b")},
		{why: "an empty file keeps only its own resources", origin: file, state: resource.Unreadable},
		{why: "an invalid value may be a misspelt name", origin: file, text: tenant("name: b, adminRoles: {}"), holdsGone: true},
		{why: "a file without a name could be about anything", origin: file, text: tenant(""), unusable: true, hold: true, holdsGone: true},
		{why: "a file with an unknown connection", origin: file, text: tenant("name: b, connectionRef: {name: far}"), hold: true, holdsGone: true},
		{why: "a valid object", origin: object, text: tenant("name: b")},
		{why: "an object with an invalid value", origin: object, text: tenant("name: b, adminRoles: {}"), state: resource.Unreadable},
		{why: "an object without a name", origin: object, text: tenant(""), state: resource.Unreadable},
		{why: "an object with an unknown connection", origin: object, text: tenant("name: b, connectionRef: {name: far}"), state: resource.Unreadable},
		{why: "bad values could affect any object", origin: object, text: tenant("name: b"), badValues: true, hold: true},
		{why: "most errors of a deleted object do not matter", origin: object, text: tenant("adminRoles: {}"), deleting: true, state: resource.Deleting},
		{why: "a misspelt lifecycle does", origin: object, text: tenant("name: b, lifecyclePolice: KeepAfterDeletion"), deleting: true, state: resource.Deleting | resource.Unreadable},
		{why: "so does an invalid annotation", origin: object, text: tenant("name: b") + annotated("pulsync.io/suspend: maybe"), deleting: true, state: resource.Deleting | resource.Unreadable},
	} {
		other, snapshot := "a.yaml", &source.Snapshot{}
		if c.origin == object {
			other, snapshot.Kubernetes = "a.PulsarTenant", &source.Kubernetes{}
		}
		snapshot.Documents = []source.Document{document(other, tenant("name: a"))}
		if c.deleting {
			snapshot.Kubernetes.Deleting = []source.Document{document(c.origin, c.text)}
		} else {
			snapshot.Documents = append(snapshot.Documents, document(c.origin, c.text))
		}
		options := Options{Source: config.Source{Connection: "main"}, Config: &config.Config{Connections: []config.Connection{{Name: "main"}}}}
		if c.badValues {
			options.Values = []source.Document{{Path: "v.yaml", Data: []byte("a: [")}}
		}
		result := Load(snapshot, options)
		if gaps := result.Gaps; gaps.StateOf(c.origin) != c.state || gaps.StateOf(other) != resource.Present ||
			result.Unusable != c.unusable || (gaps.Hold != "") != c.hold || (gaps.HoldAbsent != "") != c.holdsGone {
			t.Errorf("%s: unusable: %t, gaps: %+v, problems: %q", c.why, result.Unusable, gaps, result.Problems.Strings())
		}
	}
}
