package acceptance

import (
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/testbed/rig"
)

const (
	uploadOrder = "POST schemas/$T/ns/a/schema"
	orderID     = `{"name":"id","type":"long"}`
)

func orderSchema(fields, more string) string {
	return `schemaInfo: {type: AVRO, schema: '{"type":"record","name":"shop.Order","fields":[` + fields + `]}', ` + more + "}"
}

func TestSchemasCompareParsedAndAgainstEveryVersion(t *testing.T) {
	_, s := policyRig(t)
	apply := func(fields, more string) *rig.Run {
		return s.Declare(rig.Topic("a", orderSchema(fields, more))).Apply()
	}
	apply(orderID, "").Wrote("PUT persistent/$T/ns/a", uploadOrder)
	apply(`{ "type": {"type": "long"}, "doc": "the key", "name": "id" }`, "").Wrote()
	apply(orderID, "properties: {owner: shop}").Wrote().Says("keeps its properties")
	apply(orderID+`,{"name":"note","type":"string","default":""}`, "").Wrote(uploadOrder)
	apply(orderID+`,{"name":"note","type":"string","default":"none"}`, "").Wrote(uploadOrder)
	apply(orderID, "").Wrote().Says("is an earlier version")
}

func TestPlanFindsAnIncompatibleSchema(t *testing.T) {
	_, s := policyRig(t)
	s.Declare(rig.Topic("a", orderSchema(orderID, ""))).Apply()
	breaking := orderSchema(`{"name":"id","type":"string"}`, "")
	run := s.Declare(rig.Topic("a", breaking)).Plan().Fails("incompatible with the topic's schema")
	if asked := run.Managed.Under("/compatibility"); len(asked) != 1 {
		t.Errorf("the check was sent %d times, want once", len(asked))
	}
	s.Try().Fails("incompatible", "Unable to read schema").Wrote(uploadOrder)
	s.Declare(rig.Topic("a", breaking+", schemaCompatibilityStrategy: ALWAYS_COMPATIBLE")).Apply().
		Wrote("PUT persistent/$T/ns/a/schemaCompatibilityStrategy", uploadOrder)
}

func TestPrimitiveAndKeyValueSchemasConverge(t *testing.T) {
	_, s := policyRig(t)
	s.Declare(rig.Topic("a", "schemaInfo: {type: STRING}")).Apply().Wrote("PUT persistent/$T/ns/a", uploadOrder)
	s.Declare(rig.Topic("b", `schemaInfo: {type: KEY_VALUE, schema: '{"value": {"type":"record","name":"Order","fields":[`+orderID+`]}, "key": ""}',
		properties: {key.schema.type: STRING, value.schema.type: AVRO, kv.encoding.type: INLINE}}`)).Apply().
		Wrote("PUT persistent/$T/ns/b", "POST schemas/$T/ns/b/schema")
}
