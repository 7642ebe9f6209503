package load

import (
	"os"
	"path/filepath"
	"regexp"

	"github.com/pulsync/pulsync/pkg/internal/disk"
)

// submodulePath matches a submodule's path in .gitmodules. A Git library would be linked into the function for custom resources too.
var submodulePath = regexp.MustCompile(`(?im)^\s*path\s*=\s*(?:"([^"]*)"|([^#;\n]*[^#;\s]))`)

// isSubmodule reports whether the repository around a folder lists it as a submodule. Git leaves one empty until it is checked out.
func isSubmodule(folder string) bool {
	folder, err := realPath(folder)
	if err != nil {
		return false
	}
	for top := filepath.Dir(folder); ; top = filepath.Dir(top) {
		if data, err := disk.Read(filepath.Join(top, ".gitmodules")); err == nil {
			for _, match := range submodulePath.FindAllStringSubmatch(string(data), -1) {
				if filepath.Join(top, filepath.FromSlash(match[1]+match[2])) == folder {
					return true
				}
			}
		}
		if _, err := os.Stat(filepath.Join(top, ".git")); err == nil || top == filepath.Dir(top) {
			return false
		}
	}
}
