package credentials

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/base/disk"
	"github.com/pulsync/pulsync/pkg/internal/config"
)

func TestAHugeFileIsNoCredential(t *testing.T) {
	small, huge := filepath.Join(t.TempDir(), "small"), filepath.Join(t.TempDir(), "huge")
	for name, size := range map[string]int{small: 1, huge: disk.MaxFileSize + 1} {
		if err := os.WriteFile(name, make([]byte, size), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for i, connection := range []config.Connection{{TokenFile: huge}, {CAFile: huge}, {CertFile: huge, KeyFile: small}, {CertFile: small, KeyFile: huge}} {
		if _, err := For(connection); !strings.Contains(fmt.Sprint(err), huge+" is larger than 8 MiB") {
			t.Errorf("case %d: got %v", i, err)
		}
	}
}

func TestATokenOfTwoLinesIsRefusedAndNotShown(t *testing.T) {
	_, err := For(config.Connection{Token: "first\nsecond\n"})
	if text := fmt.Sprint(err); !strings.Contains(text, "put it on one line") || strings.Contains(text, "second") {
		t.Errorf("got %v", err)
	}
}
