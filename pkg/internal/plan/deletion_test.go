package plan

import (
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/resource"
	"github.com/pulsync/pulsync/pkg/internal/state"
)

func TestOnlyAClientMayLeaveWithADeletedFunction(t *testing.T) {
	topic, function := lifecycleTopics[0], resource.ID{Kind: resource.Function, Name: "acme/orders/f"}
	in := Input{Source: "us", Book: state.NewBook(), Options: Options{Budget: 2}}
	for _, id := range []resource.ID{topic, function} {
		in.Book.Put(&state.Record{Source: "us", ID: id, Owns: true, Meta: resource.Meta{CleanUp: true}})
	}
	for _, use := range []resource.Use{
		{Busy: "it has a connected producer", Connected: true},
		{Busy: `subscription "connected-cars" has unread messages`},
	} {
		r := Make(in, in.Fates(), map[resource.ID]resource.Live{topic: {Exists: true, Use: use}, function: {Exists: true}}).Resource(topic)
		if r.Action != state.Delete || r.Proceeds() != use.Connected {
			t.Errorf("%s: got %s with failure %v", use.Busy, r.Action, r.Failure)
		}
	}
}
