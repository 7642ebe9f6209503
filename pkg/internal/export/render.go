package export

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/source"
	"github.com/pulsync/pulsync/pkg/manifest"
)

const (
	separator = "---\n"
	// clusterFile holds the cluster-wide resources. No tenant's name has an @, so it cannot clash with a tenant's file.
	clusterFile = "@cluster.yaml"
)

// render groups sorted documents into files.
func render(documents []*document) ([]File, error) {
	var paths []string
	texts, named := map[string][]string{}, names(documents)
	for _, d := range documents {
		text, err := d.yaml(named[d])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", d.ID, err)
		}
		path := fileOf(d.ID)
		if texts[path] == nil {
			paths = append(paths, path)
		}
		texts[path] = append(texts[path], text)
	}
	var files []File
	for _, path := range paths {
		files = append(files, split(path, texts[path], source.MaxFileSize)...)
	}
	return files, nil
}

// split puts manifests into as few files as pulsync can read: NAME.yaml, NAME@2.yaml and so on.
func split(path string, texts []string, limit int) (files []File) {
	for len(texts) > 0 {
		count, size := 1, len(texts[0])
		for ; count < len(texts) && size+len(separator)+len(texts[count]) <= limit; count++ {
			size += len(separator) + len(texts[count])
		}
		file := File{path, strings.Join(texts[:count], separator)}
		if len(files) > 0 {
			file.Path = fmt.Sprintf("%s@%d.yaml", strings.TrimSuffix(path, ".yaml"), len(files)+1)
		}
		files, texts = append(files, file), texts[count:]
	}
	return files
}

// unportable matches a leading dot, which would hide a file from pulsync, and what Windows refuses
// or drops: a colon, a trailing dot, and the name of a device with any extension.
var unportable = regexp.MustCompile(`(?i)^\.|:|\.$|^(con|prn|aux|nul|com\d|lpt\d)($|\.)`)

// fileOf returns the path of a resource's file. It is the same on every system, so that a repository can be checked out anywhere.
func fileOf(id resource.ID) string {
	name := cmp.Or(id.Namespace(), id.Tenant())
	if name == "" {
		return clusterFile
	}
	parts := strings.Split(name+".yaml", "/")
	for i, part := range parts {
		parts[i] = unportable.ReplaceAllStringFunc(part, func(match string) string {
			return fmt.Sprintf("%%%02X%s", match[0], match[1:])
		})
	}
	if stem, clashes := strings.CutSuffix(parts[0], ".yaml"); clashes && id.Namespace() != "" {
		// The folder of the tenant a.yaml would have the name of the tenant a's file.
		parts[0] = stem + "%2Eyaml"
	}
	return strings.Join(parts, "/")
}

func (d *document) yaml(name string) (string, error) {
	spec, err := json.Marshal(d.spec().Addr().Interface())
	if err != nil {
		return "", err
	}
	tokens := json.NewDecoder(bytes.NewReader(spec))
	tokens.UseNumber()
	specNode, err := nodeOf(tokens)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	for _, o := range d.Omissions {
		fmt.Fprintf(&out, "# %s is left out: %s.\n", diag.Printable(o.What), diag.Printable(o.Why))
	}
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err = encoder.Encode(mapping(
		text("apiVersion"), text(manifest.APIVersion), text("kind"), text(d.Kind.Manifest),
		text("metadata"), mapping(text("name"), text(name)), text("spec"), specNode,
	))
	err = errors.Join(err, encoder.Close())
	return out.String(), err
}

func mapping(content ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Content: content}
}

// needsQuotes matches text that must be quoted although the encoder would not quote it: YAML 1.1's booleans,
// base 60 numbers and merge key, and lines that a block would not keep as they are.
var needsQuotes = regexp.MustCompile(`(?i)^(y|n|yes|no|on|off|<<|=|[-+]?\d+(:[\d.]+)+)$|\n`)

func text(value string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
	if needsQuotes.MatchString(value) {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}

// inlineItems is the longest list that goes on one line.
const inlineItems = 6

// nodeOf converts the next JSON value, and keeps the order of its keys.
func nodeOf(tokens *json.Decoder) (*yaml.Node, error) {
	token, err := tokens.Token()
	if err != nil {
		return nil, err
	}
	switch token := token.(type) {
	case string:
		return text(token), nil
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}, nil
	case json.Delim:
		node := mapping()
		for tokens.More() {
			child, err := nodeOf(tokens)
			if err != nil {
				return nil, err
			}
			node.Content = append(node.Content, child)
		}
		if token == '[' {
			node.Kind = yaml.SequenceNode
			if len(node.Content) <= inlineItems && !slices.ContainsFunc(node.Content, func(n *yaml.Node) bool { return n.Kind != yaml.ScalarNode }) {
				node.Style = yaml.FlowStyle
			}
		}
		_, err = tokens.Token()
		return node, err
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(token)}, nil
}
