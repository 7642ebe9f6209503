package disk

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAFileEndsAtItsLastAllowedByte(t *testing.T) {
	name := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(name, make([]byte, MaxFileSize), 0o600); err != nil {
		t.Fatal(err)
	}
	if data, err := Read(name); len(data) != MaxFileSize || err != nil {
		t.Errorf("got %d bytes and %v", len(data), err)
	}
	if err := os.Truncate(name, MaxFileSize+1); err != nil {
		t.Fatal(err)
	}
	if data, err := Read(name); data != nil || !strings.Contains(fmt.Sprint(err), name+" is larger than 8 MiB") {
		t.Errorf("got %d bytes and %v", len(data), err)
	}
}

func TestAPipeIsReadNoFurtherThanTheLimit(t *testing.T) {
	out, in, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	// The pipe stays open, so a read to its end would never return.
	defer in.Close()
	go func() { _, _ = in.Write(make([]byte, 2<<20)) }()
	if _, err := ReadUpTo(fmt.Sprint("/dev/fd/", out.Fd()), 1<<20); !strings.Contains(fmt.Sprint(err), "is larger than 1 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestFileURLsOnEachSystem(t *testing.T) {
	const refused = ""
	for _, c := range []struct{ url, linux, windows string }{
		{"file:///opt/my%20code.jar", "/opt/my code.jar", `\opt\my code.jar`},
		{"file:///C:/lib/a.jar", "/C:/lib/a.jar", `C:\lib\a.jar`},
		{`file:///c:\lib\a.jar`, `/c:\lib\a.jar`, `c:\lib\a.jar`},
		{"file://localhost/C:/a.jar", "/C:/a.jar", `C:\a.jar`},
		{"file://C:/a.jar", refused, `C:\a.jar`},
		{"file://server/share/a.jar", refused, `\\server\share\a.jar`},
		{"file:////server/share/a.jar", "//server/share/a.jar", `\\server\share\a.jar`},
		{"file://a.jar", refused, refused},
		{"file:a.jar", refused, refused},
	} {
		address, err := url.Parse(c.url)
		if err != nil {
			t.Fatal(err)
		}
		for goos, want := range map[string]string{"linux": c.linux, "windows": c.windows} {
			if got, err := PathOf(address, goos); got != want || (err != nil) != (want == refused) {
				t.Errorf("%s on %s: got %q and %v, want %q", c.url, goos, got, err, want)
			}
		}
	}
}
