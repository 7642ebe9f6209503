package folder

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/source"
)

func TestAFolderEndsAtItsLastAllowedFileAndByte(t *testing.T) {
	name := filepath.Join(t.TempDir(), "a.yaml")
	if err := os.WriteFile(name, []byte("#"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		files, size int
		fits        bool
	}{{source.MaxFiles - 1, source.MaxTotalSize - 1, true}, {source.MaxFiles, 0, false}, {0, source.MaxTotalSize, false}} {
		r := reader{Snapshot: source.Snapshot{Documents: make([]source.Document, c.files)}, seen: map[string]bool{}, size: c.size}
		if err := r.file(name); (err == nil) != c.fits || err != nil && !strings.Contains(err.Error(), "more than 100000 manifest files or 256 MiB") {
			t.Errorf("after %d files of %d bytes: %v", c.files, c.size, err)
		}
	}
}

func TestLinksDoNotLeadOutOfAFolder(t *testing.T) {
	outside := t.TempDir()
	if err := os.WriteFile(filepath.Join(outside, "a.yaml"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, target := range []string{outside, filepath.Join(outside, "a.yaml")} {
		folder := t.TempDir()
		if err := os.Symlink(target, filepath.Join(folder, "link.yaml")); err != nil {
			t.Fatal(err)
		}
		if _, err := (Paths{folder}).Fetch(t.Context()); err == nil || !strings.Contains(err.Error(), "leads out of the source") {
			t.Errorf("%s: got %v", target, err)
		}
	}
}

func TestAFolderThatHidesFilesIsRefused(t *testing.T) {
	for want, prepare := range map[string]func(root string) error{
		"a link that leads nowhere": func(root string) error { return os.Symlink("gone", filepath.Join(root, "pulsar", "team")) },
		"a Git submodule that is not checked out": func(root string) error {
			return errors.Join(os.Mkdir(filepath.Join(root, "pulsar", "team"), 0o750),
				os.WriteFile(filepath.Join(root, ".gitmodules"), []byte("[submodule \"t\"]\n\tpath = pulsar/team\n\turl = ../team\n"), 0o600))
		},
	} {
		root := t.TempDir()
		if err := errors.Join(os.MkdirAll(filepath.Join(root, "pulsar", "empty"), 0o750), prepare(root)); err != nil {
			t.Fatal(err)
		}
		if _, err := (Paths{filepath.Join(root, "pulsar")}).Fetch(t.Context()); err == nil || !strings.Contains(err.Error(), "team is "+want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
