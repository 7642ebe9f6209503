package process

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

const mainPackage = "github.com/pulsync/pulsync/functions/pulsync"

// BuildAndRun is the body of a TestMain. It builds pulsync once, stores its
// path in binary, runs the tests and returns their exit code.
func BuildAndRun(m *testing.M, binary *string) int {
	dir, err := os.MkdirTemp("", "pulsync-binary-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(dir)

	*binary = filepath.Join(dir, "pulsync")
	// Without debug information it links much sooner.
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", *binary, mainPackage)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "build pulsync: %v\n%s", err, output)
		return 1
	}
	return m.Run()
}
