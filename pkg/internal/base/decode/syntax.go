package decode

import (
	"bytes"
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
)

var syntaxError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)$`)

// pasteArtifacts are characters that come along when YAML is copied from a web page or another format. The parser's errors do not mention them.
var pasteArtifacts = []struct {
	pattern *regexp.Regexp
	remedy  string
}{
	{regexp.MustCompile("(?m)^```"), "remove the Markdown fence"},
	{regexp.MustCompile(`(?m)(^ *-?|:)\x{a0}`), "replace the no-break space with a plain one"},
	{regexp.MustCompile(`(?m)^[ \t]*/[/*]`), "remove the comment, or begin it with #"},
}

func syntaxProblem(file string, text []byte, err error) diag.Problem {
	lineAt := func(offset int) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }
	// A template action is the likely cause, except after a PulsarTemplate's objectTemplate, where actions belong.
	if at := unquotedAction.FindIndex(text); at != nil && !bytes.Contains(text[:at[0]], []byte("objectTemplate")) {
		return diag.Problem{Severity: diag.Error, Place: diag.Place{File: file, Line: lineAt(at[0])}, Message: unrenderedMessage, Remedy: unrenderedRemedy}
	}
	problem := diag.Problem{
		Severity: diag.Error,
		Place:    diag.Place{File: file, Line: 1},
		Message:  "not valid YAML: " + err.Error(),
		Remedy:   "check indentation (spaces, not tabs), brackets and quotes near this line, and save the file as UTF-8",
	}
	if match := syntaxError.FindStringSubmatch(err.Error()); match != nil {
		if line, err := strconv.Atoi(match[1]); err == nil {
			problem.Line = line
		}
		problem.Message = "not valid YAML: " + match[2]
	}
	for _, cause := range pasteArtifacts {
		if at := cause.pattern.FindIndex(text); at != nil {
			// The parser reports that line or one next to it.
			if line := lineAt(at[0]); line <= problem.Line+1 && line >= problem.Line-1 {
				problem.Line, problem.Remedy = line, cause.remedy
				break
			}
		}
	}
	return problem
}

const (
	unrenderedMessage = "this is an unrendered Helm template, or another tool's: {{ }} is not filled in"
	unrenderedRemedy  = "give pulsync the output of `helm template` and keep the chart out of the source, or name the file *.yaml.tmpl if pulsync is to render it"
)

// unquotedAction matches a template's action where it breaks YAML: at the start of a line, a key's value or an item.
var unquotedAction = regexp.MustCompile(`(?m)^[ \t]*(- +)?([\w./-]+: +)?\{[{%]`)

// isTemplateAction recognises {{ x }}, which is valid YAML: a mapping whose key is a mapping.
func isTemplateAction(node *yaml.Node) bool {
	return node.Kind == yaml.MappingNode && len(node.Content) > 0 && node.Content[0].Kind == yaml.MappingNode
}
