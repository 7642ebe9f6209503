package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/base/disk"
	"github.com/pulsync/pulsync/pkg/internal/source"
)

func readValuesFiles(names []string) ([]source.Document, error) {
	var files []source.Document
	for _, name := range names {
		data, err := disk.Read(name)
		if err != nil {
			return nil, usage(fmt.Errorf("--values: %w", err))
		}
		files = append(files, source.Document{Path: filepath.ToSlash(name), Data: data})
	}
	return files, nil
}

// resolveValuesFiles makes a source's configured values files relative to the local folder that replaces its repository.
func resolveValuesFiles(path string, names []string) []string {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		path = filepath.Dir(path)
	}
	var located []string
	for _, name := range names {
		if !filepath.IsAbs(name) {
			name = filepath.Join(path, name)
		}
		located = append(located, filepath.ToSlash(name))
	}
	return located
}

// withoutFiles drops the named files. It compares files and not paths, because one file can have several paths.
func withoutFiles(files []source.Document, names []string) []source.Document {
	for _, name := range names {
		if named, err := os.Stat(name); err == nil {
			files = slices.DeleteFunc(files, func(file source.Document) bool {
				info, err := os.Stat(file.Path)
				return err == nil && os.SameFile(named, info)
			})
		}
	}
	return files
}
