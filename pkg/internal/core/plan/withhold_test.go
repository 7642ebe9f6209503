package plan

import (
	"errors"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
)

// ownerOfOrders is the input of a source that created the namespace, and may delete it.
func ownerOfOrders(declared ...*resource.Declared) Input {
	in := Input{Source: "us", Declared: declared, Ledger: state.NewLedger(), Options: Options{Budget: 1}}
	in.Ledger.Put(&state.Record{Source: "us", ID: orders, Owns: true, Meta: resource.Meta{CleanUp: true}})
	return in
}

func TestPausesWithholdWhatTheyCover(t *testing.T) {
	const inOrders = "persistent://acme/orders/paid"
	suspension := func(source, name string) []state.Suspension {
		return []state.Suspension{{Source: source, Resource: name, Reason: "incident"}}
	}
	single := map[resource.ID]string{orders: "moving"}
	for _, c := range []struct {
		reason string
		pauses Pauses
		isGone bool
		want   string
	}{
		{"the whole source", Pauses{Suspensions: suspension("us", "")}, false, "suspended: incident"},
		{"another source", Pauses{Suspensions: suspension("them", "")}, false, ""},
		{"the resource, in every source", Pauses{Suspensions: suspension("", "acme/orders")}, false, "suspended: incident"},
		{"its parent", Pauses{Suspensions: suspension("", "acme")}, false, "acme is suspended: incident"},
		{"a name that only begins alike", Pauses{Suspensions: suspension("", "acme/order")}, false, ""},
		{"a child does not stop its parent's policies", Pauses{Suspensions: suspension("", inOrders)}, false, ""},
		{"but it stops its parent's deletion", Pauses{Suspensions: suspension("", inOrders)}, true, inOrders + " is suspended: incident"},
		{"a suspension is named before a closed window", Pauses{Suspensions: suspension("us", ""), Everything: "closed"}, false, "suspended: incident"},
		{"and that before a single resource's reason", Pauses{Everything: "closed", ByResource: single}, true, "closed"},
		{"a single resource's reason", Pauses{ByResource: single}, false, "moving"},
	} {
		in := ownerOfOrders(&resource.Declared{ID: orders, Values: resource.Values{"maxProducersPerTopic": one}})
		if c.isGone {
			in.Declared = nil
		}
		in.Pauses = c.pauses
		in.Pauses.Declared = in.Declared
		r := Diff(in, in.Removals(), liveWith("maxProducersPerTopic", unset)).Finish().Resource(orders)
		if r.Withheld != c.want || r.Failure != nil || r.Writes() != (c.want == "") || r.Deferred != (c.want != "") {
			t.Errorf("%s: withheld %q, failure %v, deferred %v", c.reason, r.Withheld, r.Failure, r.Deferred)
		}
	}
}

func TestAManifestThatMayHaveMovedDeletesNothing(t *testing.T) {
	held, cause := map[resource.ID]string{orders: "it may have moved"}, errors.New("it may have moved")
	for _, c := range []struct {
		reason        string
		moves         Moves
		action        state.Action
		releaseReason string
		warnings      int
		failure       error
	}{
		{"it has gone", Moves{}, state.Delete, "", 0, nil},
		{"it has moved", Moves{To: map[resource.ID]string{orders: "them"}}, state.Release, `it has moved to source "them"`, 0, nil},
		{"a held one warns", Moves{Held: held}, "", "", 1, nil},
		{"a blocked one fails instead", Moves{Held: held, Blocked: map[resource.ID]error{orders: cause}}, "", "", 0, cause},
	} {
		in := ownerOfOrders()
		if in.Moves = c.moves; len(c.moves.To) > 0 {
			in.Ledger.Put(&state.Record{Source: "them", ID: orders, Owns: true})
		}
		r := Diff(in, in.Removals(), map[resource.ID]resource.Live{orders: {Exists: true}}).Finish().Resource(orders)
		if r.Action != c.action || r.Reason != c.releaseReason || len(r.Warnings) != c.warnings || !errors.Is(r.Failure, c.failure) || (r.Next == nil) != (c.action != "") {
			t.Errorf("%s: got %+v", c.reason, r)
		}
	}
}
