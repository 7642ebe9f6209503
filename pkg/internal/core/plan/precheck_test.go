package plan

import (
	"errors"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
)

func TestAWriteThatTheBrokerWouldRefuseFailsInThePlan(t *testing.T) {
	const schema, strategy = "schema", "schemaCompatibilityStrategy"
	topic := resource.ID{Kind: resource.Topic, Name: "persistent://acme/orders/paid"}
	errIncompatible := errors.New("incompatible")
	for _, c := range []struct {
		reason string
		exists bool
		// strategyOn is the resource whose compatibility strategy the plan changes too.
		strategyOn resource.ID
		want       error
	}{
		{"an existing topic", true, resource.ID{}, errIncompatible},
		{"the broker cannot be asked about a new topic", false, resource.ID{}, nil},
		{"its answer does not hold if the topic's strategy changes", true, topic, nil},
		{"or the namespace's", true, orders, nil},
	} {
		in := Input{Source: "us", Ledger: state.NewLedger(), Declared: []*resource.Declared{
			{ID: orders, Values: resource.Values{}}, {ID: topic, Values: resource.Values{schema: {JSON: `{"type":"STRING"}`}}},
		}}
		for _, d := range in.Declared {
			if d.ID == c.strategyOn {
				d.Values[strategy] = resource.ValueOf("ALWAYS_COMPATIBLE")
			}
		}
		read := map[string]error{schema: nil, strategy: nil}
		draft := Diff(in, nil, map[resource.ID]resource.Live{orders: {Exists: true, Read: read}, topic: {Exists: c.exists, Read: read}})
		var facts Facts
		draft.Examine(&facts)
		for _, write := range facts.Refusals.Open() {
			facts.Refusals.Put(write, map[resource.Key]error{schema: errIncompatible}[write.Key])
		}
		draft.Examine(&facts)
		if got := draft.Resource(topic).Change(schema).Failure; !errors.Is(got, c.want) || len(facts.Refusals.Open()) > 0 {
			t.Errorf("%s: got %v, with open questions %v", c.reason, got, facts.Refusals.Open())
		}
	}
}
