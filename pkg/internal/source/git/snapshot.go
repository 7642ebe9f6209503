package git

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/storer"

	"github.com/pulsync/pulsync/pkg/internal/source"
)

const maxFolderDepth = 256

// collector gathers manifests. It fails on whatever might hide one, since a manifest that is left out looks deleted.
type collector struct {
	tree   *tree
	limits limits

	files   []source.File
	entries int
	size    int64

	skipped []source.File
	// skippedEntries and skippedSize bound the search among the files that are not read.
	skippedEntries int
	skippedSize    int64
}

func (r *Repository) takeSnapshot(ctx context.Context, objects storer.EncodedObjectStorer, commit *object.Commit) (*source.Snapshot, error) {
	return r.readFolder(ctx, objects, commit, r.folder)
}

func (r *Repository) readFolder(ctx context.Context, objects storer.EncodedObjectStorer, commit *object.Commit, folder string) (*source.Snapshot, error) {
	tree, err := openTree(objects, commit, folder)
	if err != nil {
		return nil, err
	}
	c := collector{tree: tree, limits: r.limits}
	if err := c.walk(ctx, tree.folder, tree.folder.path, nil); err != nil {
		return nil, err
	}
	slices.SortFunc(c.files, func(a, b source.File) int { return strings.Compare(a.Path, b.Path) })
	return &source.Snapshot{
		Revision: commit.Hash.String(),
		Author:   describeAuthor(commit.Author),
		Files:    c.files,
		Skipped:  c.skipped,
		Open:     opener(tree, r.limits.totalSize),
		Folder: func(ctx context.Context, other string) (*source.Snapshot, error) {
			return r.readFolder(ctx, objects, commit, path.Clean(strings.TrimLeft(other, "/")))
		},
	}, nil
}

// walk reads dir, which links may have given the other name shownAs. Entered lists the folders that led here.
func (c *collector) walk(ctx context.Context, dir node, shownAs string, entered []string) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case slices.Contains(entered, dir.path):
		return errLinkLoop(shownAs)
	case len(entered) > maxFolderDepth:
		return unusablef("folders are nested more than %d deep: flatten them, or narrow PULSYNC_GIT_PATH", maxFolderDepth)
	}
	listing, err := c.tree.list(dir)
	if err != nil {
		return err
	}
	if c.entries += len(listing); c.entries > c.limits.entries {
		return unusablef("the source has more than %d files and folders: narrow PULSYNC_GIT_PATH", c.limits.entries)
	}
	entered = append(entered, dir.path)

	for _, base := range slices.Sorted(maps.Keys(listing)) {
		name, entry := path.Join(shownAs, base), dir.child(listing[base])
		if source.IsHidden(base) {
			c.skip(entry, name, 0)
			continue
		}
		if entry.mode == filemode.Symlink {
			if entry, err = c.tree.findInside(dir, base); err != nil {
				return fmt.Errorf("cannot follow the symbolic link %q: %w: remove it, or point it at something inside PULSYNC_GIT_PATH", name, err)
			}
		}
		switch {
		case entry.mode == filemode.Submodule:
			err = errSubmodule(name)
		case entry.mode == filemode.Dir:
			err = c.walk(ctx, entry, name, entered)
		case source.IsManifest(base):
			err = c.add(entry, name)
		default:
			c.skip(entry, name, 0)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *collector) add(file node, name string) error {
	if len(c.files) == c.limits.files {
		return unusablef("the source has more than %d manifest files: narrow PULSYNC_GIT_PATH", c.limits.files)
	}
	data, err := c.tree.read(file, c.limits.fileSize)
	if err != nil {
		return err
	}
	if c.size += int64(len(data)); c.size > c.limits.totalSize {
		return unusablef("the manifests take more than %s: narrow PULSYNC_GIT_PATH", formatSize(c.limits.totalSize))
	}
	c.files = append(c.files, source.File{Path: name, Data: data})
	return nil
}

// skip looks for manifests in a file or folder that is not read. It follows no link, and what cannot be opened is no fault.
func (c *collector) skip(entry node, name string, depth int) {
	switch c.skippedEntries++; {
	case c.skippedEntries > c.limits.entries, c.skippedSize > c.limits.totalSize, depth > maxFolderDepth:
	case entry.mode == filemode.Dir:
		listing, _ := c.tree.list(entry)
		for _, base := range slices.Sorted(maps.Keys(listing)) {
			c.skip(entry.child(listing[base]), path.Join(name, base), depth+1)
		}
	case entry.mode != filemode.Symlink && entry.mode != filemode.Submodule && source.MayHideManifests(name, depth > 0):
		data, _ := c.tree.read(entry, c.limits.fileSize)
		if c.skippedSize += int64(len(data)); source.HasManifests(data) {
			c.skipped = append(c.skipped, source.File{Path: name, Data: data})
		}
	}
}

func opener(tree *tree, ceiling int64) func(string, int64) ([]byte, error) {
	return func(name string, limit int64) ([]byte, error) {
		// Checking the name first keeps a manifest from learning what exists outside its source.
		if !isWithin(tree.folder.path, path.Clean(name)) {
			return nil, fmt.Errorf("open %q: %w", name, errOutside)
		}
		file, err := tree.findInside(tree.root, path.Clean(name))
		if err != nil {
			return nil, fmt.Errorf("open %q: %w", name, err)
		}
		if file.mode == filemode.Dir {
			return nil, unusablef("open %q: it is a folder", name)
		}
		return tree.read(file, min(limit, ceiling))
	}
}
