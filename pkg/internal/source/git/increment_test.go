package git

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/gitrepo"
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

// expectSameAsCold returns how many bytes the warm repository received.
func expectSameAsCold(t *testing.T, warm *Repository, settings config.Git) int64 {
	t.Helper()
	traffic := &meter{limit: defaultLimits.transferred}
	got, err := warm.fetch(t.Context(), traffic)
	must(t, err)
	cold := open(t, settings)
	want, err := cold.Fetch(t.Context())
	must(t, err)
	if diff := cmp.Diff(want.Files, got.Files, cmp.Comparer(bytes.Equal)); diff != "" || got.Revision != want.Revision {
		t.Fatalf("at %s, want %s (-cold +warm):\n%s", got.Revision, want.Revision, diff)
	}
	if held, needed := len(warm.last.Load().objects.Objects), len(cold.last.Load().objects.Objects); held != needed {
		t.Errorf("%d objects are held, and the commit has %d", held, needed)
	}
	return traffic.received.Load()
}

func TestALaterFetchDownloadsOnlyWhatChanged(t *testing.T) {
	for name, serve := range transports {
		t.Run(name, func(t *testing.T) {
			repo, large := newRepo(t), noise(100_000)
			first := commit(t, repo, files{"a.yaml": "a", "deep/large.yaml": large})
			settings := serve(t, repo)
			warm := open(t, settings)
			expectSameAsCold(t, warm, settings)
			expectSmall := func(after string) {
				t.Helper()
				if received := expectSameAsCold(t, warm, settings); received > 5000 {
					t.Errorf("received %d bytes after %s", received, after)
				}
			}

			commit(t, repo, files{"deep/large.yaml": large + "more"})
			expectSmall("an edit")
			commit(t, repo, files{"passing.bin": noise(100_000)})
			commit(t, repo, files{"passing.bin": "", "a.yaml": "", "b.yaml": "a"})
			expectSmall("two commits")
			git(t, repo, "reset", "--hard", first)
			expectSameAsCold(t, warm, settings)

			git(t, repo, "commit", "--amend", "--message", "rewritten")
			git(t, repo, "update-ref", "-d", "ORIG_HEAD")
			git(t, repo, "reflog", "expire", "--expire=now", "--all")
			git(t, repo, "gc", "--prune=now")
			expectSameAsCold(t, warm, settings)
		})
	}
}

func TestAnIncompleteIncrementGivesWayToTheWholeCommit(t *testing.T) {
	repo := newRepo(t)
	commit(t, repo, files{"a.yaml": "a"})
	settings := config.Git{URL: repo.URL()}
	warm := open(t, settings)
	expectSameAsCold(t, warm, settings)
	clear(warm.last.Load().objects.Objects)
	commit(t, repo, files{"b.yaml": "b"})
	expectSameAsCold(t, warm, settings)
}

func TestLimitsCoverACommitThatGrewByIncrements(t *testing.T) {
	for mention, tighten := range map[string]func(*limits){
		"to unpack":         func(l *limits) { l.unpacked = 10_000 },
		"files and folders": func(l *limits) { l.objects = 3 },
	} {
		repo := newRepo(t)
		commit(t, repo, files{"a.yaml": noise(6000)})
		warm := open(t, config.Git{URL: repo.URL()})
		tighten(&warm.limits)
		_, err := warm.Fetch(t.Context())
		must(t, err)
		commit(t, repo, files{"b.yaml": noise(6000)})
		_ = expectLasting(t, warm, mention)
	}
}

func BenchmarkFetchAfterOneEdit(b *testing.B) {
	check := func(_ any, err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	for _, n := range []int{20, 200} {
		b.Run(fmt.Sprintf("W%d", n), func(b *testing.B) {
			w := workload.W("t", n)
			repo, err := gitrepo.Init(b.TempDir())
			check(repo, err)
			check(repo.Commit("first", w.Files()))
			repository, err := New(config.Git{URL: repo.URL(), Branch: gitrepo.Branch})
			check(repository, err)
			check(repository.Fetch(context.Background()))
			for b.Loop() {
				b.StopTimer()
				w.TTLs[w.Topic(0, 0)]++
				name, text := w.File(0)
				check(repo.Commit("edit", files{name: text}))
				b.StartTimer()
				check(repository.Fetch(context.Background()))
			}
		})
	}
}
