// Package javacode builds a jar that tests deploy: the function Shout, the sink
// FileSink and the source Greeter. It needs javac.
package javacode

import (
	"archive/zip"
	"bytes"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/service"
)

//go:embed testdata/*.java
var sources embed.FS

var compiled struct {
	sync.Once
	classes fstest.MapFS
	err     error
}

// Jar returns the jar. Shout ends its answers with edition, so each edition is new code. Equal editions have equal bytes.
func Jar(t testing.TB, broker *testbed.Broker, edition string) []byte {
	t.Helper()
	compiled.Do(func() { compiled.classes, compiled.err = compile(t.TempDir(), broker.LibDir) })
	if compiled.err != nil {
		t.Fatal(compiled.err)
	}
	var jar bytes.Buffer
	archive := zip.NewWriter(&jar)
	for _, files := range []fs.FS{compiled.classes, fstest.MapFS{"edition": {Data: []byte(edition)}}} {
		if err := archive.AddFS(files); err != nil {
			t.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return jar.Bytes()
}

// Write puts the jar at a path.
func Write(t testing.TB, broker *testbed.Broker, path, edition string) {
	t.Helper()
	if err := os.WriteFile(path, Jar(t, broker, edition), 0o600); err != nil {
		t.Fatal(err)
	}
}

func compile(dir, libDir string) (fstest.MapFS, error) {
	if err := os.CopyFS(dir, sources); err != nil {
		return nil, err
	}
	files, _ := filepath.Glob(filepath.Join(dir, "testdata", "*.java"))
	// The launcher installs this Java where PATH has none, or too old a one.
	program, err := service.Program("java-17", "javac")
	if err != nil {
		return nil, err
	}
	javac := exec.Command(program, append([]string{"-proc:none", "--release", "17", "-cp", filepath.Join(libDir, "*"), "-d", dir}, files...)...)
	if output, err := javac.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("javac: %w\n%s", err, output)
	}
	classes := fstest.MapFS{}
	files, _ = filepath.Glob(filepath.Join(dir, "*.class"))
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		classes[filepath.Base(file)] = &fstest.MapFile{Data: data}
	}
	return classes, nil
}
