package secret

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/pulsync/pulsync/pkg/internal/base/disk"
)

// ReadFile reads a file that holds a credential. People sometimes set the credential itself in place of its path, so an error shows only the part of the
// path that exists.
func ReadFile(name string) ([]byte, error) {
	data, err := disk.Read(name)
	if failure, ok := errors.AsType[*fs.PathError](err); ok && name != "" && !exists(name) {
		folder := filepath.Dir(name)
		for !exists(folder) && folder != filepath.Dir(folder) {
			folder = filepath.Dir(folder)
		}
		return nil, fmt.Errorf("open %s: %w (the name is hidden, in case it is the credential itself and not a path)", filepath.Join(folder, Mask), failure.Err)
	}
	return data, err
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}
