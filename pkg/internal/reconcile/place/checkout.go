package place

import (
	"os"
	"path/filepath"

	"github.com/pulsync/pulsync/pkg/internal/source"
)

// CheckoutOpener is git.OpenCheckout. Callers pass it in, so that the function for custom resources links no Git library.
type CheckoutOpener func(root string) (*source.Checkout, error)

// findCheckout adds the repository to the place, and makes its paths relative, if they are all in one Git work tree.
func (c *Current) findCheckout(open CheckoutOpener) error {
	var root string
	var paths []string
	for i, name := range resolved(c.onDisk) {
		found := rootOf(filepath.FromSlash(name))
		if found == "" || i > 0 && found != root {
			return nil
		}
		relative, err := filepath.Rel(found, filepath.FromSlash(name))
		if err != nil {
			return err
		}
		root, paths = found, append(paths, filepath.ToSlash(relative))
	}
	checkout, err := open(root)
	if checkout != nil {
		c.Checkout, c.Paths, c.Repository = root, paths, addresses(filepath.ToSlash(root), checkout.URLs...)
		c.Commit, c.hasCommit = checkout.Commit, checkout.HasCommit
	}
	return err
}

// rootOf returns the nearest folder at or above a path that has a .git, or "".
func rootOf(name string) string {
	for {
		if _, err := os.Stat(filepath.Join(name, ".git")); err == nil {
			return name
		}
		parent := filepath.Dir(name)
		if parent == name {
			return ""
		}
		name = parent
	}
}
