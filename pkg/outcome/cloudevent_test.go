package outcome_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/outcome"
)

func policySet(source, id string) outcome.Event {
	return outcome.Event{
		ID: id, Type: outcome.PolicySet, Subject: "acme/orders", Time: time.Date(2026, 3, 2, 9, 30, 0, 5, time.UTC),
		Change: &outcome.Change{
			Origin: outcome.Origin{Source: source}, Resource: "acme/orders", Policy: "messageTTL",
			Before: &outcome.Value{State: outcome.Unset, Text: "unset"},
			After:  &outcome.Value{State: outcome.Set, Value: json.RawMessage("0"), Text: "0"},
		},
	}
}

func encode(t *testing.T, event outcome.Event) string {
	t.Helper()
	ce, err := event.CloudEvent()
	must.NoError(t, err)
	payload, err := json.Marshal(ce)
	must.NoError(t, err)
	return string(payload)
}

func TestCloudEventAttributes(t *testing.T) {
	ce, err := policySet("team a/b", "1").CloudEvent()
	must.NoError(t, err)
	if got, want := ce.Source(), "/pulsync/sources/team%20a%2Fb"; got != want {
		t.Errorf("source is %q, want %q", got, want)
	}
	if got := ce.Extensions()["partitionkey"]; got != "acme/orders" {
		t.Errorf("partitionkey is %v, want the subject", got)
	}
}

func TestCloudEventRefusesAnIncompleteEvent(t *testing.T) {
	for name, spoil := range map[string]func(*outcome.Event){
		"no id":        func(e *outcome.Event) { e.ID = "" },
		"no subject":   func(e *outcome.Event) { e.Subject = "" },
		"no source":    func(e *outcome.Event) { e.Change.Source = "" },
		"no data":      func(e *outcome.Event) { e.Change = nil },
		"both data":    func(e *outcome.Event) { e.Run = &outcome.Run{} },
		"wrong data":   func(e *outcome.Event) { e.Type = outcome.RunFinished },
		"unknown type": func(e *outcome.Event) { e.Type = "other" },
	} {
		event := policySet("prod", "1")
		spoil(&event)
		if _, err := event.CloudEvent(); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

func TestParseIgnoresUnknownFields(t *testing.T) {
	want := policySet("prod", "1")
	payload := strings.Replace(encode(t, want), `"data":{`, `"later":"x","data":{"later":[1],`, 1)
	got, err := outcome.Parse([]byte(payload))
	must.NoError(t, err)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestParseTellsANewerTypeFromGarbage(t *testing.T) {
	const envelope = `{"specversion":"1.0","id":"1","source":"/s","subject":"a","type":"io.pulsync.policy.set.v`
	if _, err := outcome.Parse([]byte(envelope + `2","data":[]}`)); !errors.Is(err, outcome.ErrUnknownType) {
		t.Errorf("a newer type gives %v", err)
	}
	for _, payload := range []string{"", "null", "{}", "[]", "text", envelope + `1"}`, envelope + `1","data":null}`, envelope + `1","data":7}`} {
		if _, err := outcome.Parse([]byte(payload)); err == nil || errors.Is(err, outcome.ErrUnknownType) {
			t.Errorf("%q gives %v", payload, err)
		}
	}
}
