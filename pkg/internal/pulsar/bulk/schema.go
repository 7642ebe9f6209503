package bulk

import (
	"context"
	"encoding/binary"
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
