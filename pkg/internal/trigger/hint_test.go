package trigger_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

func TestCloudEventRefusesAnIncompleteHint(t *testing.T) {
	for _, h := range []trigger.Hint{{Source: "prod"}, {Trigger: trigger.Push}, {Source: "prod", Trigger: "approve"}} {
		if _, err := h.CloudEvent(); err == nil {
			t.Errorf("%+v: no error", h)
		}
	}
}

func TestDeliveryIsShortAndPrintable(t *testing.T) {
	ce, err := trigger.Hint{Source: "prod", Trigger: trigger.Push, Delivery: "a\n\x1b" + strings.Repeat("b", 500)}.CloudEvent()
	if err != nil {
		t.Fatal(err)
	}
	got, err := trigger.HintFromCloudEvent(ce)
	if err != nil || got.Delivery != "a"+strings.Repeat("b", 127) {
		t.Errorf("got %q, %v", got.Delivery, err)
	}
}

func TestAMergedHintCoversBoth(t *testing.T) {
	at := func(cause, name string) trigger.Hint {
		if name == "" {
			return trigger.Hint{Trigger: cause}
		}
		return trigger.Hint{Trigger: cause, From: &resource.ID{Name: name}}
	}
	for _, c := range [][3]trigger.Hint{
		{{}, at(trigger.Push, "x"), at(trigger.Push, "x")},
		{at(trigger.Push, ""), at(trigger.Sweep, ""), at(trigger.Sweep, "")},
		{at(trigger.Push, "x"), at(trigger.Push, ""), at(trigger.Push, "")},
		{at(trigger.Sweep, "x"), at(trigger.Push, ""), at(trigger.Sweep, "")},
		{at(trigger.Push, "x"), at(trigger.Push, "x"), at(trigger.Push, "x")},
		{at(trigger.Push, "x"), at(trigger.Push, "y"), at(trigger.Push, "")},
	} {
		for _, got := range []trigger.Hint{trigger.Merge(c[0], c[1]), trigger.Merge(c[1], c[0])} {
			if diff := cmp.Diff(c[2], got); diff != "" {
				t.Errorf("%+v with %+v (-want +got):\n%s", c[0], c[1], diff)
			}
		}
	}
}
