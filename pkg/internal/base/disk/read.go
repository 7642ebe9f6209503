// Package disk reads the local files that users name.
package disk

import (
	"bytes"
	"fmt"
	"io"
	"os"
)

// MaxFileSize bounds any file but code.
const MaxFileSize = 8 << 20

// Read reads a file of at most MaxFileSize.
func Read(name string) ([]byte, error) { return ReadUpTo(name, MaxFileSize) }

// ReadUpTo refuses a file of more than limit bytes: unread if its size is known, and a pipe once it has given that much.
func ReadUpTo(name string, limit int64) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > limit {
		return nil, tooLarge(name, limit)
	}
	data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	size, err := data.ReadFrom(io.LimitReader(file, limit+1))
	switch {
	case err != nil:
		return nil, err
	case size > limit:
		return nil, tooLarge(name, limit)
	}
	return data.Bytes(), nil
}

func tooLarge(name string, limit int64) error {
	return fmt.Errorf("%s is larger than %d MiB; make it smaller, or leave it out", name, limit>>20)
}
