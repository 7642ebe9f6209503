// Package gitrepo makes real Git repositories for tests and the demo, and sends the webhooks that a Git host would.
package gitrepo

import (
	"bytes"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Branch is the branch that a new repository is on.
const Branch = "main"

// Repo is a repository with a work tree.
type Repo struct {
	// Dir is the absolute path of the work tree.
	Dir string
}

// Init makes an empty repository in dir, and dir itself if need be.
func Init(dir string) (*Repo, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	repo := &Repo{Dir: dir}
	_, err = repo.Git("init", "--quiet", "--template=", "--initial-branch="+Branch)
	return repo, err
}

// URL is the repository's file:// address.
func (r *Repo) URL() string {
	return (&url.URL{Scheme: "file", Path: filepath.ToSlash(r.Dir)}).String()
}

// Commit writes files by their slash-separated paths, deletes those whose
// content is empty, and commits the whole work tree, changed or not.
func (r *Repo) Commit(message string, files map[string]string) (sha string, err error) {
	for name, content := range files {
		if err := r.write(name, content); err != nil {
			return "", err
		}
	}
	if _, err := r.Git("add", "--all", "--force"); err != nil {
		return "", err
	}
	if _, err := r.Git("commit", "--quiet", "--allow-empty", "--message", message); err != nil {
		return "", err
	}
	return r.Git("rev-parse", "HEAD")
}

func (r *Repo) write(name, content string) error {
	if !filepath.IsLocal(name) {
		return fmt.Errorf("%s is outside the repository", name)
	}
	file := filepath.Join(r.Dir, filepath.FromSlash(name))
	if content == "" {
		return os.Remove(file)
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	return os.WriteFile(file, []byte(content), 0o644)
}

// Git runs git in the repository, without the user's settings, and returns its trimmed output.
func (r *Repo) Git(args ...string) (string, error) {
	// These files are read from the home folder even when no configuration names them.
	isolation := []string{"-c", "core.attributesFile=" + os.DevNull, "-c", "core.excludesFile=" + os.DevNull}
	cmd := exec.Command("git", append(isolation, args...)...)
	cmd.Dir = r.Dir
	// Inside a Git hook, GIT_DIR and similar variables would point at the user's own repository.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "GIT_") })
	cmd.Env = append(cmd.Env,
		"GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0",
		"GIT_AUTHOR_NAME=pulsync", "GIT_AUTHOR_EMAIL=pulsync@example.com",
		"GIT_COMMITTER_NAME=pulsync", "GIT_COMMITTER_EMAIL=pulsync@example.com",
	)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", strings.Join(args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.TrimSpace(string(out)), nil
}
