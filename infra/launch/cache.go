package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/lockedfile"
)

// cache is the ignored .cache directory at the module root.
type cache string

// findCache searches upward from the working directory, and then from the executable, because tests change directory.
func findCache() (cache, error) {
	workDir, _ := os.Getwd()
	executable, _ := os.Executable()
	for _, dir := range []string{workDir, filepath.Dir(executable)} {
		for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if exists(filepath.Join(dir, "go.mod")) && exists(filepath.Join(dir, "infra", "launch")) {
				path := filepath.Join(dir, ".cache")
				return cache(path), os.MkdirAll(path, 0o755)
			}
		}
	}
	return "", errors.New("run this from inside the pulsync repository")
}

// ensure returns the directory called name, calling install to fill it unless
// an earlier call finished doing so. Completion is marked with a file rather
// than a rename because a conda environment cannot be moved.
func (c cache) ensure(name string, install func(dir string) error) (string, error) {
	dir := filepath.Join(string(c), name)
	marker := filepath.Join(dir, ".complete")
	if exists(marker) {
		return dir, nil
	}

	unlock, err := lockedfile.MutexAt(dir + ".lock").Lock()
	if err != nil {
		return "", err
	}
	defer unlock()
	if exists(marker) {
		return dir, nil
	}

	logf("installing %s into %s (once)", name, c)
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := install(dir); err != nil {
		return "", fmt.Errorf("install %s: %w", name, err)
	}
	return dir, os.WriteFile(marker, nil, 0o644)
}

// runInstaller shows the installer's output only if it fails.
func runInstaller(ctx context.Context, cmd *exec.Cmd) error {
	var output strings.Builder
	cmd.Stdout, cmd.Stderr = &output, &output
	installer, err := startChild(cmd, childOptions{})
	if err != nil {
		return err
	}
	defer installer.stop()

	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-installer.exited:
	}
	if installer.exitCode() != 0 {
		return fmt.Errorf("%s: %s\n%s", filepath.Base(cmd.Path), cmd.ProcessState, tail(output.String()))
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
