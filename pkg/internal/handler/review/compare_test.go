package review

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
)

const ttl resource.Key = "messageTTL"

var namespace = resource.ID{Kind: resource.Namespace, Name: "acme/orders"}

// jobOf returns the plan of a namespace that is declared with a TTL, or is not declared if that is empty.
func jobOf(declaredTTL string, steps plan.Steps) *result.Job {
	run := &result.Run{Connection: "default"}
	steps.ID = namespace
	planned := &plan.Resource{Steps: steps}
	if declaredTTL != "" {
		planned.Declared = &resource.Declared{ID: namespace, Values: resource.Values{ttl: {JSON: declaredTTL}}}
		run.Declared = []*resource.Declared{planned.Declared}
	}
	run.SetPlan(&plan.Plan{Resources: []*plan.Resource{planned}})
	return &result.Job{Runs: []*result.Run{run}}
}

func setTTL(value string, drift bool) plan.Steps {
	return plan.Steps{Changes: []*plan.Change{{Edit: policy.Edit{Key: ttl, Before: resource.Value{JSON: "1"}, After: resource.Value{JSON: value}}, Drift: drift}}}
}

func withError(line int, message string) *result.Job {
	return &result.Job{Problems: diag.List{{Severity: diag.Error, Place: diag.Place{File: "a.yaml", Line: line}, Message: message}}}
}

// describe lists what is in each part of a comparison.
func describe(c *comparison) string {
	var lines []string
	for i, job := range []result.Job{c.caused, c.existing, c.resolved} {
		add := func(what ...any) {
			lines = append(lines, []string{"caused", "existing", "resolved"}[i]+" "+strings.TrimSpace(fmt.Sprintln(what...)))
		}
		for _, problem := range job.Problems {
			add(problem.Message)
		}
		for _, run := range job.Runs {
			for _, r := range run.Resources {
				if r.Action != "" {
					add(r.Action)
				}
				if r.Failure != nil {
					add("failure")
				}
				for _, change := range r.Changes {
					add(map[bool]string{true: "drift", false: "set"}[change.Drift], change.After.JSON)
				}
			}
		}
	}
	return strings.Join(lines, "; ")
}

func TestCompare(t *testing.T) {
	var nothing plan.Steps
	create := plan.Steps{Action: state.Create}
	failure := func(text string) plan.Steps { return plan.Steps{Failure: errors.New(text)} }
	for name, c := range map[string]struct {
		base, merged *result.Job
		want         string
	}{
		"an edit":                          {jobOf("1", nothing), jobOf("2", setTTL("2", false)), "caused set 2"},
		"a change that is already pending": {jobOf("2", setTTL("2", false)), jobOf("2", setTTL("2", false)), "existing set 2"},
		"drift between the two plans":      {jobOf("2", nothing), jobOf("2", setTTL("2", true)), "existing drift 2"},
		"an edit of a drifted policy":      {jobOf("2", setTTL("2", true)), jobOf("3", setTTL("3", true)), "caused set 3"},
		"an edit that adopts the drift":    {jobOf("2", setTTL("2", true)), jobOf("1", nothing), "resolved drift 2"},
		"drift that went away by itself":   {jobOf("2", setTTL("2", true)), jobOf("2", nothing), ""},
		"a new resource":                   {&result.Job{}, jobOf("1", create), "caused create"},
		"a pending creation":               {jobOf("1", create), jobOf("1", create), "existing create"},
		"a pending creation is withdrawn":  {jobOf("1", create), &result.Job{}, "resolved create"},
		"a failure that only moved":        {jobOf("1", failure("a.yaml:3: no")), jobOf("1", failure("a.yaml:9: no")), "existing failure"},
		"an old failure prevents the edit": {jobOf("1", failure("no")), jobOf("2", failure("no")), "caused failure"},
		"an error that only moved":         {withError(3, "typo"), withError(9, "typo"), "existing typo"},
		"one error replaces another":       {withError(3, "old"), withError(3, "new"), "caused new; resolved old"},
	} {
		if got := describe(compare(c.base, c.merged)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAMergeThatCannotBePlannedAlwaysNamesACause(t *testing.T) {
	if got := describe(compare(withError(1, "broken"), withError(1, "broken")).onlyProblems()); got != "caused broken" {
		t.Errorf("got %q", got)
	}
}
