package state

import (
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

var (
	namespace = resource.ID{Kind: resource.Namespace, Name: "acme/orders"}
	topic     = resource.ID{Kind: resource.Topic, Name: "persistent://acme/orders/created"}
)

type claims = map[resource.Key]string

func claimedLedger() *Ledger {
	ledger := NewLedger()
	ledger.Put(&Record{Source: "old", ID: namespace, Owns: true, Digest: "d", Claims: claims{"messageTTL": "1", "properties[a]": "2"}})
	ledger.Put(&Record{Source: "old", ID: resource.ID{Kind: resource.Permission, Name: namespace.Name, Part: "role[app]"}, Claims: claims{"role[app]": "3"}})
	ledger.Put(&Record{Source: "old", ID: topic, Owns: true, Meta: resource.Meta{CleanUp: true}, Claims: claims{"maxProducers": "4"}})
	ledger.Put(&Record{Source: "new", ID: namespace, Digest: "d", Claims: claims{"messageTTL": "other", "retention": "5"}})
	ledger.Put(&Record{Source: "killed", ID: topic, Pending: []Intent{{Action: Create}}})
	return ledger
}

func TestRepairsThatAreRefused(t *testing.T) {
	for want, repair := range map[string]Repair{
		`did you mean "old"`:                              {Selection: Selection{Source: "olde"}},
		`did you mean "acme/orders/created"`:              {Selection: Selection{Source: "old", Names: []string{"acme/orders/craeted"}}},
		`did you mean "messageTTL"`:                       {Selection: Selection{Source: "old", Policies: []resource.Key{"messageTTl"}}},
		"namespace:acme/orders or permission:acme/orders": {Selection: Selection{Source: "old", Names: []string{"acme/orders"}}},
		"claims no sink":                                  {Selection: Selection{Source: "old", Kind: resource.Sink}},
		"with another value":                              {Selection: Selection{Source: "old"}, To: "new"},
		"events would be lost":                            {Selection: Selection{Source: "killed"}, To: "new"},
	} {
		if steps, err := repair.Steps(claimedLedger()); steps != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %d steps and %v, want a refusal with %q", len(steps), err, want)
		}
	}
}

func TestMovingAPolicyMergesItAndLeavesTheResource(t *testing.T) {
	steps, err := Repair{Selection: Selection{Source: "old", Names: []string{"acme/orders"}, Policies: []resource.Key{"properties"}}, To: "new"}.Steps(claimedLedger())
	if err != nil || len(steps) != 1 {
		t.Fatal(steps, err)
	}
	left := &Record{Source: "old", ID: namespace, Owns: true, Claims: claims{"messageTTL": "1"}}
	given := &Record{Source: "new", ID: namespace, Claims: claims{"messageTTL": "other", "retention": "5", "properties[a]": "2"}}
	if !steps[0].Kept.Same(left) || !steps[0].Given.Same(given) {
		t.Errorf("left %+v, given %+v", steps[0].Kept, steps[0].Given)
	}
}

func TestAMoveThatWasKilledHalfwayCanBeRepeated(t *testing.T) {
	ledger, move := claimedLedger(), Repair{Selection: Selection{Source: "old", Names: []string{"topic:acme/orders/created"}}, To: "new"}
	want := &Record{Source: "new", ID: topic, Owns: true, Claims: claims{"maxProducers": "4"}}
	for range 2 {
		steps, err := move.Steps(ledger)
		if err != nil || len(steps) != 1 || steps[0].Kept != nil || !steps[0].Given.Same(want) {
			t.Fatal(steps, err)
		}
		ledger.Put(steps[0].Given)
	}
}
