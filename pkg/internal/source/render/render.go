// Package render runs untrusted Go templates. The same input always gives the same output, and size and time are limited.
package render

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"text/template"
	"time"
)

// Limits on one rendering.
const (
	maxOutput    = 8 << 20
	maxValue     = 4 << 20
	maxAllocated = 256 << 20
	maxSteps     = 1_000_000
	maxDepth     = 100
	maxDuration  = 10 * time.Second
)

// Error is a failure at a line of the template.
type Error struct {
	Line            int
	Message, Remedy string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// Output is rendered text.
type Output struct {
	Text []byte
	// origins has the template's line for each line of Text.
	origins []int
}

// Origin maps a line of the output to the template line that started it. Both count from 1.
func (o *Output) Origin(line int) int {
	if len(o.origins) == 0 {
		return 1
	}
	return o.origins[min(max(line, 1), len(o.origins))-1]
}

// Render runs the template. It does not modify data, and may be called concurrently.
func (t *Template) Render(data map[string]any) (*Output, *Error) {
	return t.renderUntil(time.Now().Add(maxDuration), data)
}

func (t *Template) renderUntil(deadline time.Time, data map[string]any) (*Output, *Error) {
	r := &run{line: 1, deadline: deadline}
	functions := template.FuncMap{probeName: r.probe, printName: r.printable}
	for name := range t.functions {
		functions[name] = r.guarded(name)
	}
	bound := template.New(rootName).Option("missingkey=error").Funcs(functions)
	for name, tree := range t.trees {
		if _, err := bound.AddParseTree(name, tree); err != nil {
			return nil, fromTemplateError(err, 1)
		}
	}
	if t.mutates {
		data = deepCopy(data).(map[string]any)
	}
	if err := bound.Execute(r, data); err != nil {
		if failure, ok := errors.AsType[*Error](err); ok {
			return nil, failure
		}
		return nil, fromTemplateError(err, r.line)
	}
	return &r.Output, nil
}

var libraryError = regexp.MustCompile(`(?s)^template: ` + rootName + `:(\d+)(?::\d+)?: (?:executing ".*?" )?(.*)$`)

// fromTemplateError parses an error of text/template, which gives its line only in the message.
func fromTemplateError(err error, line int) *Error {
	failure := &Error{Line: line, Message: err.Error()}
	if match := libraryError.FindStringSubmatch(failure.Message); match != nil {
		failure.Line, _ = strconv.Atoi(match[1])
		failure.Message = strings.ReplaceAll(match[2], "started at "+rootName+":", "started at the template's line ")
	}
	switch {
	case strings.Contains(failure.Message, "map has no entry for key"):
		failure.Remedy = `supply it, or read an optional one like {{ dig "key" "fallback" .Values }}`
	case strings.HasPrefix(failure.Message, "function "):
		failure.Remedy = "check its spelling; there are no functions for the environment, the network, time, chance or keys"
	}
	return failure
}
