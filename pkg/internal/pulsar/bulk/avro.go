package bulk

import (
	"encoding/json"
	"errors"

	"github.com/hamba/avro/v2"
)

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
