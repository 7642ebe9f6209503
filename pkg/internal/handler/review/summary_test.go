package review

import (
	"errors"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/report"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

func TestAPlansSummaryQuotesNothingFromThePullRequest(t *testing.T) {
	edit := *jobOf("2", setTTL("2", false))
	for name, c := range map[string]struct {
		compared        comparison
		summary, status string
	}{
		"nothing":              {comparison{}, "No changes.", "success: No changes."},
		"an edit":              {comparison{caused: edit}, "Plan: 1 to set.", "success: Plan: 1 to set."},
		"the branch's failure": {comparison{existing: *withError(1, "typo")}, "No changes.", "success: No changes."},
		"only outside the view": {
			comparison{uncompared: 1}, "1 resource not compared with the cluster.", "success: 1 resource not compared with the cluster.",
		},
		"an error": {
			comparison{caused: result.Job{Err: errors.New("@everyone\n  look")}}, "No plan could be made.", "failure: No plan could be made. @everyone look",
		},
	} {
		summary, state, description := summarisePlan(&c.compared, report.Of(&c.compared.caused))
		if status := string(state) + ": " + description; summary != c.summary || status != c.status {
			t.Errorf("%s: got %q and %q, want %q and %q", name, summary, status, c.summary, c.status)
		}
	}
}

func TestCommitStatus(t *testing.T) {
	unfinished := jobOf("2", setTTL("2", false))
	unfinished.Runs[0].ResumeFrom = &namespace
	failedEarlier := jobOf("2", setTTL("2", false))
	failedEarlier.Runs[0].Records = []*state.Record{{ID: namespace, OpenProblems: []state.OpenProblem{{Message: "no"}}}}
	for name, c := range map[string]struct {
		job  *result.Job
		hint trigger.Hint
		want string
	}{
		"applied":                  {job: jobOf("2", setTTL("2", false)), want: "success: Applied: 1 set."},
		"stopped before any write": {job: &result.Job{Err: errors.New("down")}, want: "failure: Not applied: down"},
		"a resource failed":        {job: jobOf("2", plan.Steps{Failure: errors.New("no")}), want: "failure: Nothing applied: 1 failed. namespace acme/orders: no"},
		"out of time":              {job: unfinished, want: "pending: Waiting: the rest of a long run is queued. Applied: 1 set."},
		"an earlier part failed":   {job: failedEarlier, hint: trigger.Hint{From: &namespace}, want: "failure: Not applied in full: namespace acme/orders: no"},
	} {
		c.job.Applied = true
		if status := commitStatus(c.job, c.hint); string(status.State)+": "+status.Description != c.want {
			t.Errorf("%s: got %+v, want %q", name, status, c.want)
		}
	}
}
