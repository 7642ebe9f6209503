// Package disk reads the local files that users name.
package disk

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"regexp"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxFileSize limits every file except the code of functions, connectors and packages.
const MaxFileSize = 8 << 20

// Read reads a file of at most MaxFileSize.
func Read(name string) ([]byte, error) { return ReadUpTo(name, MaxFileSize) }

// ReadUpTo reads a file of at most limit bytes. A larger regular file is refused without being read, and a pipe once it exceeds the limit.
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
	size, data := info.Size(), &bytes.Buffer{}
	if size <= limit {
		data.Grow(int(size) + bytes.MinRead)
		if size, err = data.ReadFrom(io.LimitReader(file, limit+1)); err != nil {
			return nil, err
		}
	}
	if size > limit {
		return nil, fmt.Errorf("%s is larger than %d MiB; make it smaller, or leave it out", name, limit>>20)
	}
	return data.Bytes(), nil
}

// ToUTF8 removes a file's byte-order mark, and converts the text if the mark says that it is UTF-16.
func ToUTF8(data []byte) []byte {
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), data)
	if err != nil {
		return data
	}
	return text
}

var drive = regexp.MustCompile(`^/?[A-Za-z]:([/\\]|$)`)

// PathOf converts a file: URL to a path on the operating system goos, which is a value of runtime.GOOS.
func PathOf(address *url.URL, goos string) (string, error) {
	host, name := address.Host, address.Path
	if strings.EqualFold(host, "localhost") {
		host = ""
	}
	switch {
	case name == "", host != "" && goos != "windows":
		return "", errors.New("the URL names no file on this machine; write it with three slashes, like file:///opt/code.jar")
	case goos != "windows":
		return name, nil
	case drive.MatchString(host + name):
		name = strings.TrimPrefix(host+name, "/")
	case host != "":
		name = "//" + host + name
	}
	return strings.ReplaceAll(name, "/", `\`), nil
}
