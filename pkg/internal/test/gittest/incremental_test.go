package gittest

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/source/git"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/gitrepo"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/workload"
)

// noise does not compress below 5/8 of its size.
func noise(size int) string {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(rand.Text() + "\n")
	}
	return text.String()
}

// recordPacks makes every git upload-pack that the test starts append the packs that it sends to the returned file.
func recordPacks(t *testing.T) string {
	file := writeFile(t, nil)
	t.Setenv("GIT_CONFIG_COUNT", "1")
	t.Setenv("GIT_CONFIG_KEY_0", "uploadpack.packObjectsHook")
	t.Setenv("GIT_CONFIG_VALUE_0", fmt.Sprintf(`record() { "$@" | tee -a '%s'; }; record`, file))
	return file
}

// expectSameAsCold compares a repository that has fetched before with a new one. It returns the size of the packs that the first received.
func expectSameAsCold(t *testing.T, warm *git.Repository, settings config.Git, packFile string) int {
	t.Helper()
	must.WriteFile(t, packFile, "")
	got := must.Value(warm.Fetch(t.Context()))(t)
	received := len(must.ReadFile(t, packFile))
	want := must.Value(open(t, settings).Fetch(t.Context()))(t)
	if diff := cmp.Diff(want.Documents, got.Documents, cmp.Comparer(bytes.Equal)); diff != "" || got.Revision != want.Revision {
		t.Fatalf("at %s, want %s (-cold +warm):\n%s", got.Revision, want.Revision, diff)
	}
	return received
}

func TestALaterFetchDownloadsOnlyWhatChanged(t *testing.T) {
	for name, serve := range transports {
		t.Run(name, func(t *testing.T) {
			repo, large := newRepo(t), noise(100_000)
			first := commit(t, repo, files{"a.yaml": "a", "deep/large.yaml": large})
			settings := serve(t, repo)
			warm, packFile := open(t, settings), recordPacks(t)
			expectSameAsCold(t, warm, settings, packFile)
			expectSmall := func(after string) {
				t.Helper()
				if received := expectSameAsCold(t, warm, settings, packFile); received == 0 || received > 4000 {
					t.Errorf("received %d bytes after %s", received, after)
				}
			}

			commit(t, repo, files{"deep/large.yaml": large + "more"})
			expectSmall("an edit")
			commit(t, repo, files{"temporary.bin": noise(100_000)})
			commit(t, repo, files{"temporary.bin": "", "a.yaml": "", "b.yaml": "a"})
			expectSmall("two commits")
			runGit(t, repo, "reset", "--hard", first)
			expectSameAsCold(t, warm, settings, packFile)

			runGit(t, repo, "commit", "--amend", "--message", "rewritten")
			runGit(t, repo, "update-ref", "-d", "ORIG_HEAD")
			runGit(t, repo, "reflog", "expire", "--expire=now", "--all")
			runGit(t, repo, "gc", "--prune=now")
			expectSameAsCold(t, warm, settings, packFile)
		})
	}
}

func TestLimitsCoverACommitThatGrewByIncrements(t *testing.T) {
	for mention, tighten := range map[string]func(*git.Limits){
		"to unpack":         func(l *git.Limits) { l.Unpacked = 10_000 },
		"files and folders": func(l *git.Limits) { l.Objects = 3 },
	} {
		repo := newRepo(t)
		commit(t, repo, files{"a.yaml": noise(6000)})
		warm := open(t, config.Git{URL: repo.URL()})
		tighten(&warm.Limits)
		_, err := warm.Fetch(t.Context())
		must.NoError(t, err)
		commit(t, repo, files{"b.yaml": noise(6000)})
		_ = expectPermanent(t, warm, mention)
	}
}

func BenchmarkFetchAfterOneEdit(b *testing.B) {
	for _, n := range []int{20, 200} {
		b.Run(fmt.Sprintf("W%d", n), func(b *testing.B) {
			w := workload.W("t", n)
			repo := must.Value(gitrepo.Init(b.TempDir()))(b)
			must.Value(repo.Commit("first", w.Files()))(b)
			repository := must.Value(git.New(config.Git{URL: repo.URL(), Branch: gitrepo.Branch}))(b)
			must.Value(repository.Fetch(b.Context()))(b)
			for b.Loop() {
				b.StopTimer()
				w.TTLs[w.Topic(0, 0)]++
				name, text := w.File(0)
				must.Value(repo.Commit("edit", files{name: text}))(b)
				b.StartTimer()
				must.Value(repository.Fetch(b.Context()))(b)
			}
		})
	}
}
