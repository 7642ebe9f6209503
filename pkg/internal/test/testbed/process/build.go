package process

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

const functions = "github.com/pulsync/pulsync/functions/"

// BuildAndRun is the body of a TestMain. It builds pulsync once, stores its
// path in binary, runs the tests and returns their exit code.
func BuildAndRun(m *testing.M, binary *string) int {
	return BuildAllAndRun(m, map[string]*string{"pulsync": binary})
}

// BuildAllAndRun is BuildAndRun for several programs, by their names under functions/.
func BuildAllAndRun(m *testing.M, binaries map[string]*string) int {
	dir, err := os.MkdirTemp("", "pulsync-binary-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(dir)

	// Without debug information they link much sooner.
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", dir)
	build.Args = append(build.Args, buildFlags...)
	for name, binary := range binaries {
		*binary = filepath.Join(dir, name)
		build.Args = append(build.Args, functions+name)
	}
	build.Env = append(os.Environ(), buildEnv)
	if output, err := build.CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n%s", build, err, output)
		return 1
	}
	return m.Run()
}
