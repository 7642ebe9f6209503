package load

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/disk"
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
	return &reader.Snapshot, nil
}

type folderReader struct {
	source.Snapshot
	// seen holds real paths, so that a file or folder that is reached twice counts once.
	seen map[string]bool
	size int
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
	for _, entry := range entries {
		if source.IsHidden(entry.Name()) {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		info, err := os.Stat(path)
		if isDir := err == nil && info.IsDir(); !isDir && !source.IsManifest(path) {
			continue
		}
		if err == nil && entry.Type()&(fs.ModeSymlink|fs.ModeIrregular) != 0 {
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
