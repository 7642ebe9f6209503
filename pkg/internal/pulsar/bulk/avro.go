package bulk

import (
	"encoding/json"
	"errors"

	"github.com/hamba/avro/v2"
)

// Whoever may produce in a namespace can write to its system topic, so a message is read within bounds.
const (
	maxDepth  = 32
	maxValues = 100_000
)

var errUnbounded = errors.New("the message is nested too deeply, or has too many values")

// toJSON spells a message as the admin API would. The library's own generic
// decoding wraps the value of each union in a map that looks like a real one.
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
		d.Error = errUnbounded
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

// eachItem stops at an error, where the library's loops go on for as many items as a block claims.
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
