package service

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAGroupReportsAnEndedServerAndLeavesNothing(t *testing.T) {
	g, err := NewGroup(t.TempDir(), "group-")
	check(t, err)
	lasting := exec.Command("sleep", "30")
	check(t, errors.Join(g.Start(exec.Command("echo", "no such flag")), g.Start(lasting)))
	if err := g.Await("sleep", func() error { return errors.New("not yet") }); err == nil || !strings.Contains(err.Error(), "no such flag") {
		t.Errorf("got %v, want the output of the server that ended", err)
	}
	g.Stop()
	if _, err := os.Stat(g.Dir); !errors.Is(err, os.ErrNotExist) || lasting.ProcessState.Exited() {
		t.Errorf("the folder: %v; the server: %v; want it gone, and killed", err, lasting.ProcessState)
	}
}

func TestAnInstalledProgramGoesBeforePATH(t *testing.T) {
	root := t.TempDir()
	check(t, os.CopyFS(root, fstest.MapFS{"go.mod": {}, ".cache/java/bin/javac": {Mode: 0o755}, "path/javac": {Mode: 0o755}}))
	t.Chdir(filepath.Join(root, "path"))
	t.Setenv("PATH", filepath.Join(root, "path"))
	for folder, want := range map[string]string{"java": ".cache/java/bin/javac", "other": "path/javac"} {
		if got, err := Program(folder, "javac"); got != filepath.Join(root, want) {
			t.Errorf("with the folder %s: got %q, %v, want %s", folder, got, err, want)
		}
	}
}
