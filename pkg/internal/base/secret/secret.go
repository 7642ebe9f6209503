// Package secret keeps credentials out of whatever is printed or logged.
package secret

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/base/disk"
)

// Mask replaces a secret in any output.
const Mask = "[redacted]"

// Text is a credential. Printing, logging or encoding it gives Mask.
type Text string

// Reveal returns the credential without the byte-order mark and white space that editors and shells add.
func (t Text) Reveal() string { return strings.TrimSpace(string(disk.ToUTF8([]byte(t)))) }

func (Text) String() string               { return Mask }
func (Text) GoString() string             { return Mask }
func (Text) LogValue() slog.Value         { return slog.StringValue(Mask) }
func (Text) MarshalText() ([]byte, error) { return []byte(Mask), nil }

// Resolve returns the content of file if one is named, and otherwise inline.
// It reads the file on every call, so that a rotated credential is picked up.
func Resolve(inline Text, file string) (string, error) {
	if file == "" {
		return inline.Reveal(), nil
	}
	data, err := ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("read credential: %w", err)
	}
	value := Text(data).Reveal()
	if value == "" {
		return "", fmt.Errorf("credential file %s is empty", file)
	}
	return value, nil
}

// ReadFile reads a credential's file. An error shows only the part of the path that exists, in case the path is the credential itself.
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
