package place

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/source/git"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/gitrepo"
)

func served(url, folder string) *Current {
	return OfSource(config.Source{Git: &config.Git{URL: url, Path: folder}})
}

func onDisk(t *testing.T, paths ...string) *Current {
	t.Helper()
	current, err := OfPaths(paths, git.OpenCheckout)
	if err != nil {
		t.Fatal(err)
	}
	return current
}

// checkout is a new repository with the folder "pulsar". Remotes are names and URLs in turn.
func checkout(t *testing.T, remotes ...string) *gitrepo.Repo {
	t.Helper()
	repo, err := gitrepo.Init(t.TempDir())
	if err == nil {
		_, err = repo.Commit("first", map[string]string{"pulsar/main.yaml": "# " + repo.Dir})
	}
	if err != nil {
		t.Fatal(err)
	}
	for i := 0; i < len(remotes); i += 2 {
		runGit(t, repo, "remote", "add", remotes[i], remotes[i+1])
	}
	return repo
}

func runGit(t *testing.T, repo *gitrepo.Repo, args ...string) {
	t.Helper()
	if _, err := repo.Git(args...); err != nil {
		t.Fatal(err)
	}
}

func want(t *testing.T, same bool, current, recorded *Current) {
	t.Helper()
	if current.Is(recorded.Place, false) != same {
		t.Errorf("%+v is at %+v: got %t", current.Place, recorded.Place, !same)
	}
}

func TestSpellingsOfOneURLAreOnePlace(t *testing.T) {
	repositories := [][]string{
		{"https://github.com/acme/infra.git", "https://token@GitHub.com:443/Acme/infra/", "git@github.com:acme/infra", "ssh://git@ssh.github.com:443/acme/infra.git"},
		{"https://github.com/acme/other"},
		{"https://gitlab.com/acme/infra"},
		{"https://git.example.com/scm/ops/infra.git", "ssh://git@git.example.com:7999/ops/infra.git"},
		{"https://acme@dev.azure.com/acme/ops/_git/infra", "git@ssh.dev.azure.com:v3/acme/ops/infra"},
		{"http://localhost:3000/infra.git"},
		{"http://localhost:3001/infra.git"},
		{"file:///srv/infra.git", "/srv/infra", "/srv/infra/.git"},
	}
	for i, ours := range repositories {
		for j, theirs := range repositories {
			for _, a := range ours {
				for _, b := range theirs {
					want(t, i == j, served(a, "/pulsar/"), served(b, "pulsar"))
				}
			}
		}
	}
	want(t, false, served("/srv/infra", "pulsar/shop"), served("/srv/infra", "pulsar"))
}

func TestNoCredentialIsRecorded(t *testing.T) {
	repo := checkout(t, "origin", "https://ci:hunter2@example.com/infra", "b", "https://hunter2@example.com/infra", "c", "https://example.com/infra?token=hunter2", "d", "ci:hunter2@example.com/infra")
	if recorded := strings.Join(onDisk(t, repo.Dir).Repository, " "); strings.Contains(recorded, "hunter2") {
		t.Errorf("recorded %s", recorded)
	}
}

func TestCheckoutsOfOneRepositoryAreOnePlace(t *testing.T) {
	const url = "https://example.com/acme/infra.git"
	folder := func(dir string) *Current { return onDisk(t, filepath.Join(dir, "pulsar")) }
	repo, fork := checkout(t, "origin", "git@example.com:acme/infra"), checkout(t, "origin", "git@example.com:ann/infra", "upstream", url)
	linked := filepath.Join(t.TempDir(), "linked")
	runGit(t, repo, "worktree", "add", "--quiet", linked)
	for _, dir := range []string{repo.Dir, fork.Dir, linked} {
		want(t, true, folder(dir), served(url, "pulsar"))
		want(t, true, served(url, "pulsar"), folder(dir))
	}
	want(t, true, folder(repo.Dir), served(repo.URL(), "pulsar"))
	want(t, false, onDisk(t, repo.Dir), served(url, "pulsar"))

	// Only a commit tells these.
	alias := checkout(t, "origin", "git@work:acme/infra")
	unpublished := checkout(t)
	for _, dir := range []string{alias.Dir, unpublished.Dir} {
		want(t, true, folder(dir), served(url, "pulsar").At(folder(dir).Commit))
		want(t, false, folder(dir), served(url, "pulsar").At(folder(repo.Dir).Commit))
	}
	want(t, true, served(url, "pulsar").At(folder(unpublished.Dir).Commit), folder(unpublished.Dir))
	want(t, false, served(url+"-copy", "pulsar").At("c1"), served(url, "pulsar").At("c1"))

	const template = "https://example.com/template"
	want(t, false, folder(checkout(t, "origin", url, "template", template).Dir), folder(checkout(t, "origin", url+"2", "template", template).Dir))
}

func TestOutsideGitAPlaceIsItsPath(t *testing.T) {
	dir, link := t.TempDir(), filepath.Join(t.TempDir(), "current")
	if err := os.Symlink(dir, link); err != nil {
		t.Fatal(err)
	}
	home, within := onDisk(t, dir), onDisk(t, filepath.Join(dir, "shop"))
	want(t, true, onDisk(t, link), home)
	want(t, true, onDisk(t, dir, filepath.Join(dir, "shop")), home)
	want(t, false, within, home)
	want(t, false, onDisk(t, t.TempDir()), home)
	want(t, false, served("/srv/infra", ""), home)
	if !within.Is(home.Place, true) || onDisk(t, dir+"-other").Is(home.Place, true) {
		t.Error("named files are in a place if, and only if, they lie within it")
	}

	inNamespace := func(name string) *Current {
		return OfSource(config.Source{Kubernetes: &config.Kubernetes{Namespace: name}})
	}
	want(t, true, inNamespace("shop"), inNamespace("shop"))
	want(t, false, inNamespace("bank"), inNamespace("shop"))
	want(t, false, home, inNamespace("shop"))
}
