// Package diag describes what is wrong with a user's input, and where.
package diag

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// Severity says what a problem means for the run.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	// Note tells of something that was skipped on purpose.
	Note Severity = "note"
)

// Place is a spot in the input. Any part may be empty.
type Place struct {
	File  string `json:"file,omitempty"`
	Line  int    `json:"line,omitempty"`
	Field string `json:"field,omitempty"`
}

// FileLine is the place without its field, as editors understand it.
func (p Place) FileLine() string {
	if p.Line == 0 {
		return p.File
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

// Problem is one fault and its remedy.
type Problem struct {
	Severity Severity `json:"severity"`
	Place
	Message string `json:"message"`
	Remedy  string `json:"remedy,omitempty"`
	// Transient means that the cause may pass by itself, so a host tries again.
	Transient bool `json:"-"`
}

func (p Problem) String() string {
	parts := slices.DeleteFunc([]string{p.FileLine(), p.Field, p.Message}, func(s string) bool { return s == "" })
	text := strings.Join(parts, ": ")
	if p.Remedy != "" {
		text += "; " + p.Remedy
	}
	return text
}

// List collects problems, so that one pass reports them all.
type List []Problem

// Add appends a problem.
func (l *List) Add(severity Severity, at Place, message, remedy string) {
	*l = append(*l, Problem{Severity: severity, Place: at, Message: message, Remedy: remedy})
}

// Of returns the problems of one severity.
func (l List) Of(severity Severity) List {
	return slices.DeleteFunc(slices.Clone(l), func(p Problem) bool { return p.Severity != severity })
}

// HasErrors reports whether any problem is an error.
func (l List) HasErrors() bool {
	return slices.ContainsFunc(l, func(p Problem) bool { return p.Severity == Error })
}

// Sorted returns the problems in reading order, each once.
func (l List) Sorted() List {
	sorted := slices.Clone(l)
	slices.SortStableFunc(sorted, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Field, b.Field), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(sorted)
}

// Strings returns one line per problem.
func (l List) Strings() []string {
	var lines []string
	for _, p := range l {
		lines = append(lines, p.String())
	}
	return lines
}

// Nearest returns the candidate that word is most likely a misspelling of, if any is close.
func Nearest(word string, candidates []string) (string, bool) {
	best, bestDistance := "", len(word)/3+2
	if len(word) > 200 {
		return "", false
	}
	for _, candidate := range candidates {
		distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate))
		if distance < bestDistance {
			best, bestDistance = candidate, distance
		}
	}
	return best, best != ""
}

// IsTypo reports whether word is one of the candidates but for its case and two slips of the hand. That is stricter than Nearest.
func IsTypo(word string, candidates []string) bool {
	nearest, found := Nearest(word, candidates)
	return found && levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(nearest)) <= 2
}

// Suggest is the remedy for a word that is not among the candidates.
func Suggest(word string, candidates []string) string {
	if nearest, ok := Nearest(word, candidates); ok {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	if len(candidates) == 0 || len(candidates) > 12 {
		return "remove it, or look its name up in the reference"
	}
	return "use one of " + strings.Join(candidates, ", ")
}

// Clip cuts text that is longer than most bytes, between two characters.
func Clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}

// Printable escapes whatever in text would act on a terminal rather than show in it.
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
