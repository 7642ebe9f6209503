package place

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
)

// findCheckout makes the place one in a repository, if a single work tree has all its paths.
// It reads Git's files itself: a CI image often lacks the git program, and go-git's PlainOpen refuses sparse checkouts.
func (c *Current) findCheckout() error {
	var root string
	var paths []string
	for i, name := range resolved(c.onDisk) {
		found := rootOf(filepath.FromSlash(name))
		if found == "" || i > 0 && found != root {
			return nil
		}
		relative, err := filepath.Rel(found, filepath.FromSlash(name))
		if err != nil {
			return err
		}
		root, paths = found, append(paths, filepath.ToSlash(relative))
	}
	own := pointedAt(filepath.Join(root, ".git"), "gitdir:", filepath.Join(root, ".git"))
	common := pointedAt(filepath.Join(own, "commondir"), "", own)
	text, err := os.ReadFile(filepath.Join(common, "config"))
	if err != nil {
		// The folder was copied without its repository.
		return nil //nolint:nilerr // it is then a folder outside Git
	}
	settings := gitconfig.New()
	if gitconfig.NewDecoder(bytes.NewReader(text)).Decode(settings) != nil {
		// The parser's complaint is left out, because it may quote a token.
		return fmt.Errorf("%s cannot be parsed, so it is unknown which repository this is; repair it", filepath.Join(common, "config"))
	}
	var urls []string
	for _, remote := range settings.Section("remote").Subsections {
		if remote.Name == "origin" {
			urls = slices.Insert(urls, 0, remote.OptionAll("url")...)
		} else {
			urls = append(urls, remote.OptionAll("url")...)
		}
	}
	c.Checkout, c.Paths, c.Repository = root, paths, addresses(filepath.ToSlash(root), append(urls, common)...)

	objects := filesystem.NewStorage(dotgit.NewRepositoryFilesystem(osfs.New(own), osfs.New(common)), cache.NewObjectLRUDefault())
	if head, err := storer.ResolveReference(objects, plumbing.HEAD); err == nil {
		c.Commit = head.Hash().String()
	}
	c.hasCommit = func(id string) bool { return objects.HasEncodedObject(plumbing.NewHash(id)) == nil }
	return nil
}

// rootOf returns the nearest folder at or above a path that has a .git, or "".
func rootOf(name string) string {
	for {
		if _, err := os.Stat(filepath.Join(name, ".git")); err == nil {
			return name
		}
		parent := filepath.Dir(name)
		if parent == name {
			return ""
		}
		name = parent
	}
}

// pointedAt follows a file in which Git names another folder, as it does for linked work trees and submodules.
func pointedAt(file, prefix, otherwise string) string {
	text, err := os.ReadFile(file)
	if err != nil {
		return otherwise
	}
	target := strings.TrimSpace(strings.TrimPrefix(string(text), prefix))
	if filepath.IsAbs(target) {
		return target
	}
	return filepath.Join(filepath.Dir(file), target)
}
