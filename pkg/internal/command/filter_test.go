package command

import (
	"strings"
	"testing"
	"time"
)

func TestSinceAfterUntilIsRefused(t *testing.T) {
	now := time.Now()
	filter := eventFilter{since: moment{now}, until: moment{now.Add(-time.Hour)}}
	if err := filter.check(); err == nil || !strings.Contains(err.Error(), "swap them") {
		t.Errorf("check() = %v, want advice to swap them", err)
	}
	filter.since, filter.until = filter.until, filter.since
	if err := filter.check(); err != nil {
		t.Errorf("check() = %v for times in order", err)
	}
}
