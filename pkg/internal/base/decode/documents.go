// Package decode reads YAML and JSON into typed structs. Unlike the YAML library, it reports every problem at once, with its line and field.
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

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/base/disk"
)

const (
	// maxDepth and maxAliasedNodes limit one document, with its aliases expanded.
	maxDepth        = 64
	maxAliasedNodes = 100_000
	// aliasedNodesPerByte bounds a whole file, so that many small documents cannot add up.
	aliasedNodesPerByte = 10
	// bytesPerNode makes a long string count as many nodes.
	bytesPerNode = 64
	// maxSeparators limits the parser's memory. It holds a whole document, and needs 200 bytes for a value of two bytes.
	maxSeparators = 1_000_000
)

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// jsonAsYAML rewrites the two JSON escapes that the YAML parser does not accept: \/ and surrogate pairs.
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
func EachDocument(file string, data []byte, visit func(root *yaml.Node)) (problems diag.List) {
	text := jsonAsYAML(disk.ToUTF8(data))
	if countSeparators(text) > maxSeparators {
		problems.Add(diag.Error, diag.Place{File: file, Line: 1}, fmt.Sprintf("the file has more than %d keys and items", maxSeparators), "split it, or leave it out")
		return problems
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
			message, remedy := fmt.Sprintf("the document nests deeper than %d levels", maxDepth), "flatten it, and check for an alias that refers to itself"
			if budget < 0 {
				message = fmt.Sprintf("aliases expand to more than %d values in the document, or %d for each byte of the file", maxAliasedNodes, aliasedNodesPerByte)
				remedy = "use fewer aliases, or a template"
			}
			problems.Add(diag.Error, diag.Place{File: file, Line: root.Line}, message, remedy)
			return problems
		}
		leftInFile -= allowed - budget
		visit(root)
	}
}

// countSeparators estimates the number of keys and items without parsing. Separators inside strings are counted too.
func countSeparators(text []byte) (count int) {
	for _, mark := range []string{",", ":", "[", "?", "- ", "-\t", "-\n", "-\r"} {
		count += bytes.Count(text, []byte(mark))
	}
	return count
}

// withinLimits checks the depth of a node, and subtracts what its aliases expand to from budget.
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
