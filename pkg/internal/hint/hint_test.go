package hint_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pulsync/pulsync/pkg/internal/hint"
	"github.com/pulsync/pulsync/pkg/internal/resource"
)

func TestIsLasting(t *testing.T) {
	passing := errors.New("busy")
	lasting := hint.Lasting(errors.New("refused"))
	for name, c := range map[string]struct {
		err  error
		want bool
	}{
		"nil":                    {hint.Lasting(nil), false},
		"plain":                  {passing, false},
		"wrapped":                {fmt.Errorf("run: %w", lasting), true},
		"all parts":              {errors.Join(lasting, lasting), true},
		"one part may be cured":  {errors.Join(lasting, passing), false},
		"marked after the union": {hint.Lasting(errors.Join(lasting, passing)), true},
	} {
		if got := hint.IsLasting(c.err); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
	if !errors.Is(hint.Lasting(passing), passing) {
		t.Error("Lasting hides the cause")
	}
}

func TestCloudEventRefusesAnIncompleteHint(t *testing.T) {
	for _, h := range []hint.Hint{{Source: "prod"}, {Trigger: hint.Push}, {Source: "prod", Trigger: "approve"}} {
		if _, err := h.CloudEvent(); err == nil {
			t.Errorf("%+v: no error", h)
		}
	}
}

func TestDeliveryIsShortAndPrintable(t *testing.T) {
	ce, err := hint.Hint{Source: "prod", Trigger: hint.Push, Delivery: "a\n\x1b" + strings.Repeat("b", 500)}.CloudEvent()
	if err != nil {
		t.Fatal(err)
	}
	got, err := hint.FromCloudEvent(ce)
	if err != nil || got.Delivery != "a"+strings.Repeat("b", 127) {
		t.Errorf("got %q, %v", got.Delivery, err)
	}
}

func TestAFoldedHintCoversBoth(t *testing.T) {
	at := func(trigger, name string) hint.Hint {
		if name == "" {
			return hint.Hint{Trigger: trigger}
		}
		return hint.Hint{Trigger: trigger, From: &resource.ID{Name: name}}
	}
	for _, c := range [][3]hint.Hint{
		{{}, at(hint.Push, "x"), at(hint.Push, "x")},
		{at(hint.Push, ""), at(hint.Sweep, ""), at(hint.Sweep, "")},
		{at(hint.Push, "x"), at(hint.Push, ""), at(hint.Push, "")},
		{at(hint.Sweep, "x"), at(hint.Push, ""), at(hint.Sweep, "")},
		{at(hint.Push, "x"), at(hint.Push, "x"), at(hint.Push, "x")},
		{at(hint.Push, "x"), at(hint.Push, "y"), at(hint.Push, "")},
	} {
		for _, got := range []hint.Hint{hint.Fold(c[0], c[1]), hint.Fold(c[1], c[0])} {
			if diff := cmp.Diff(c[2], got); diff != "" {
				t.Errorf("%+v with %+v (-want +got):\n%s", c[0], c[1], diff)
			}
		}
	}
}
