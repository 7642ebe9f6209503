package main

import (
	"errors"
	"os"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"
)

func TestEnsureInstallsOnceUnderContention(t *testing.T) {
	c := cache(t.TempDir())
	var installs atomic.Int32
	var group errgroup.Group
	for range 8 {
		group.Go(func() error {
			_, err := c.ensure("tool", func(dir string) error {
				installs.Add(1)
				return os.Mkdir(dir, 0o755)
			})
			return err
		})
	}
	if err := group.Wait(); err != nil || installs.Load() != 1 {
		t.Fatalf("%d installs, error %v", installs.Load(), err)
	}
}

func TestEnsureDiscardsAFailedInstall(t *testing.T) {
	c := cache(t.TempDir())
	interrupted := errors.New("interrupted")
	_, err := c.ensure("tool", func(dir string) error { return errors.Join(os.Mkdir(dir, 0o755), interrupted) })
	if !errors.Is(err, interrupted) {
		t.Fatalf("error is %v", err)
	}

	fresh := false
	_, err = c.ensure("tool", func(dir string) error {
		fresh = !exists(dir)
		return os.Mkdir(dir, 0o755)
	})
	if err != nil || !fresh {
		t.Fatalf("started afresh: %t, error %v", fresh, err)
	}
}
