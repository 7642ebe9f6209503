package report

import (
	"testing"

	"github.com/pulsync/pulsync/pkg/outcome"
)

func TestEvent(t *testing.T) {
	push := outcome.Origin{Source: "shop", Revision: "0123456789abcdef", Trigger: "push", Author: "ann"}
	cli := outcome.Origin{Source: "shop", Trigger: "cli"}
	for want, event := range map[string]outcome.Event{
		"policy.set a/b retention: 7d → 14d [shop@01234567, push, ann]": {Type: outcome.PolicySet, Change: &outcome.Change{
			Origin: push, Policy: "retention", Before: &outcome.Value{Text: "7d"}, After: &outcome.Value{Text: "14d"},
		}},
		"resource.created a/b [shop, cli]":                  {Type: outcome.ResourceCreated, Change: &outcome.Change{Origin: cli}},
		`resource.failed a/b (one\ntwo\x1b[2J) [shop, cli]`: {Type: outcome.ResourceFailed, Change: &outcome.Change{Origin: cli, Reason: "one\ntwo\x1b[2J"}},
		"run.finished a/b Applied: 2 set, 1 failed. (error: bad) (warning: odd) [shop, cli]": {Type: outcome.RunFinished, Run: &outcome.Run{
			Origin: cli, Counts: outcome.Counts{Set: 2, Failed: 1}, Errors: []string{"bad"}, Warnings: []string{"odd"},
		}},
	} {
		event.Time, event.Subject = noon, "a/b"
		if got := Event(event); got != "2026-03-02T12:00:00Z "+want {
			t.Errorf("got %q, want it to end in %q", got, want)
		}
	}
}
