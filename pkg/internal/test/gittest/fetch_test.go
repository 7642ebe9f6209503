// Package gittest tests source/git against real repositories, over every transport. It needs git and ssh-keygen, but no broker.
package gittest

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/source"
	"github.com/pulsync/pulsync/pkg/internal/source/git"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/gitrepo"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
)

const lfsPointer = "version https://git-lfs.github.com/spec/"

type files = map[string]string

var transports = map[string]func(*testing.T, *gitrepo.Repo) config.Git{
	"file":  func(_ *testing.T, repo *gitrepo.Repo) config.Git { return config.Git{URL: repo.URL()} },
	"https": serveHTTPS,
	"ssh":   serveSSH,
}

func newRepo(t *testing.T) *gitrepo.Repo {
	t.Helper()
	repo, err := gitrepo.Init(filepath.Join(t.TempDir(), "it's a repo"))
	must.NoError(t, err)
	return repo
}

func commit(t *testing.T, repo *gitrepo.Repo, content files) string {
	t.Helper()
	sha, err := repo.Commit("change", content)
	must.NoError(t, err)
	return sha
}

func runGit(t *testing.T, repo *gitrepo.Repo, args ...string) string {
	t.Helper()
	out, err := repo.Git(args...)
	must.NoError(t, err)
	return out
}

func link(t *testing.T, repo *gitrepo.Repo, links files) {
	t.Helper()
	for name, target := range links {
		must.NoError(t, os.Symlink(target, filepath.Join(repo.Dir, name)))
	}
	commit(t, repo, nil)
}

func open(t *testing.T, settings config.Git) *git.Repository {
	t.Helper()
	settings.Branch = cmp.Or(settings.Branch, gitrepo.Branch)
	repository, err := git.New(settings)
	must.NoError(t, err)
	return repository
}

func expectFiles(t *testing.T, repository *git.Repository, want ...string) *source.Snapshot {
	t.Helper()
	snapshot, err := repository.Fetch(t.Context())
	must.NoError(t, err)
	var got []string
	for _, file := range snapshot.Documents {
		got = append(got, file.Path+"="+string(file.Data))
	}
	if !slices.Equal(got, want) {
		t.Errorf("files are %q, want %q", got, want)
	}
	return snapshot
}

func expectPermanent(t *testing.T, repository *git.Repository, mention string) error {
	t.Helper()
	snapshot, err := repository.Fetch(t.Context())
	if snapshot != nil || !retry.IsPermanent(err) || !strings.Contains(err.Error(), mention) {
		t.Fatalf("got %v (permanent: %t), want a permanent error that mentions %q", err, retry.IsPermanent(err), mention)
	}
	return err
}

func TestEveryTransport(t *testing.T) {
	for name, serve := range transports {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo := newRepo(t)
			settings := serve(t, repo)
			repository := open(t, settings)
			repository.Limits.Transferred = 64 << 10
			_ = expectPermanent(t, repository, "PULSYNC_GIT_BRANCH")

			commit(t, repo, files{"a.yaml": "1", "noise": noise(1 << 20)})
			_ = expectPermanent(t, repository, "to transfer")

			// The noise stays in the history and under a tag, so this passes only at depth 1 without tags.
			runGit(t, repo, "tag", "--annotate", "--message=old", "old")
			sha := commit(t, repo, files{"noise": ""})
			first := expectFiles(t, repository, "a.yaml=1")
			if first.Revision != sha {
				t.Errorf("revision is %s, want %s", first.Revision, sha)
			}
			if again := expectFiles(t, repository, "a.yaml=1"); &again.Documents[0].Data[0] != &first.Documents[0].Data[0] {
				t.Error("an unchanged head was fetched again")
			}

			commit(t, repo, files{"a.yaml": "", "b.yaml": "2"})
			expectFiles(t, repository, "b.yaml=2")
			runGit(t, repo, "reset", "--hard", sha)
			expectFiles(t, repository, "a.yaml=1")
			runGit(t, repo, "branch", "--move", "renamed")
			_ = expectPermanent(t, repository, "PULSYNC_GIT_BRANCH")

			settings.URL += "-absent"
			_ = expectPermanent(t, open(t, settings), "PULSYNC_GIT_URL")
		})
	}
}

func TestConcurrentFetches(t *testing.T) {
	repo := newRepo(t)
	commit(t, repo, files{"a.yaml": "1", ".lib/f.jar": "jar"})
	repository := open(t, config.Git{URL: repo.URL()})
	expectFiles(t, repository, "a.yaml=1").Documents[0].Path = "changed by a caller"

	var fetching sync.WaitGroup
	for range 8 {
		fetching.Go(func() {
			snapshot, err := repository.Fetch(t.Context())
			if err != nil || snapshot.Documents[0].Path != "a.yaml" {
				t.Errorf("got %+v, %v", snapshot, err)
			} else if data, err := snapshot.Open(".lib/f.jar", 1<<20); string(data) != "jar" {
				t.Errorf("opened %q, %v", data, err)
			}
		})
	}
	fetching.Wait()
}

func TestPath(t *testing.T) {
	repo := newRepo(t)
	commit(t, repo, files{
		".ops/prod/a/z.yml": "1", ".ops/prod/a.yaml.tmpl": "2", ".ops/prod/README.md": "-", ".ops/prod/.hidden/x.yaml": "-",
		".ops/prod/.x.yaml": "-", ".ops/production/x.yaml": "-", "docs/README.md": "-",
	})
	link(t, repo, files{"alias": "docs"})
	at := func(path string) *git.Repository { return open(t, config.Git{URL: repo.URL(), Path: path}) }

	for _, path := range []string{".ops/prod", "/.ops/prod/", "./.ops//prod"} {
		expectFiles(t, at(path), ".ops/prod/a.yaml.tmpl=2", ".ops/prod/a/z.yml=1")
	}
	expectFiles(t, at("docs"))
	for _, path := range []string{"absent", "docs/README.md", "docs/README.md/x", "alias"} {
		_ = expectPermanent(t, at(path), "PULSYNC_GIT_PATH")
	}
}

func TestLinksInsideThePathAreFollowed(t *testing.T) {
	repo := newRepo(t)
	commit(t, repo, files{"prod/.shared/deep/a.yaml": "1", "prod/.shared/b.txt": "2"})
	link(t, repo, files{"prod/dir": ".shared/deep", "prod/b.yaml": "dir/../b.txt", "prod/c.yaml": "../prod/b.yaml"})
	expectFiles(t, open(t, config.Git{URL: repo.URL(), Path: "prod"}), "prod/b.yaml=2", "prod/c.yaml=2", "prod/dir/a.yaml=1")
}

func TestOtherLinksAreErrors(t *testing.T) {
	for target, mention := range (files{
		"../production/a.yaml": "outside", "../production": "outside", "../../a.yaml": "outside", "/prod/a.yaml": "outside",
		"absent": "does not exist", "link": "loop", ".": "loop",
	}) {
		repo := newRepo(t)
		commit(t, repo, files{"prod/a.yaml": "1", "production/a.yaml": "2"})
		link(t, repo, files{"prod/link": target})
		_ = expectPermanent(t, open(t, config.Git{URL: repo.URL(), Path: "prod"}), mention)
	}
}

func TestWhatCannotBeReadIsAnErrorOnlyUnderThePath(t *testing.T) {
	repo := newRepo(t)
	pointer := lfsPointer + "v1\noid sha256:00\nsize 9\n"
	sha := commit(t, repo, files{"good/a.yaml": "1", "good/logo.png": pointer, "lfs/a.yaml": pointer})
	runGit(t, repo, "update-index", "--add", "--cacheinfo", "160000,"+sha+",vendor/shared")
	runGit(t, repo, "commit", "--message=submodule")
	at := func(path string) *git.Repository { return open(t, config.Git{URL: repo.URL(), Path: path}) }

	expectFiles(t, at("good"), "good/a.yaml=1")
	_ = expectPermanent(t, at("lfs"), "LFS")
	for _, path := range []string{"vendor", "vendor/shared", "vendor/shared/inner"} {
		_ = expectPermanent(t, at(path), "submodule")
	}
}

func TestOpenStaysInsideThePath(t *testing.T) {
	repo := newRepo(t)
	commit(t, repo, files{"prod/lib/f.jar": "jar", "prod/big.jar": lfsPointer, "production/key": "secret"})
	link(t, repo, files{"prod/.out": "../production"})
	snapshot := expectFiles(t, open(t, config.Git{URL: repo.URL(), Path: "prod"}))

	if data, err := snapshot.Open("prod/lib/f.jar", 1<<20); string(data) != "jar" {
		t.Errorf("got %q, %v", data, err)
	}
	if _, err := snapshot.Open("prod/absent", 1<<20); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gives %v", err)
	}
	for _, name := range []string{"production/key", "prod/../production/key", "prod/.out/key", "/prod/lib/f.jar", "../x", "prod/lib", "prod/big.jar"} {
		if data, err := snapshot.Open(name, 1<<20); err == nil {
			t.Errorf("%s gives %q", name, data)
		}
	}
}

func writeFile(t *testing.T, content []byte) string {
	t.Helper()
	return must.WriteFile(t, filepath.Join(t.TempDir(), "file"), string(content))
}
