package load

import (
	"os"
	"path/filepath"

	"gopkg.in/ini.v1"
)

// isSubmodule reports whether the repository around a folder lists it as a submodule. Git leaves one empty until it is checked out.
func isSubmodule(folder string) bool {
	folder, err := realPath(folder)
	if err != nil {
		return false
	}
	for top := filepath.Dir(folder); ; top = filepath.Dir(top) {
		// The file is read as plain INI, because a Git library would be linked into the function for custom resources too.
		if modules, err := ini.Load(filepath.Join(top, ".gitmodules")); err == nil {
			for _, module := range modules.Sections() {
				if module.HasKey("path") && filepath.Join(top, filepath.FromSlash(module.Key("path").String())) == folder {
					return true
				}
			}
		}
		if _, err := os.Stat(filepath.Join(top, ".git")); err == nil || top == filepath.Dir(top) {
			return false
		}
	}
}
