// Package diag describes what is wrong with a user's input, and where.
package diag

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// Severity says what a problem means for the run.
type Severity string

const (
	Error   Severity = "error"
	Warning Severity = "warning"
	// Note reports something that was skipped on purpose.
	Note Severity = "note"
)

// Place is a location in the input. Any part may be empty.
type Place struct {
	File  string `json:"file,omitempty"`
	Line  int    `json:"line,omitempty"`
	Field string `json:"field,omitempty"`
}

// FileLine formats the place as file:line, which editors understand.
func (p Place) FileLine() string {
	if p.Line == 0 {
		return p.File
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

// Problem is one thing that is wrong with the input, and how to fix it.
type Problem struct {
	Severity Severity `json:"severity"`
	Place
	Message string `json:"message"`
	Remedy  string `json:"remedy,omitempty"`
	// Transient means that the cause may go away by itself, so the run is retried.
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

func (l *List) Add(severity Severity, at Place, message, remedy string) {
	*l = append(*l, Problem{Severity: severity, Place: at, Message: message, Remedy: remedy})
}

// Of returns the problems of one severity.
func (l List) Of(severity Severity) List {
	return slices.DeleteFunc(slices.Clone(l), func(p Problem) bool { return p.Severity != severity })
}

func (l List) HasErrors() bool {
	return slices.ContainsFunc(l, func(p Problem) bool { return p.Severity == Error })
}

// Sorted returns the problems in order of file and line, without duplicates.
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
