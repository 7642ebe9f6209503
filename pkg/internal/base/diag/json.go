package diag

import (
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf16"
)

// PrintableJSON is Printable for JSON, whose meaning it keeps. Encoders escape only the controls below the space.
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

// JSONWriter applies PrintableJSON to each write, which must be of whole characters.
type JSONWriter struct{ Out io.Writer }

func (w JSONWriter) Write(text []byte) (int, error) {
	if _, err := io.WriteString(w.Out, PrintableJSON(string(text))); err != nil {
		return 0, err
	}
	return len(text), nil
}
