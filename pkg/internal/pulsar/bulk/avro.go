package bulk

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/twmb/avro"
	"github.com/twmb/avro/atype"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// schemas fetches and caches the versions of one system topic's schema. New brokers insert fields in the middle, so each message must be
// decoded with the version that wrote it. The Pulsar client is not used for this, because its Avro library is no longer maintained, and it exits
// the process on a schema that it cannot parse.
type schemas struct {
	admin     adminapi.Client
	namespace string
	byVersion map[uint64]*writerSchema
}

type writerSchema struct {
	text string
	root *avro.SchemaNode
	// named holds the records and enums by their full names, for the references to them.
	named map[string]*avro.SchemaNode
	// fields are the names of the topic policies that the schema has.
	fields map[string]bool
}

// These bound the schemas of one system topic, because a producer can add versions. A broker's schema has about 10 KiB, and changes only with an upgrade.
const (
	maxSchemaBytes = 128 << 10
	maxNameBytes   = 255
	maxVersions    = 32
)

// lastParsed avoids parsing the same schema again for every namespace. Its lock is held during a parse, because the first scans all begin at once.
var lastParsed struct {
	sync.Mutex
	schema *writerSchema
}

func (s *schemas) withVersion(ctx context.Context, encodedVersion []byte) (*writerSchema, error) {
	if len(encodedVersion) != 8 {
		return nil, errors.New("a message names no schema")
	}
	version := binary.BigEndian.Uint64(encodedVersion)
	if schema := s.byVersion[version]; schema != nil {
		return schema, nil
	}
	if len(s.byVersion) >= maxVersions {
		return nil, fmt.Errorf("the system topic's messages have more than %d schemas", maxVersions)
	}
	return s.fetch(ctx, fmt.Sprint("/", version))
}

// fetch gets the version that suffix names, or the latest if it is empty.
func (s *schemas) fetch(ctx context.Context, suffix string) (*writerSchema, error) {
	stored, err := adminapi.Get[struct {
		Version uint64 `json:"version"`
		Text    string `json:"data"`
	}](ctx, s.admin, "/admin/v2/schemas/"+s.namespace+"/"+policy.ChangeEvents+"/schema"+suffix, nil)
	if err != nil {
		return nil, err
	}
	lastParsed.Lock()
	defer lastParsed.Unlock()
	if lastParsed.schema == nil || lastParsed.schema.text != stored.Text {
		if lastParsed.schema, err = parseSchema(stored.Text); err != nil {
			return nil, err
		}
	}
	s.byVersion[stored.Version] = lastParsed.schema
	return lastParsed.schema, nil
}

func parseSchema(text string) (*writerSchema, error) {
	root, err := parseLayout(text)
	if err != nil {
		return nil, fmt.Errorf("the system topic's schema: %w", err)
	}
	schema := &writerSchema{text: text, root: root, named: map[string]*avro.SchemaNode{}, fields: map[string]bool{}}
	schema.collectNamed(schema.root)
	for name := range fieldsOf(fieldsOf(fieldsOf(schema.root)["topicPoliciesEvent"])["policies"]) {
		schema.fields[name] = true
	}
	return schema, nil
}

// parseLayout parses the part of a schema that decoding needs. In the result, every definition and reference has the full name.
func parseLayout(text string) (*avro.SchemaNode, error) {
	if len(text) > maxSchemaBytes {
		return nil, fmt.Errorf("it has more than %d bytes", maxSchemaBytes)
	}
	var tree any
	if err := json.Unmarshal([]byte(text), &tree); err != nil {
		return nil, err
	}
	if longest := keepLayout(tree); longest > maxNameBytes {
		return nil, fmt.Errorf("it has a name of %d bytes", longest)
	}
	parsed, err := avro.Parse(resource.ValueOf(tree).JSON)
	if err != nil {
		return nil, err
	}
	if parsed, err = avro.Parse(string(parsed.Canonical())); err != nil {
		return nil, err
	}
	return parsed.Root(), nil
}

var layoutAttributes = []string{"type", "name", "namespace", "fields", "symbols", "items", "values", "size"}

// keepLayout deletes all other attributes from a schema, and returns the length of the longest name. Defaults must not reach the library,
// which expands them: those of a few KiB of nested records would take it hours.
func keepLayout(node any) (longest int) {
	switch node := node.(type) {
	case string:
		return len(node)
	case []any:
		for _, item := range node {
			longest = max(longest, keepLayout(item))
		}
	case map[string]any:
		maps.DeleteFunc(node, func(attribute string, _ any) bool { return !slices.Contains(layoutAttributes, attribute) })
		for _, value := range node {
			longest = max(longest, keepLayout(value))
		}
	}
	return longest
}

func (s *writerSchema) collectNamed(node *avro.SchemaNode) {
	if node == nil {
		return
	}
	if node.Name != "" {
		s.named[node.Name] = node
	}
	for i := range node.Fields {
		s.collectNamed(&node.Fields[i].Type)
	}
	for i := range node.Branches {
		s.collectNamed(&node.Branches[i])
	}
	s.collectNamed(node.Items)
	s.collectNamed(node.Values)
}

// fieldsOf returns the fields of a record, which may be nullable.
func fieldsOf(node *avro.SchemaNode) map[string]*avro.SchemaNode {
	if node == nil {
		return nil
	}
	if len(node.Branches) == 2 {
		if null := slices.IndexFunc(node.Branches, func(branch avro.SchemaNode) bool { return branch.Type == atype.Null }); null >= 0 {
			node = &node.Branches[1-null]
		}
	}
	fields := map[string]*avro.SchemaNode{}
	for i, field := range node.Fields {
		fields[field.Name] = &node.Fields[i].Type
	}
	return fields
}
