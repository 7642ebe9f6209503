package load

import (
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/pulsync/pulsync/pkg/internal/source"
)

func TestKeptManifestsHideWhatPlansHide(t *testing.T) {
	for text, want := range map[string]string{
		doc(native, "PulsarGeoReplication", "clusterName: west, clusterParamsOverride: {brokerClientSslFactoryPluginParams: MARKER}"):   "(hidden)",
		doc(native, "PulsarPackage", "packageURL: 'function://a/b/c@1', fileURL: 'https://code.invalid/a.jar?signature=MARKER'"):        "https://code.invalid/a.jar?[redacted]",
		doc(native, "PulsarFunction", "tenant: a, namespace: b, name: c, jar: {url: 'https://me:MARKER@code.invalid/a.jar'}"):           "https://[redacted]@code.invalid/a.jar",
		doc(native, "PulsarSink", "tenant: a, namespace: b, name: c, transformFunction: 'https://code.invalid/a.jar?signature=MARKER'"): "https://code.invalid/a.jar?[redacted]",
	} {
		kept := loadFiles(Options{KeepManifests: true}, source.Document{Path: "a.yaml", Data: []byte(text)}).Manifests
		shown, err := yaml.Marshal(kept[0].Root)
		if err != nil || strings.Contains(string(shown), "MARKER") || !strings.Contains(string(shown), want) {
			t.Errorf("got %s and %v, want %s", shown, err, want)
		}
	}
}
