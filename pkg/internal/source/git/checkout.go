package git

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	gitconfig "github.com/go-git/go-git/v5/plumbing/format/config"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"

	"github.com/pulsync/pulsync/pkg/internal/source"
)

// OpenCheckout describes the repository of the work tree at root. It returns nil if the work tree has none.
// It reads Git's files itself: a CI image often lacks the git program, and go-git's PlainOpen refuses sparse checkouts.
func OpenCheckout(root string) (*source.Checkout, error) {
	gitDir := followPointerFile(filepath.Join(root, ".git"), "gitdir:", filepath.Join(root, ".git"))
	commonDir := followPointerFile(filepath.Join(gitDir, "commondir"), "", gitDir)
	text, err := os.ReadFile(filepath.Join(commonDir, "config"))
	if err != nil {
		// The folder was copied without its repository.
		return nil, nil //nolint:nilerr // it is then a folder outside Git
	}
	settings := gitconfig.New()
	if gitconfig.NewDecoder(bytes.NewReader(text)).Decode(settings) != nil {
		// The parser's error is left out, because it may quote a token.
		return nil, fmt.Errorf("%s cannot be parsed, so it is unknown which repository this is; repair it", filepath.Join(commonDir, "config"))
	}
	var urls []string
	for _, remote := range settings.Section("remote").Subsections {
		if remote.Name == "origin" {
			urls = slices.Insert(urls, 0, remote.OptionAll("url")...)
		} else {
			urls = append(urls, remote.OptionAll("url")...)
		}
	}
	checkout := &source.Checkout{URLs: append(urls, commonDir)}

	objects := filesystem.NewStorage(dotgit.NewRepositoryFilesystem(osfs.New(gitDir), osfs.New(commonDir)), cache.NewObjectLRUDefault())
	if head, err := storer.ResolveReference(objects, plumbing.HEAD); err == nil {
		checkout.Commit = head.Hash().String()
	}
	checkout.HasCommit = func(id string) bool { return objects.HasEncodedObject(plumbing.NewHash(id)) == nil }
	return checkout, nil
}

// followPointerFile reads a file in which Git names another folder, as it does for linked work trees and submodules.
func followPointerFile(file, prefix, fallback string) string {
	text, err := os.ReadFile(file)
	if err != nil {
		return fallback
	}
	target := strings.TrimSpace(strings.TrimPrefix(string(text), prefix))
	if filepath.IsAbs(target) {
		return target
	}
	return filepath.Join(filepath.Dir(file), target)
}
