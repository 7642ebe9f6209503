package forge

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
)

func oneLine(text string) string {
	return strings.Join(strings.Fields(strings.ToValidUTF8(text, "?")), " ")
}

// shorten cuts text to limit bytes, ellipsis included. Counting bytes is safe however a forge counts characters.
func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return diag.Clip(text, limit-len("…"))
}

// shortenKey cuts a name to limit bytes. It ends a cut name with a hash, so that different names stay different.
func shortenKey(name string, limit int) string {
	if len(name) <= limit {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	suffix := fmt.Sprintf("-%x", sum[:4])
	return strings.ToValidUTF8(name[:limit-len(suffix)], "") + suffix
}
