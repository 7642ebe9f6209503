package service

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
)

func TestAGroupReportsAnEndedServerAndLeavesNothing(t *testing.T) {
	g, err := NewGroup(t.TempDir(), "group-")
	must.NoError(t, err)
	running := exec.Command("sleep", "3600")
	must.NoError(t, errors.Join(g.Start(exec.Command("echo", "no such flag")), g.Start(running)))
	if err := g.Await("sleep", func() error { return errors.New("not yet") }); err == nil || !strings.Contains(err.Error(), "no such flag") {
		t.Errorf("got %v, want the output of the server that ended", err)
	}
	g.Stop()
	if _, err := os.Stat(g.Dir); !errors.Is(err, os.ErrNotExist) || running.ProcessState.Exited() {
		t.Errorf("the folder: %v; the server: %v; want it gone, and killed", err, running.ProcessState)
	}
}

func TestAnInstalledProgramGoesBeforePATH(t *testing.T) {
	root := t.TempDir()
	must.NoError(t, os.CopyFS(root, fstest.MapFS{".cache/java/bin/javac": {Mode: 0o755}, "path/javac": {Mode: 0o755}}))
	t.Setenv("PATH", filepath.Join(root, "path"))
	for folder, want := range map[string]string{"java": ".cache/java/bin/javac", "other": "path/javac"} {
		if got, err := lookUp(filepath.Join(root, ".cache"), folder, "javac"); got != filepath.Join(root, want) {
			t.Errorf("with the folder %s: got %q, %v, want %s", folder, got, err, want)
		}
	}
}
