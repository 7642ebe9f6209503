package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"strings"
	"time"
)

// modified is every file's time, so that the same files give the same archive. Zip cannot store an earlier time.
var modified = time.Date(1980, time.January, 1, 0, 0, 0, 0, time.UTC)

type file struct {
	path string
	mode fs.FileMode
	data []byte
}

func (f file) isProgram() bool {
	return f.path == "pulsync" || f.path == "pulsync.exe" || f.path == "bootstrap"
}

// archive packs files in the format that name ends in.
func archive(name string, files []file) (_ []byte, err error) {
	var packed bytes.Buffer
	if top, isTar := strings.CutSuffix(name, ".tar.gz"); isTar {
		err = writeTar(&packed, top, files)
	} else if strings.HasSuffix(name, ".zip") {
		err = writeZip(&packed, files)
	} else {
		err = errors.New("the name must end in .tar.gz or .zip")
	}
	return packed.Bytes(), err
}

// readFiles gives the files fixed modes, whatever the builder's umask, because Lambda runs bootstrap as another user.
func readFiles(folder fs.FS) ([]file, error) {
	var files []file
	err := fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		f := file{path: path, mode: 0o644}
		if f.isProgram() {
			f.mode = 0o755
		}
		f.data, err = fs.ReadFile(folder, path)
		files = append(files, f)
		return err
	})
	return files, err
}

// writeTar puts the files in a top folder, since tar unpacks into the current one.
func writeTar(w io.Writer, top string, files []file) error {
	compressor := gzip.NewWriter(w)
	writer := tar.NewWriter(compressor)
	for _, f := range files {
		header := &tar.Header{Name: top + "/" + f.path, Mode: int64(f.mode), Size: int64(len(f.data)), ModTime: modified}
		if err := writer.WriteHeader(header); err != nil {
			return err
		}
		if _, err := writer.Write(f.data); err != nil {
			return err
		}
	}
	return errors.Join(writer.Close(), compressor.Close())
}

// writeZip has no top folder: Lambda wants bootstrap at the root, and Windows makes a folder itself.
func writeZip(w io.Writer, files []file) error {
	writer := zip.NewWriter(w)
	for _, f := range files {
		header := &zip.FileHeader{Name: f.path, Method: zip.Deflate, Modified: modified}
		header.SetMode(f.mode)
		entry, err := writer.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := entry.Write(f.data); err != nil {
			return err
		}
	}
	return writer.Close()
}
