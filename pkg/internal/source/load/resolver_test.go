package load

import "testing"

func TestAPathIsFoundBesideItsManifest(t *testing.T) {
	for file, want := range map[string]string{
		"pulsar/a.yaml":                "lib/f.jar",
		"/srv/pulsar/a.yaml":           "/srv/lib/f.jar",
		"C:/srv/pulsar/a.yaml":         "C:/srv/lib/f.jar",
		"//server/share/pulsar/a.yaml": "//server/share/lib/f.jar",
	} {
		if got := relativeTo(file, "../lib/f.jar"); got != want {
			t.Errorf("relative to %s: got %s, want %s", file, got, want)
		}
	}
}
