package decode

import (
	"bytes"
	"regexp"

	"go.yaml.in/yaml/v3"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
)

const (
	unrenderedMessage = "this is an unrendered Helm template, or another tool's: {{ }} is not filled in"
	unrenderedRemedy  = "give pulsync the output of `helm template` and keep the chart out of the source, or name the file *.yaml.tmpl if pulsync is to render it"
)

// unquotedAction matches a template's action where it breaks YAML: at the start of a line, a key's value or an item.
var unquotedAction = regexp.MustCompile(`(?m)^[ \t]*(- +)?([\w./-]+: +)?\{[{%]`)

// unrenderedTemplate explains a syntax error, if a template's action is the likely cause. The text of a PulsarTemplate may have any.
func unrenderedTemplate(file string, text []byte) (diag.Problem, bool) {
	at := unquotedAction.FindIndex(text)
	if at == nil || bytes.Contains(text[:at[0]], []byte("objectTemplate")) {
		return diag.Problem{}, false
	}
	place := diag.Place{File: file, Line: 1 + bytes.Count(text[:at[0]], []byte("\n"))}
	return diag.Problem{Severity: diag.Error, Place: place, Message: unrenderedMessage, Remedy: unrenderedRemedy}, true
}

// isAction recognises {{ x }}, which is valid YAML: a mapping whose key is a mapping.
func isAction(node *yaml.Node) bool {
	return node.Kind == yaml.MappingNode && len(node.Content) > 0 && node.Content[0].Kind == yaml.MappingNode
}
