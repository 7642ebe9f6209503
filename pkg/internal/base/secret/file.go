package secret

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/pulsync/pulsync/pkg/internal/base/disk"
)

// ReadFile reads the file of a credential. People put the credential itself into such a setting, so
// an error shows only as much of the name as exists on the disk.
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
