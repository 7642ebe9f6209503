package service

import (
	"fmt"
	"os/exec"
	"path/filepath"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
)

// Program returns the path of a program. It looks first in .cache/folder, where make test installs a program
// that PATH has no working copy of, and then on PATH.
func Program(folder, name string) (string, error) {
	return lookUp(must.RepoPath(".cache"), folder, name)
}

func lookUp(cache, folder, name string) (string, error) {
	if path, err := exec.LookPath(filepath.Join(cache, folder, "bin", name)); err == nil {
		return path, nil
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("%s is not in .cache/%s: run make test, or put it on PATH: %w", name, folder, err)
	}
	return path, nil
}
