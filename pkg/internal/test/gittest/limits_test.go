package gittest

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/source/git"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/allocation"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
)

func TestLimits(t *testing.T) {
	repo := newRepo(t)
	// Git stores the second as a small delta of the first.
	filler := strings.Repeat("a line that compresses well\n", 4000)
	commit(t, repo, files{"a.yaml": filler, "b.yaml": filler + "more"})
	for mention, tighten := range map[string]func(*git.Limits){
		"to unpack":                   func(l *git.Limits) { l.Unpacked = int64(len(filler)) * 3 / 2 },
		"the commit has more than 3 ": func(l *git.Limits) { l.Objects = 3 },
		"the source has more than 1 files and folders": func(l *git.Limits) { l.Entries = 1 },
		"manifest files":    func(l *git.Limits) { l.Files = 1 },
		`"b.yaml" is large`: func(l *git.Limits) { l.FileSize = int64(len(filler)) },
		"the manifests":     func(l *git.Limits) { l.TotalSize = int64(len(filler)) * 2 },
	} {
		repository := open(t, config.Git{URL: repo.URL()})
		tighten(&repository.Limits)
		_ = expectPermanent(t, repository, mention)
	}
}

func TestAHugeCommitIsRefusedWithinItsLimitOfMemory(t *testing.T) {
	repo, incompressible := newRepo(t), make([]byte, 10<<20)
	_, _ = rand.Read(incompressible)
	runGit(t, repo, "config", "core.compression", "0")
	commit(t, repo, files{"huge.bin": string(incompressible)})
	for name, serve := range transports {
		t.Run(name, func(t *testing.T) {
			repository := open(t, serve(t, repo))
			repository.Limits.Transferred = 8 << 20
			memory := uint64(12 << 20)
			if name == "ssh" {
				// Its library allocates for each packet, and the server is in this process.
				memory *= 2
			}
			allocation.AtMost(t, memory, func() { _ = expectPermanent(t, repository, "more than 8 MiB to transfer") })
		})
	}
}

func TestACommitThatUnpacksToTooMuchIsNotUnpacked(t *testing.T) {
	repo := newRepo(t)
	commit(t, repo, files{"a.bin": strings.Repeat("a", 12<<20), "b.bin": strings.Repeat("b", 12<<20)})
	repository := open(t, config.Git{URL: repo.URL()})
	repository.Limits.Unpacked = 16 << 20
	allocation.AtMost(t, 4<<20, func() { _ = expectPermanent(t, repository, "more than 16 MiB to unpack") })
}

func TestFoldersEndAtTheirDeepestAllowedLevel(t *testing.T) {
	const refusal = "nested more than 256 deep"
	repo, deepest := newRepo(t), strings.Repeat("d/", 256)
	repository := open(t, config.Git{URL: repo.URL()})
	proposeBeside := func(folder string) error {
		openPull(t, repo, files{folder + "pull.txt": "1"})
		commit(t, repo, files{folder + "base.txt": "1"})
		_, err := repository.FetchProposal(t.Context(), pullRef)
		return err
	}
	commit(t, repo, files{deepest + "a.yaml": "1"})
	expectFiles(t, repository, deepest+"a.yaml=1")
	must.NoError(t, proposeBeside(deepest))

	// Hidden folders are not searched for manifests, so only the merge reaches this one.
	if err := proposeBeside(deepest + ".d/"); !retry.IsPermanent(err) || !strings.Contains(err.Error(), refusal) {
		t.Errorf("the merge gives %v", err)
	}
	commit(t, repo, files{deepest + "d/a.yaml": "1"})
	allocation.AtMost(t, 16<<20, func() { _ = expectPermanent(t, repository, refusal) })
}
