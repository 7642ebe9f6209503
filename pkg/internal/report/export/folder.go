package export

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// WriteTo adds the files to a folder, all or none, and overwrites nothing.
// They are written under a hidden name, which pulsync does not read, and then moved.
func (e *Export) WriteTo(dir string) (err error) {
	dir = filepath.Clean(dir)
	_, err = os.Stat(dir)
	isNew := errors.Is(err, fs.ErrNotExist)
	stagingParent := dir
	if isNew {
		stagingParent = filepath.Dir(dir)
	}
	if err := os.MkdirAll(stagingParent, 0o750); err != nil {
		return err
	}
	hidden, err := os.MkdirTemp(stagingParent, ".pulsync-export-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(hidden)) }()
	staged := filepath.Join(hidden, "files")
	if err := os.Mkdir(staged, 0o750); err != nil {
		return err
	}
	for _, file := range e.Files {
		if err := create(staged, file); err != nil {
			return err
		}
	}
	if isNew {
		return os.Rename(staged, dir)
	}
	return moveAll(staged, dir)
}

// create writes a new file. It fails if the file system treats two names as the same, as it may when they differ only in case.
func create(dir string, file File) error {
	local, err := filepath.Localize(file.Path)
	if err != nil {
		return fmt.Errorf("%q cannot be a file's name; export without --out", file.Path)
	}
	path := filepath.Join(dir, local)
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o640) //nolint:gosec // Manifests hold no secrets.
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("this file system cannot tell %s from another of the export's files; export them to separate folders, or without --out", file.Path)
	}
	if err != nil {
		return err
	}
	_, err = out.WriteString(file.Text)
	return errors.Join(err, out.Close())
}

type move struct{ from, to string }

func moveAll(from, to string) error {
	moves, err := movesInto(from, to)
	if err != nil {
		return err
	}
	for i, m := range moves {
		if err := os.Rename(m.from, m.to); err != nil {
			for _, done := range moves[:i] {
				err = errors.Join(err, os.Rename(done.to, done.from))
			}
			return err
		}
	}
	return nil
}

// movesInto lists the renames that merge one folder into another, and fails if anything is in the way.
func movesInto(from, to string) ([]move, error) {
	entries, err := os.ReadDir(from)
	if err != nil {
		return nil, err
	}
	var moves []move
	for _, entry := range entries {
		m := move{filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())}
		there, err := os.Lstat(m.to)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			moves = append(moves, m)
		case err != nil:
			return nil, err
		case entry.IsDir() && there.IsDir():
			inner, err := movesInto(m.from, m.to)
			if err != nil {
				return nil, err
			}
			moves = append(moves, inner...)
		default:
			return nil, fmt.Errorf("%s exists, so nothing was written; remove it, or choose another folder", m.to)
		}
	}
	return moves, nil
}
