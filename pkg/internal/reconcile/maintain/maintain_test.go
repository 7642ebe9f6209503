package maintain

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/manifest"
	"github.com/pulsync/pulsync/pkg/outcome"
)

var (
	namespace = resource.ID{Kind: resource.Namespace, Name: "t/n"}
	topic     = resource.ID{Kind: resource.Topic, Name: "persistent://t/n/x"}
)

func TestWhatAnEventSaysAboutClaims(t *testing.T) {
	subscription := resource.ID{Kind: resource.Subscription, Name: topic.Name, Part: "a#b"}
	grant := resource.ID{Kind: resource.Permission, Name: "t/n", Part: "grant[app]"}
	for _, c := range []struct {
		reason    string
		eventType outcome.Type
		change    outcome.Change
		want      state.ClaimEvent
	}{
		{"a creation", outcome.ResourceCreated, outcome.Change{}, state.ClaimEvent{Action: state.Create, ID: topic}},
		{"a subscription's name may have the separator in it", outcome.ResourceDeleted, outcome.Change{}, state.ClaimEvent{Action: state.Delete, ID: subscription}},
		{
			"a value gives the claim that its write gave", outcome.PolicySet, outcome.Change{Policy: "maxProducers", After: &outcome.Value{Value: []byte("5")}},
			state.ClaimEvent{Action: state.Set, ID: topic, Key: "maxProducers", Claim: resource.ValueOf(5).Digest()},
		},
		{
			"a value that was left out is still claimed", outcome.PolicySet, outcome.Change{Policy: "schema", After: &outcome.Value{}},
			state.ClaimEvent{Action: state.Set, ID: topic, Key: "schema", Claim: resource.Digest("unknown")},
		},
		{"a grant's role is in its policy", outcome.PolicyRemoved, outcome.Change{Policy: grant.Part}, state.ClaimEvent{Action: state.Remove, ID: grant, Key: "grant[app]"}},
		{"a move names the new source", outcome.ResourceReleased, outcome.Change{Reason: `it has moved to source "b"`}, state.ClaimEvent{Action: state.Release, ID: topic, To: "b"}},
		{"another release names none", outcome.ResourceReleased, outcome.Change{Reason: `source "b" claims it too`}, state.ClaimEvent{Action: state.Release, ID: topic}},
	} {
		c.change.Kind, c.change.Resource, c.change.Origin = string(c.want.ID.Kind), c.want.ID.Subject(), outcome.Origin{Source: "us", RunID: "run"}
		c.want.Source, c.want.Run = "us", "run"
		if diff := cmp.Diff(c.want, actionOf(outcome.Event{Type: c.eventType, Change: &c.change})); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.reason, diff)
		}
	}
}

func TestResumeNamesWhatStillStopsWrites(t *testing.T) {
	markedBy := func(source, mark string) *state.Record {
		return &state.Record{Source: source, ID: namespace, Meta: resource.Meta{SuspendedBy: mark}}
	}
	for _, c := range []struct {
		reason string
		others []state.Suspension
		marked *state.Record
		want   []string
	}{
		{"suspensions of other things", []state.Suspension{{Source: "them"}, {Resource: "t/other"}}, nil, nil},
		{
			"wider suspensions", []state.Suspension{{Source: "us", Reason: "a"}, {Resource: "t", Reason: "b"}, {Source: "us", Resource: "t/n", Reason: "c"}}, nil,
			[]string{"source us is suspended: a", "t is suspended: b", "t/n of source us is suspended: c"},
		},
		{
			"the annotation on a parent, in any source", nil, markedBy("them", manifest.AnnotationSuspend),
			[]string{`the manifest of namespace t/n in source "them" has ` + manifest.AnnotationSuspend},
		},
		{"another tool's mark in the same source", nil, markedBy("us", "a mark"), []string{`the manifest of namespace t/n in source "us" has a mark`}},
		{"that mark does not bind other sources", nil, markedBy("them", "a mark"), nil},
	} {
		ledger := state.NewLedger()
		ledger.Put(&state.Record{Source: "us", ID: topic})
		if c.marked != nil {
			ledger.Put(c.marked)
		}
		if diff := cmp.Diff(c.want, stillCovering(ledger, state.Suspension{Source: "us", Resource: topic.Name}, c.others)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.reason, diff)
		}
	}
}
