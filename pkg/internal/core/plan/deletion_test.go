package plan

import (
	"slices"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
)

func TestOnlyAClientMayLeaveWithADeletedFunction(t *testing.T) {
	topic, function := lifecycleTopics[0], resource.ID{Kind: resource.Function, Name: "acme/orders/f"}
	in := Input{Source: "us", Ledger: state.NewLedger(), Options: Options{Budget: 2}}
	for _, id := range []resource.ID{topic, function} {
		in.Ledger.Put(&state.Record{Source: "us", ID: id, Owns: true, Meta: resource.Meta{CleanUp: true}})
	}
	for _, use := range []resource.DeletionBlockers{
		{Busy: "it has a connected producer", Connected: true},
		{Busy: `subscription "connected-cars" has unread messages`},
	} {
		r := Diff(in, in.Removals(), map[resource.ID]resource.Live{topic: {Exists: true, Blockers: use}, function: {Exists: true}}).Finish().Resource(topic)
		if r.Action != state.Delete || r.Proceeds() != use.Connected {
			t.Errorf("%s: got %s with failure %v", use.Busy, r.Action, r.Failure)
		}
	}
}

func TestAnAdoptionThatMakesDeletableWarns(t *testing.T) {
	for _, c := range []struct {
		reason                                         string
		flag, annotation, keeps, owned, missing, warns bool
	}{
		{reason: "by the flag", flag: true, warns: true},
		{reason: "by the annotation", annotation: true, warns: true},
		{reason: "matching is no adoption"},
		{reason: "its lifecycle keeps it", flag: true, keeps: true},
		{reason: "it was ours already", annotation: true, owned: true},
		{reason: "it is created", flag: true, missing: true},
	} {
		d := &resource.Declared{ID: orders, Adopt: c.annotation, Meta: resource.Meta{CleanUp: !c.keeps}}
		in := Input{Source: "us", Declared: []*resource.Declared{d}, Ledger: state.NewLedger(), Options: Options{Adopt: c.flag}}
		in.Ledger.Put(&state.Record{Source: "us", ID: orders, Owns: c.owned})
		r := Diff(in, nil, map[resource.ID]resource.Live{orders: {Exists: !c.missing}}).Finish().Resource(orders)
		if slices.Contains(r.Warnings, Warning{Text: adoptedToDelete}) != c.warns {
			t.Errorf("%s: got warnings %v", c.reason, r.Warnings)
		}
	}
}
