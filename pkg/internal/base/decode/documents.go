// Package decode reads YAML and JSON into typed structs. Unlike a library's
// decoder, it reports every fault in one pass, each with its line and field.
package decode

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
)

const (
	// These bound one document, with its aliases expanded.
	maxDepth        = 64
	maxAliasedNodes = 100_000
	// aliasedNodesPerByte bounds a whole file, so that many small documents cannot add up.
	aliasedNodesPerByte = 10
	// bytesPerNode makes a long text count as many values.
	bytesPerNode = 64
	// maxSeparators bounds the parser, which holds a whole document and needs 200 bytes for a value that takes two.
	maxSeparators = 1_000_000
)

// Text returns data as UTF-8, going by its byte-order mark if it has one.
func Text(data []byte) []byte {
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), data)
	if err != nil {
		return data
	}
	return text
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// jsonAsYAML respells the two escapes that JSON has and the YAML parser lacks: \/ and surrogate pairs.
func jsonAsYAML(text []byte) []byte {
	if !json.Valid(text) {
		return text
	}
	return jsonString.ReplaceAllFunc(text, func(literal []byte) []byte {
		var value string
		if json.Unmarshal(literal, &value) != nil {
			return literal
		}
		return []byte(strconv.Quote(value))
	})
}

// Documents parses a file. Empty documents are left out.
func Documents(file string, data []byte) ([]*yaml.Node, diag.List) {
	var documents []*yaml.Node
	problems := EachDocument(file, data, func(root *yaml.Node) { documents = append(documents, root) })
	return documents, problems
}

// EachDocument is Documents for a caller that need not hold all nodes at once.
func EachDocument(file string, data []byte, visit func(root *yaml.Node)) diag.List {
	text := jsonAsYAML(Text(data))
	if separators(text) > maxSeparators {
		return diag.List{{
			Severity: diag.Error, Place: diag.Place{File: file, Line: 1},
			Message: fmt.Sprintf("the file has more than %d keys and items", maxSeparators), Remedy: "split it, or leave it out",
		}}
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	leftInFile := aliasedNodesPerByte * len(data)
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return diag.List{syntaxProblem(file, text, err)}
		}
		if len(document.Content) == 0 || IsNull(document.Content[0]) {
			continue
		}
		root := document.Content[0]
		allowed := min(maxAliasedNodes, leftInFile)
		budget := allowed
		if !withinLimits(root, 0, false, &budget) {
			return diag.List{limitProblem(diag.Place{File: file, Line: root.Line}, budget < 0)}
		}
		leftInFile -= allowed - budget
		visit(root)
	}
}

// separators estimates keys and items without parsing. It also counts those marks inside texts.
func separators(text []byte) (count int) {
	for _, mark := range []string{",", ":", "[", "?", "- ", "-\t", "-\n", "-\r"} {
		count += bytes.Count(text, []byte(mark))
	}
	return count
}

func limitProblem(at diag.Place, byAliases bool) diag.Problem {
	if byAliases {
		return diag.Problem{
			Severity: diag.Error, Place: at, Remedy: "use fewer aliases, or a template",
			Message: fmt.Sprintf("aliases expand to more than %d values in the document, or %d for each byte of the file", maxAliasedNodes, aliasedNodesPerByte),
		}
	}
	return diag.Problem{
		Severity: diag.Error, Place: at, Remedy: "flatten it, and check for an alias that refers to itself",
		Message: fmt.Sprintf("the document nests deeper than %d levels", maxDepth),
	}
}

func withinLimits(node *yaml.Node, depth int, aliased bool, budget *int) bool {
	if aliased {
		*budget -= 1 + len(node.Value)/bytesPerNode
	}
	if depth > maxDepth || *budget < 0 {
		return false
	}
	if node.Kind == yaml.AliasNode {
		return withinLimits(node.Alias, depth+1, true, budget)
	}
	for _, child := range node.Content {
		if !withinLimits(child, depth+1, aliased, budget) {
			return false
		}
	}
	return true
}

var syntaxError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)$`)

// pasted are what a copy from a web page or another format brings along. The parser names none of them.
var pasted = []struct {
	pattern *regexp.Regexp
	remedy  string
}{
	{regexp.MustCompile("(?m)^```"), "remove the Markdown fence"},
	{regexp.MustCompile(`(?m)(^ *-?|:)\x{a0}`), "replace the no-break space with a plain one"},
	{regexp.MustCompile(`(?m)^[ \t]*/[/*]`), "remove the comment, or begin it with #"},
}

func syntaxProblem(file string, text []byte, err error) diag.Problem {
	if problem, found := unrenderedTemplate(file, text); found {
		return problem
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
	for _, cause := range pasted {
		if at := cause.pattern.FindIndex(text); at != nil {
			// The parser stumbles on that line or the next.
			if line := 1 + bytes.Count(text[:at[0]], []byte("\n")); line <= problem.Line+1 && line >= problem.Line-1 {
				problem.Line, problem.Remedy = line, cause.remedy
				break
			}
		}
	}
	return problem
}
