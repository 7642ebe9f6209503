// Package secret keeps credentials out of whatever is printed or logged.
package secret

import (
	"fmt"
	"log/slog"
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
