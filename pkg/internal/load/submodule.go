package load

import (
	"os"
	"path/filepath"

	gitconfig "github.com/go-git/go-git/v5/config"

	"github.com/pulsync/pulsync/pkg/internal/disk"
)

// isSubmodule reports whether the repository around a folder lists it as a submodule. Git leaves one empty until it is checked out.
func isSubmodule(folder string) bool {
	folder, err := realPath(folder)
	if err != nil {
		return false
	}
	for top := filepath.Dir(folder); ; top = filepath.Dir(top) {
		modules := gitconfig.NewModules()
		if data, err := disk.Read(filepath.Join(top, ".gitmodules")); err == nil && modules.Unmarshal(data) == nil {
			for _, module := range modules.Submodules {
				if filepath.Join(top, filepath.FromSlash(module.Path)) == folder {
					return true
				}
			}
		}
		if _, err := os.Stat(filepath.Join(top, ".git")); err == nil || top == filepath.Dir(top) {
			return false
		}
	}
}
