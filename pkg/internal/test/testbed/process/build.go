package process

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed"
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

	// Leaving out debug information makes linking much faster.
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", dir)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if testbed.Race() {
		// A race in a program under test must fail the test too. The detector needs cgo.
		build.Args, build.Env = append(build.Args, "-race"), append(build.Env, "CGO_ENABLED=1")
	}
	for name, binary := range binaries {
		*binary = filepath.Join(dir, name)
		build.Args = append(build.Args, functions+name)
	}
	if output, err := build.CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n%s", build, err, output)
		return 1
	}
	return m.Run()
}
