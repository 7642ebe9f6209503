package service

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Program looks in the folder of .cache where make test installs what PATH has no working copy of, and then on PATH.
func Program(folder, name string) (string, error) {
	if root, err := ModuleRoot(); err == nil {
		if path, err := exec.LookPath(filepath.Join(root, ".cache", folder, "bin", name)); err == nil {
			return path, nil
		}
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("%s is not in .cache/%s: run make test, or put it on PATH: %w", name, folder, err)
	}
	return path, nil
}

// ModuleRoot is the nearest folder with a go.mod, from the working directory up.
func ModuleRoot() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("the working directory is not inside the module")
}
