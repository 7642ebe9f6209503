// Pack turns folders into release archives, so that a release needs no tar, zip or sha256sum.
//
//	pack STAGE OUT
//
// Each folder in STAGE is named like its archive, NAME.tar.gz or NAME.zip, and holds one program that this module built.
// OUT gets the archives, each with the licences of what its program links, and checksums.txt.
package main

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: pack STAGE OUT")
		os.Exit(2)
	}
	if err := pack(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, "pack:", err)
		os.Exit(1)
	}
}

func pack(stage, out string) error {
	folders, err := os.ReadDir(stage)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	var checksums bytes.Buffer
	for _, folder := range folders {
		name := folder.Name()
		data, err := packFolder(filepath.Join(stage, name))
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if err := os.WriteFile(filepath.Join(out, name), data, 0o644); err != nil {
			return err
		}
		fmt.Fprintf(&checksums, "%x  %s\n", sha256.Sum256(data), name)
		fmt.Println(filepath.Join(out, name))
	}
	return os.WriteFile(filepath.Join(out, "checksums.txt"), checksums.Bytes(), 0o644)
}

func packFolder(dir string) ([]byte, error) {
	files, err := readFiles(os.DirFS(dir))
	if err != nil {
		return nil, err
	}
	program := slices.IndexFunc(files, file.isProgram)
	if program < 0 {
		return nil, errors.New("it holds no program")
	}
	text, err := notices(files[program].data)
	if err != nil {
		return nil, fmt.Errorf("the licences of %s: %w", files[program].path, err)
	}
	return archive(filepath.Base(dir), append(files, file{path: noticesName, mode: 0o644, data: text}))
}
