// Package must holds the small helpers that all tests share. Each ends the test if it cannot do its job.
// The package imports only the standard library, so that any package's tests can use it without an import cycle.
package must

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// HangTimeout bounds a wait for something that is certain to happen. It exists to turn a hang into a failure
// with a message, and is far longer than even a slow machine needs.
const HangTimeout = 5 * time.Minute

// startDir is kept because a test may change the working directory. If it is unknown, RepoPath panics.
var startDir, _ = os.Getwd()

// NoError ends the test if err is not nil.
func NoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Value unwraps a call that returns a value and an error: must.Value(url.Parse(text))(t).
func Value[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		NoError(t, err)
		return value
	}
}

// ReadFile returns a file's content.
func ReadFile(t testing.TB, path string) string {
	t.Helper()
	return string(Value(os.ReadFile(path))(t))
}

// WriteFile writes a file, creates the folders above it if necessary, and returns path.
func WriteFile(t testing.TB, path, content string) string {
	t.Helper()
	NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// RepoPath turns a path relative to the repository's root, such as "docs/cli.md" or ".", into an absolute one.
// It panics if the program was started outside the repository.
func RepoPath(relative string) string {
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return filepath.Join(dir, relative)
		}
	}
	panic("the working directory is not inside the module")
}

// Context returns a context that ends with the test, or after HangTimeout.
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), HangTimeout)
	t.Cleanup(cancel)
	return ctx
}

// Eventually polls until condition is true. what completes the message "gave up waiting for ...".
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	if !poll(condition) {
		t.Fatalf("gave up waiting for %s", what)
	}
}

// EventuallyNoError polls until try succeeds. If it never does, the message has its last error.
func EventuallyNoError(t testing.TB, what string, try func() error) {
	t.Helper()
	var err error
	if !poll(func() bool { err = try(); return err == nil }) {
		t.Fatalf("gave up waiting for %s: %v", what, err)
	}
}

// poll starts with short pauses, for conditions in memory, and lengthens them, for those that ask a server.
func poll(condition func() bool) bool {
	deadline := time.Now().Add(HangTimeout)
	for pause := time.Millisecond; !condition(); pause = min(2*pause, 200*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}
