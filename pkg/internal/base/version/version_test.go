package version

import (
	"runtime/debug"
	"testing"
)

func TestRecorded(t *testing.T) {
	for module, want := range map[string]string{"v1.2.0": "v1.2.0", "(devel)": "dev", "": "dev"} {
		if got := fromBuildInfo(&debug.BuildInfo{Main: debug.Module{Version: module}}, true); got != want {
			t.Errorf("module version %q gives %q, want %q", module, got, want)
		}
	}
	if got := fromBuildInfo(nil, false); got != "dev" {
		t.Errorf("no build information gives %q, want dev", got)
	}
}
