package load

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/base/disk"
	"github.com/pulsync/pulsync/pkg/internal/source"
)

// Paths reads folders and files from the local disk. Naming any file makes the snapshot partial.
func Paths(paths []string) (*source.Snapshot, error) {
	reader := folderReader{seen: map[string]bool{}}
	reader.Open = func(name string, limit int64) ([]byte, error) { return disk.ReadUpTo(filepath.FromSlash(name), limit) }
	for _, path := range paths {
		info, err := os.Stat(path)
		if err == nil && info.IsDir() {
			err = reader.folder(path)
		} else if err == nil {
			reader.Partial = true
			err = reader.file(path)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%w; name a folder or file of manifests", err)
		}
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(reader.Files, func(a, b source.File) int { return strings.Compare(a.Path, b.Path) })
	// A file or folder that is named is read, whatever its name.
	reader.Skipped = slices.DeleteFunc(reader.Skipped, func(file source.File) bool { return !reader.firstVisit(file.Path) })
	return &reader.Snapshot, nil
}

type folderReader struct {
	source.Snapshot
	// seen holds real paths, so that a file or folder that is reached twice counts once.
	seen              map[string]bool
	size, skippedSize int
}

func (r *folderReader) folder(path string) error {
	root, err := realPath(path)
	if err != nil {
		return err
	}
	return r.walk(path, root)
}

func (r *folderReader) walk(dir, root string) error {
	if !r.firstVisit(dir) {
		return nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if len(entries) == 0 && isSubmodule(dir) {
		return fmt.Errorf("%s is a Git submodule that is not checked out, so its manifests would look deleted; run git submodule update --init", dir)
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if source.IsHidden(entry.Name()) {
			r.skip(path)
			continue
		}
		isLink := entry.Type()&(fs.ModeSymlink|fs.ModeIrregular) != 0
		info, err := os.Stat(path)
		switch {
		case err != nil && isLink:
			// It may have led to a folder of manifests. The cause is not wrapped, since the path that the user named does exist.
			return fmt.Errorf("%s is a link that leads nowhere; restore its target, or remove it", path)
		case err != nil:
			return err
		case !info.IsDir() && !source.IsManifest(entry.Name()):
			r.skip(path)
			continue
		case isLink:
			err = inside(path, root)
		}
		switch {
		case err != nil:
		case info.IsDir():
			err = r.walk(path, root)
		case info.Mode().IsRegular():
			err = r.file(path)
		default:
			err = fmt.Errorf("%s is not a regular file; move it out of the source", path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// skip looks for manifests in a file or folder that is not read. It follows no link, and what cannot be opened is no fault.
func (r *folderReader) skip(top string) {
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && source.IsInternal(entry.Name()):
			return fs.SkipDir
		case entry.Type().IsRegular() && source.MayHideManifests(entry.Name(), path != top) && r.skippedSize <= source.MaxTotalSize:
			data, _ := disk.Read(path)
			if r.skippedSize += len(data); source.HasManifests(data) {
				r.Skipped = append(r.Skipped, source.File{Path: filepath.ToSlash(path), Data: data})
			}
		}
		return nil
	})
}

func (r *folderReader) firstVisit(path string) bool {
	target, err := realPath(path)
	if err != nil {
		// A pipe such as /dev/stdin has no real path.
		target = path
	}
	first := !r.seen[target]
	r.seen[target] = true
	return first
}

func (r *folderReader) file(path string) error {
	if !r.firstVisit(path) {
		return nil
	}
	data, err := disk.Read(path)
	if err != nil {
		return err
	}
	if r.size += len(data); len(r.Files) >= source.MaxFiles || r.size > source.MaxTotalSize {
		return fmt.Errorf("the source has more than %d manifest files or %d MiB of them; split it into several", source.MaxFiles, source.MaxTotalSize>>20)
	}
	r.Files = append(r.Files, source.File{Path: filepath.ToSlash(path), Data: data})
	return nil
}

func realPath(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

func inside(link, root string) error {
	// On Windows a junction is irregular, and only Readlink follows it.
	target, err := os.Readlink(link)
	if err != nil || !filepath.IsAbs(target) {
		target = link
	}
	if target, err = realPath(target); err != nil {
		return err
	}
	if relative, err := filepath.Rel(root, target); err != nil || !filepath.IsLocal(relative) {
		return fmt.Errorf("%s is a link that leads out of the source; copy its target in, or name that folder too and remove the link", link)
	}
	return nil
}
