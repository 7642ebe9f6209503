package gittest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/place"
	"github.com/pulsync/pulsync/pkg/internal/source/git"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/gitrepo"
)

func configuredPlace(url, folder string) *place.Current {
	return place.OfSource(config.Source{Git: &config.Git{URL: url, Path: folder}})
}

func placeOnDisk(t *testing.T, paths ...string) *place.Current {
	t.Helper()
	current, err := place.OfPaths(paths, git.OpenCheckout)
	if err != nil {
		t.Fatal(err)
	}
	return current
}

// newCheckout is a new repository with the folder "pulsar". Remotes are names and URLs in turn.
func newCheckout(t *testing.T, remotes ...string) *gitrepo.Repo {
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

func wantSamePlace(t *testing.T, same bool, current, recorded *place.Current) {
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
	for i, first := range repositories {
		for j, second := range repositories {
			for _, a := range first {
				for _, b := range second {
					wantSamePlace(t, i == j, configuredPlace(a, "/pulsar/"), configuredPlace(b, "pulsar"))
				}
			}
		}
	}
	wantSamePlace(t, false, configuredPlace("/srv/infra", "pulsar/shop"), configuredPlace("/srv/infra", "pulsar"))
}

func TestNoCredentialIsRecorded(t *testing.T) {
	repo := newCheckout(t, "origin", "https://ci:hunter2@example.com/infra", "b", "https://hunter2@example.com/infra", "c", "https://example.com/infra?token=hunter2", "d", "ci:hunter2@example.com/infra")
	if recorded := strings.Join(placeOnDisk(t, repo.Dir).Repository, " "); strings.Contains(recorded, "hunter2") {
		t.Errorf("recorded %s", recorded)
	}
}

func TestCheckoutsOfOneRepositoryAreOnePlace(t *testing.T) {
	const url = "https://example.com/acme/infra.git"
	folder := func(dir string) *place.Current { return placeOnDisk(t, filepath.Join(dir, "pulsar")) }
	repo, fork := newCheckout(t, "origin", "git@example.com:acme/infra"), newCheckout(t, "origin", "git@example.com:ann/infra", "upstream", url)
	linked := filepath.Join(t.TempDir(), "linked")
	runGit(t, repo, "worktree", "add", "--quiet", linked)
	for _, dir := range []string{repo.Dir, fork.Dir, linked} {
		wantSamePlace(t, true, folder(dir), configuredPlace(url, "pulsar"))
		wantSamePlace(t, true, configuredPlace(url, "pulsar"), folder(dir))
	}
	wantSamePlace(t, true, folder(repo.Dir), configuredPlace(repo.URL(), "pulsar"))
	wantSamePlace(t, false, placeOnDisk(t, repo.Dir), configuredPlace(url, "pulsar"))

	// Only a commit in common shows that these are the same repository.
	alias := newCheckout(t, "origin", "git@work:acme/infra")
	unpublished := newCheckout(t)
	for _, dir := range []string{alias.Dir, unpublished.Dir} {
		wantSamePlace(t, true, folder(dir), configuredPlace(url, "pulsar").At(folder(dir).Commit))
		wantSamePlace(t, false, folder(dir), configuredPlace(url, "pulsar").At(folder(repo.Dir).Commit))
	}
	wantSamePlace(t, true, configuredPlace(url, "pulsar").At(folder(unpublished.Dir).Commit), folder(unpublished.Dir))
	wantSamePlace(t, false, configuredPlace(url+"-copy", "pulsar").At("c1"), configuredPlace(url, "pulsar").At("c1"))

	const template = "https://example.com/template"
	wantSamePlace(t, false, folder(newCheckout(t, "origin", url, "template", template).Dir), folder(newCheckout(t, "origin", url+"2", "template", template).Dir))
}

func TestOutsideGitAPlaceIsItsPath(t *testing.T) {
	dir, link := t.TempDir(), filepath.Join(t.TempDir(), "current")
	if err := os.Symlink(dir, link); err != nil {
		t.Fatal(err)
	}
	home, within := placeOnDisk(t, dir), placeOnDisk(t, filepath.Join(dir, "shop"))
	wantSamePlace(t, true, placeOnDisk(t, link), home)
	wantSamePlace(t, true, placeOnDisk(t, dir, filepath.Join(dir, "shop")), home)
	wantSamePlace(t, false, within, home)
	wantSamePlace(t, false, placeOnDisk(t, t.TempDir()), home)
	wantSamePlace(t, false, configuredPlace("/srv/infra", ""), home)
	if !within.Is(home.Place, true) || placeOnDisk(t, dir+"-other").Is(home.Place, true) {
		t.Error("named files are in a place if, and only if, they lie within it")
	}

	inNamespace := func(name string) *place.Current {
		return place.OfSource(config.Source{Kubernetes: &config.Kubernetes{Namespace: name}})
	}
	wantSamePlace(t, true, inNamespace("shop"), inNamespace("shop"))
	wantSamePlace(t, false, inNamespace("bank"), inNamespace("shop"))
	wantSamePlace(t, false, home, inNamespace("shop"))
}
