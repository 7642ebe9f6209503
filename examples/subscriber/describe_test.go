package main

import (
	"testing"

	"github.com/pulsync/pulsync/pkg/outcome"
)

func TestDescribe(t *testing.T) {
	for want, event := range map[string]outcome.Event{
		"policy.set acme/orders retention: 7d, 10Gi → 14d, 10Gi": {Type: outcome.PolicySet, Subject: "acme/orders", Change: &outcome.Change{
			Policy: "retention", Before: &outcome.Value{Text: "7d, 10Gi"}, After: &outcome.Value{Text: "14d, 10Gi"},
		}},
		"resource.created acme": {Type: outcome.ResourceCreated, Subject: "acme", Change: &outcome.Change{}},
		"resource.failed a [2J (one two three)": {Type: outcome.ResourceFailed, Subject: "a\x1b[2J", Change: &outcome.Change{
			Reason: "one\ntwo\u202ethree",
		}},
		"run.finished prod (push 0123456): failed, 2 set, 3 withheld, 1 failed; error: broken": {Type: outcome.RunFinished, Subject: "prod", Run: &outcome.Run{
			Origin: outcome.Origin{Trigger: "push", Revision: "0123456789"}, Counts: outcome.Counts{Set: 2, Withheld: 3, Failed: 1}, Errors: []string{"broken"},
		}},
	} {
		if got := describe(event); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
