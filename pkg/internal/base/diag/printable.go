package diag

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// Clip cuts text to at most limit bytes, at a character boundary, and then adds an ellipsis.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

// Printable escapes control and other invisible characters, so that text cannot manipulate a terminal.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}

// PrintableJSON is Printable for JSON text, and uses JSON escapes. Encoders escape only the control characters below U+0020.
func PrintableJSON(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r < ' ' || unicode.IsGraphic(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

// JSONWriter applies PrintableJSON to each write. A write must not split a character.
type JSONWriter struct{ Out io.Writer }

func (w JSONWriter) Write(text []byte) (int, error) {
	if _, err := io.WriteString(w.Out, PrintableJSON(string(text))); err != nil {
		return 0, err
	}
	return len(text), nil
}
