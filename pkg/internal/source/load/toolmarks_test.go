package load

import (
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/source"
)

func annotated(annotations string) string { return "metadata: {annotations: {" + annotations + "}}\n" }

func loadSnapshot(snapshot *source.Snapshot) *Result {
	return Load(snapshot, Options{Local: true, Source: config.Source{Connection: "main"}, Config: &config.Config{Connections: []config.Connection{{Name: "main"}}}})
}

func TestKeepMarksOverrideTheLifecycle(t *testing.T) {
	specs := map[string]string{
		"PulsarTopic":         "name: a/b/c",
		"PulsarPermission":    "resourceType: namespace, resourceName: a/b, roles: [r], actions: [consume]",
		"PulsarResourceGroup": "name: g",
	}
	for metadata, kept := range map[string]bool{
		annotated("argocd.argoproj.io/sync-options: Prune=false"):                          true,
		annotated("argocd.argoproj.io/sync-options: 'ServerSideApply=true, Delete=false'"): true,
		annotated("argocd.argoproj.io/sync-options: Prune=confirm"):                        true,
		annotated("argocd.argoproj.io/sync-options: 'PruneLast=false,Prune=true'"):         false,
		annotated("kustomize.toolkit.fluxcd.io/prune: Disabled"):                           true,
		annotated("kustomize.toolkit.fluxcd.io/prune: enabled"):                            false,
		"metadata: {labels: {kustomize.toolkit.fluxcd.io/prune: disabled}}\n":              true,
		annotated("helm.sh/resource-policy: keep"):                                         true,
		annotated("helm.sh/hook: 'pre-install,pre-delete'"):                                true,
		annotated("config.kubernetes.io/local-config: 'false'"):                            false,
		annotated("argocd.argoproj.io/sync-wave: '1'"):                                     false,
	} {
		for kind, spec := range specs {
			for _, apiVersion := range apiVersions {
				result := loadText(doc(apiVersion, kind, spec+", lifecyclePolicy: CleanUpAfterDeletion") + metadata)
				if d := result.Resources[0]; d.CleanUp == kept || d.Suspended || len(result.Problems) > 0 {
					t.Errorf("%s %s with %s: cleans up: %t, suspended: %t, %q", apiVersion, kind, metadata, d.CleanUp, d.Suspended, result.Problems.Strings())
				}
			}
		}
	}
}

func TestMarksThatSayNotToApplySuspendOnlyFiles(t *testing.T) {
	for _, mark := range []string{
		"kustomize.toolkit.fluxcd.io/reconcile: disabled", "kustomize.toolkit.fluxcd.io/ssa: Ignore",
		"config.kubernetes.io/local-config: true", "argocd.argoproj.io/hook: Skip", "helm.sh/hook: test",
	} {
		snapshot := snapshotOf(map[string]string{"a.yaml": doc(operator, "PulsarTopic", "name: a/b/c") + annotated(mark)})
		if d := loadSnapshot(snapshot).Resources[0]; !d.Suspended || d.SuspendedBy != mark || d.CleanUp {
			t.Errorf("a file with %s gives %+v", mark, d)
		}
		snapshot.Kubernetes = &source.Kubernetes{}
		if d := loadSnapshot(snapshot).Resources[0]; d.Suspended || d.CleanUp {
			t.Errorf("a custom resource with %s gives %+v", mark, d)
		}
	}
}

func TestATemplatesMarksCoverWhatItGenerates(t *testing.T) {
	template := templateDoc("", doc(operator, "PulsarTopic", "name: '{{ .Name }}/t'"))
	namespace := doc(operator, "PulsarNamespace", "name: a/b")
	if kept := loadText(namespace, template+annotated("helm.sh/resource-policy: keep")).Resources; !kept[0].CleanUp || kept[1].CleanUp {
		t.Errorf("got %+v and %+v", kept[0], kept[1])
	}
	if suspended := loadText(namespace, template+annotated("pulsync.io/suspend: 'true'")).Resources; suspended[0].Suspended || !suspended[1].Suspended {
		t.Errorf("got %+v and %+v", suspended[0], suspended[1])
	}
}

func TestAPausedConnection(t *testing.T) {
	const pause = "cloud.streamnative.io/managed: 'false'"
	connection := func(name, namespace, annotations string) string {
		return doc(operator, "PulsarConnection", "adminServiceURL: 'http://pulsar.invalid'") +
			"metadata: {name: " + name + ", namespace: " + namespace + ", annotations: {" + annotations + "}}\n"
	}
	for text, want := range map[string]string{
		connection("main", "a", pause):                                  "main",
		connection("own", "a", pause):                                   "own",
		connection("own", "a", "pulsync.io/suspend: 'true'"):            "own",
		connection("own", "a", "") + connection("own", "a", pause):      "own",
		connection("own", "a", "") + connection("own", "b", pause):      "b/own",
		connection("own", "a", "cloud.streamnative.io/managed: 'true'"): "",
	} {
		paused := loadSnapshot(snapshotOf(map[string]string{"a.yaml": text})).Paused
		if len(paused) != min(len(want), 1) || want != "" && !strings.Contains(paused[want], "a.yaml") {
			t.Errorf("%s: got %q, want %q", text, paused, want)
		}
	}
	result := loadText(doc(operator, "PulsarTopic", "name: a/b/c") + annotated(pause))
	if got := result.Problems.Of(diag.Warning).Strings(); len(got) != 1 || !strings.Contains(got[0], "has no effect here") || result.Resources[0].Suspended {
		t.Errorf("got %q", got)
	}
}
