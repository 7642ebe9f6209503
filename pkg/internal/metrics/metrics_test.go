package metrics

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/core/result"
)

func TestOnlyARunThatFinishesSetsTheGauges(t *testing.T) {
	m := New([]string{"shop"})
	scrape := func() string {
		page := httptest.NewRecorder()
		m.Handler().ServeHTTP(page, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil))
		return page.Body.String()
	}
	const neverSucceeded = `pulsync_source_last_success_timestamp_seconds{source="shop"} 0`
	failing := []string{neverSucceeded, `pulsync_source_failures{source="shop"} 4`, `pulsync_source_blocked_deletions{source="shop"} 2`, `pulsync_source_withheld{source="shop"} 7`}
	for _, step := range []struct {
		run  Run
		want []string
	}{
		{Run{Result: Busy}, []string{neverSucceeded}},
		{Run{Result: Failed, Counts: result.Counts{Failed: 5, Withheld: 7}, Blocked: 2, Errors: 1}, failing},
		{Run{Result: Error}, failing},
		{Run{Result: Succeeded}, []string{`pulsync_source_failures{source="shop"} 0`, `pulsync_outcomes_total{outcome="failed",source="shop"} 5`}},
	} {
		step.run.Source = "shop"
		m.Run(step.run)
		page := scrape()
		for _, line := range step.want {
			if !strings.Contains(page, line+"\n") {
				t.Errorf("after a run with the result %s, the page lacks %s", step.run.Result, line)
			}
		}
	}
	if strings.Contains(scrape(), neverSucceeded+"\n") {
		t.Error("the success was not recorded")
	}
}
