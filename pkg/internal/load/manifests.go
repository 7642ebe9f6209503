package load

import (
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/pulsync/pulsync/pkg/internal/decode"
	"github.com/pulsync/pulsync/pkg/internal/diag"
	"github.com/pulsync/pulsync/pkg/internal/policy"
)

// Manifest is a document as it was read or rendered, without its credentials.
type Manifest struct {
	// Origin is its file and line, and the resource that it was rendered for.
	Origin string
	Root   *yaml.Node
}

func manifestOf(file string, root *yaml.Node, context string) Manifest {
	return Manifest{diag.Place{File: file, Line: root.Line}.FileLine() + context, redacted(root, false)}
}

// credentialKey also covers free-form settings, where a URL may hold a password, and kubectl's annotation, which repeats the whole manifest.
var credentialKey = regexp.MustCompile(`(?i)^(authentication|configs|userConfig|customRuntimeOptions|transformFunctionConfig|cryptoKeyReaderConfig|discoveryTriggererConfig)$|(secret|password|token|credentials?|credentialId|(api|access|secret|private)_?key|authParam(eter)?s|pluginParams|last-applied-configuration)$`)

// redacted copies a node without comments, aliases or credentials.
func redacted(node *yaml.Node, hide bool) *yaml.Node {
	node = decode.Resolve(node)
	out := &yaml.Node{Kind: node.Kind, Style: node.Style, Tag: node.Tag, Value: node.Value}
	switch {
	case node.Kind == yaml.MappingNode:
		for _, pair := range decode.Pairs(node) {
			value := redacted(pair.Value, hide || credentialKey.MatchString(pair.Key.Value))
			if slices.Contains([]string{"url", "fileURL", "transformFunction"}, pair.Key.Value) {
				// The location of code may be pre-signed.
				value.Value = policy.WithoutCredentials(value.Value)
			}
			out.Content = append(out.Content, redacted(pair.Key, false), value)
		}
	case node.Kind == yaml.SequenceNode:
		for _, item := range node.Content {
			out.Content = append(out.Content, redacted(item, hide))
		}
	case hide:
		out.SetString("(hidden)")
	}
	return out
}
