package folder

import (
	"fmt"
	"os"
	"path/filepath"

	"gopkg.in/ini.v1"
)

// isSubmodule reports whether the repository around a folder lists it as a submodule. Git leaves a submodule empty until it is checked out.
func isSubmodule(folder string) bool {
	folder, err := realPath(folder)
	if err != nil {
		return false
	}
	for top := filepath.Dir(folder); ; top = filepath.Dir(top) {
		// The file is read as plain INI, so that no Git library is linked into the crchange function.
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

func realPath(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

// checkLink refuses a link whose target is outside the root.
func checkLink(link, root string) error {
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
