// Package window evaluates change windows: the recurring periods in which a source may write to a cluster.
package window

import (
	"fmt"
	"time"

	// Minimal images and Lambda have no zone files.
	_ "time/tzdata"

	"github.com/robfig/cron/v3"
	"github.com/xhit/go-str2duration/v2"
)

// Window is a recurring period.
type Window struct {
	// Schedule is when it opens, in cron's five fields.
	Schedule string `json:"schedule" required:"true"`
	Duration string `json:"duration" required:"true"`
	// TimeZone defaults to UTC.
	TimeZone string `json:"timeZone"`
}

// Error is an invalid field of a window, and how to fix it.
type Error struct{ Field, Message, Remedy string }

func (w Window) parse() (cron.Schedule, time.Duration, *Error) {
	zone, err := time.LoadLocation(w.TimeZone)
	if err != nil || zone == time.Local {
		return nil, 0, &Error{"timeZone", fmt.Sprintf("%q is not a time zone", w.TimeZone), "write it like Europe/Berlin"}
	}
	schedule, err := cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow).Parse("CRON_TZ=" + zone.String() + " " + w.Schedule)
	if err != nil || schedule.Next(time.Now()).IsZero() {
		return nil, 0, &Error{"schedule", fmt.Sprintf("%q is not a cron schedule that ever comes", w.Schedule), `write it like "0 9 * * Mon-Fri"`}
	}
	duration, err := str2duration.ParseDuration(w.Duration)
	if err != nil || duration <= 0 {
		return nil, 0, &Error{"duration", fmt.Sprintf("%q is not a length of time", w.Duration), "write it like 90m or 8h"}
	}
	return schedule, duration, nil
}

// Check returns the window's first invalid field, or nil.
func (w Window) Check() *Error {
	_, _, err := w.parse()
	return err
}

// Windows are all the windows of one source. A source with none may always write.
type Windows []Window

// IsOpen reports whether any window is open. An invalid window is always closed.
func (ws Windows) IsOpen(now time.Time) bool {
	for _, w := range ws {
		if schedule, duration, err := w.parse(); err == nil && !schedule.Next(now.Add(-duration)).After(now) {
			return true
		}
	}
	return len(ws) == 0
}

// NextOpening is when a window next opens, or the zero time if there is none.
func (ws Windows) NextOpening(now time.Time) time.Time {
	var next time.Time
	for _, w := range ws {
		if schedule, _, err := w.parse(); err == nil && (next.IsZero() || schedule.Next(now).Before(next)) {
			next = schedule.Next(now)
		}
	}
	return next
}
