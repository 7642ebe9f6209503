package bulk

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/hamba/avro/v2"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
)

// schemas fetches and caches the versions of one system topic's schema. New brokers insert fields in the middle, so each message must be
// decoded with the version that wrote it. The Pulsar client is not used for this, because it exits the process on a schema that it cannot
// parse.
type schemas struct {
	admin     adminapi.Client
	namespace string
	byVersion map[uint64]*writerSchema
}

type writerSchema struct {
	text string
	root avro.Schema
	// fields are the names of the topic policies that the schema has.
	fields map[string]bool
}

// lastParsed avoids parsing the same schema again for every namespace.
var lastParsed atomic.Pointer[writerSchema]

func (s *schemas) withVersion(ctx context.Context, encodedVersion []byte) (*writerSchema, error) {
	if len(encodedVersion) != 8 {
		return nil, errors.New("a message names no schema")
	}
	version := binary.BigEndian.Uint64(encodedVersion)
	if schema := s.byVersion[version]; schema != nil {
		return schema, nil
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
	schema := lastParsed.Load()
	if schema == nil || schema.text != stored.Text {
		if schema, err = parseSchema(stored.Text); err != nil {
			return nil, err
		}
		lastParsed.Store(schema)
	}
	s.byVersion[stored.Version] = schema
	return schema, nil
}

func parseSchema(text string) (*writerSchema, error) {
	root, err := avro.ParseWithCache(text, "", &avro.SchemaCache{})
	if err != nil {
		return nil, fmt.Errorf("the system topic's schema: %w", err)
	}
	schema := &writerSchema{text: text, root: root, fields: map[string]bool{}}
	for name := range fieldsOf(fieldsOf(fieldsOf(root)["topicPoliciesEvent"])["policies"]) {
		schema.fields[name] = true
	}
	return schema, nil
}

// fieldsOf returns the fields of a record, which may be nullable.
func fieldsOf(schema avro.Schema) map[string]avro.Schema {
	if union, ok := schema.(*avro.UnionSchema); ok && union.Nullable() {
		_, value := union.Indices()
		schema = union.Types()[value]
	}
	fields := map[string]avro.Schema{}
	if record, ok := schema.(*avro.RecordSchema); ok {
		for _, field := range record.Fields() {
			fields[field.Name()] = field.Type()
		}
	}
	return fields
}

// These bound the decoding of one message, because anyone who may produce in a namespace can write to its system topic.
const (
	maxDepth  = 32
	maxValues = 100_000
)

var errTooComplex = errors.New("the message is nested too deeply, or has too many values")

// toJSON converts a message to the JSON that the admin API would return. The library's generic decoding is not used, because it wraps each
// union's value in a map that cannot be told from a real map.
func (s *writerSchema) toJSON(payload []byte) ([]byte, error) {
	d := &decoder{Reader: avro.NewReader(nil, 0).Reset(payload)}
	value := d.value(s.root, 0)
	if d.Error != nil {
		return nil, d.Error
	}
	return json.Marshal(value)
}

type decoder struct {
	*avro.Reader
	values int
}

func (d *decoder) value(schema avro.Schema, depth int) any {
	if d.values++; depth > maxDepth || d.values > maxValues {
		d.Error = errTooComplex
	}
	if d.Error != nil {
		return nil
	}
	switch schema := schema.(type) {
	case *avro.NullSchema:
		return nil
	case *avro.RefSchema:
		return d.value(schema.Schema(), depth)
	case *avro.UnionSchema:
		index := d.ReadLong()
		if index < 0 || index >= int64(len(schema.Types())) {
			d.ReportError("union", "unknown branch")
			return nil
		}
		return d.value(schema.Types()[index], depth)
	case *avro.RecordSchema:
		record := map[string]any{}
		for _, field := range schema.Fields() {
			if value := d.value(field.Type(), depth+1); value != nil {
				record[field.Name()] = value
			}
		}
		return record
	case *avro.ArraySchema:
		items := []any{}
		d.eachItem(func() { items = append(items, d.value(schema.Items(), depth+1)) })
		return items
	case *avro.MapSchema:
		items := map[string]any{}
		d.eachItem(func() {
			key := d.ReadString()
			items[key] = d.value(schema.Values(), depth+1)
		})
		return items
	case *avro.FixedSchema:
		d.ReportError("fixed", "no policy has this type")
		return nil
	}
	return d.ReadNext(schema)
}

// eachItem calls read for each item of an array or map. It stops at the first error, whereas the library's loops continue for as many items
// as a block's header claims.
func (d *decoder) eachItem(read func()) {
	for left := int64(0); d.Error == nil; left-- {
		if left <= 0 {
			if left, _ = d.ReadBlockHeader(); left <= 0 {
				return
			}
		}
		read()
	}
}
