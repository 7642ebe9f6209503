package window

import (
	"testing"
	"time"
)

func TestWindows(t *testing.T) {
	windows := Windows{
		{Schedule: "0 9 * * Mon-Fri", Duration: "8h", TimeZone: "Europe/Berlin"},
		{Schedule: "0 23 * * Sat", Duration: "2h"},
	}
	for now, want := range map[string]struct {
		open bool
		next string
	}{
		"2026-01-05T07:59:59Z": {false, "2026-01-05T08:00:00Z"},
		"2026-01-05T08:00:00Z": {true, "2026-01-06T08:00:00Z"},
		"2026-01-05T15:59:59Z": {true, "2026-01-06T08:00:00Z"},
		"2026-01-05T16:00:00Z": {false, "2026-01-06T08:00:00Z"},
		"2026-07-06T07:00:00Z": {true, "2026-07-07T07:00:00Z"},
		"2026-01-10T12:00:00Z": {false, "2026-01-10T23:00:00Z"},
		"2026-01-11T00:30:00Z": {true, "2026-01-12T08:00:00Z"},
	} {
		at, _ := time.Parse(time.RFC3339, now)
		if open, next := windows.IsOpen(at), windows.NextOpening(at).UTC().Format(time.RFC3339); open != want.open || next != want.next {
			t.Errorf("at %s: open=%v, next=%s; want %+v", now, open, next, want)
		}
	}
}

func TestFaults(t *testing.T) {
	for w, field := range map[Window]string{
		{Schedule: "9-17", Duration: "1h"}:                        "schedule",
		{Schedule: "0 0 30 2 *", Duration: "1h"}:                  "schedule",
		{Schedule: "0 9 * * *", Duration: "8"}:                    "duration",
		{Schedule: "0 9 * * *", Duration: "8h", TimeZone: "Mars"}: "timeZone",
	} {
		if err := w.Check(); err == nil || err.Field != field || (Windows{w}).IsOpen(time.Now()) {
			t.Errorf("%+v: got %v, want a fault in %s and no opening", w, err, field)
		}
	}
}

func TestAWindowCanLastForDays(t *testing.T) {
	weekend, sunday := Windows{{Schedule: "0 0 * * Sat", Duration: "2d"}}, time.Date(2026, 1, 11, 23, 0, 0, 0, time.UTC)
	if !weekend.IsOpen(sunday) || weekend.IsOpen(sunday.Add(time.Hour)) {
		t.Error("the window does not close after two days")
	}
}
