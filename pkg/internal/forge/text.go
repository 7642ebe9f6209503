package forge

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"unicode/utf8"
)

func oneLine(text string) string {
	return strings.Join(strings.Fields(strings.ToValidUTF8(text, "?")), " ")
}

// shorten counts bytes, which is within the limit however a forge counts characters.
func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	const ellipsis = "…"
	cut := limit - len(ellipsis)
	for cut > 0 && !utf8.RuneStart(text[cut]) {
		cut--
	}
	return text[:cut] + ellipsis
}

// shortenKey keeps names apart that differ only beyond the limit.
func shortenKey(name string, limit int) string {
	if len(name) <= limit {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	suffix := fmt.Sprintf("-%x", sum[:4])
	return strings.ToValidUTF8(name[:limit-len(suffix)], "") + suffix
}
