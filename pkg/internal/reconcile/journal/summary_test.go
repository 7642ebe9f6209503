package journal

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/outcome"
)

// inSync is the journal of a run that finds everything as an earlier run of the same revision left it.
func inSync() Journal {
	j := planned(ledgerOf(claiming("us", five)), declared, holding(limit, five), plan.Options{})
	j.Ledger.Sources["us"] = state.Source{Name: "us", Revision: j.Run.Revision}
	return j
}

func TestSummary(t *testing.T) {
	var problems diag.List
	problems.Add(diag.Error, diag.Place{File: "a.yaml"}, "broken", "")
	problems.Add(diag.Warning, diag.Place{File: "a.yaml"}, "odd", "")
	broken, odd := problems[0].String(), problems[1].String()
	created := outcome.Counts{Created: 1, Set: 1}
	for _, c := range []struct {
		reason string
		edit   func(*result.Run)
		err    error
		want   outcome.Run
	}{
		{"a success", func(*result.Run) {}, nil, outcome.Run{Succeeded: true, Counts: created}},
		{"it counts what happened, not what was planned", func(r *result.Run) { r.Resources[0].Failure = errRefused }, nil, outcome.Run{Counts: outcome.Counts{Failed: 1}}},
		{"to withhold is not to fail", func(r *result.Run) { r.Resources[0].Withhold("later") }, nil, outcome.Run{Succeeded: true, Counts: outcome.Counts{Withheld: 1}}},
		{"an error that stopped the run", func(*result.Run) {}, errRefused, outcome.Run{Counts: created, Errors: []string{"refused"}}},
		{
			"what is about the run comes before what is about a file",
			func(r *result.Run) {
				r.Problems, r.Warnings = problems, []string{"run"}
				r.Plan.Resources[0].Warn("mind")
			}, errRefused,
			outcome.Run{Counts: created, Errors: []string{"refused", broken}, Warnings: []string{"run", topic.String() + ": mind", odd}},
		},
		{
			"a long list is cut", func(r *result.Run) { r.Warnings = slices.Repeat([]string{"w"}, 27) }, nil,
			outcome.Run{Succeeded: true, Counts: created, Warnings: append(slices.Repeat([]string{"w"}, 25), "and 2 more")},
		},
	} {
		j := planned(ledgerOf(), declared, missing, plan.Options{})
		c.edit(j.Run)
		c.want.Origin = outcome.Origin{Source: "us", Connection: "here", Revision: "new", RunID: j.Run.ID}
		event := j.Summary(c.err)
		if diff := cmp.Diff(&c.want, event.Run); diff != "" || event.ID != j.Run.ID || event.Type != outcome.RunFinished {
			t.Errorf("%s: event %s of type %s (-want +got):\n%s", c.reason, event.ID, event.Type, diff)
		}
	}
}

func TestARevisionIsRecordedOnlyIfAllOfItIsApplied(t *testing.T) {
	failEarlier := func(j Journal) {
		j.Ledger.Put(&state.Record{Source: "us", ID: resource.ID{Kind: resource.Tenant, Name: "t"}})
	}
	for _, c := range []struct {
		reason   string
		edit     func(Journal)
		coverage Coverage
		want     string
	}{
		{"a whole run", func(Journal) {}, Coverage{}, "new"},
		{"a step failed", func(j Journal) { j.Run.Resources[0].Failure = errRefused }, Coverage{}, "old"},
		{"time ran out", func(j Journal) { j.Run.ResumeFrom = &topic }, Coverage{}, "old"},
		{"a selector left a part out", func(Journal) {}, Coverage{IsNarrowed: true}, "old"},
		{"it finishes an earlier run", func(Journal) {}, Coverage{IsResumed: true}, "new"},
		{"it finishes an earlier run that had a failure", failEarlier, Coverage{IsResumed: true}, "old"},
	} {
		j := inSync()
		j.Ledger.Sources["us"] = state.Source{Name: "us", Revision: "old"}
		c.edit(j)
		if got := j.SourceRecord(j.Summary(nil).Run, c.coverage).Revision; got != c.want {
			t.Errorf("%s: got %q", c.reason, got)
		}
	}
}

func TestAConnectionIsRememberedUntilItIsKnownToBeUnused(t *testing.T) {
	j := inSync()
	j.Ledger.Sources["us"] = state.Source{Name: "us", Connections: []string{"emptied", "unreachable", "used"}}
	got := j.SourceRecord(j.Summary(nil).Run, Coverage{InUse: map[string]bool{"here": true, "added": true, "used": true, "emptied": false}}).Connections
	if want := []string{"added", "unreachable", "used"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestASweepTakesTheLockOnlyIfItWouldChangeSomething(t *testing.T) {
	replan := func(live resource.Live, options plan.Options) func(*Journal) {
		return func(j *Journal) { *j = planned(j.Ledger, declared, live, options) }
	}
	announceError := func(j *Journal) { j.Ledger.Sources["us"] = j.SourceRecord(j.Summary(errRefused).Run, Coverage{}) }
	for _, c := range []struct {
		reason string
		edit   func(*Journal)
		err    error
		want   bool
	}{
		{"all is as it was", func(*Journal) {}, nil, false},
		{"drift to repair", replan(holding(limit, three), plan.Options{}), nil, true},
		{"drift to announce", replan(holding(limit, three), plan.Options{ReportDrift: true}), nil, true},
		{"a claim to record", func(j *Journal) { j.Ledger.Drop("us", topic) }, nil, true},
		{"an intent to resolve", func(j *Journal) { recordIntents(t, planned(j.Ledger, declared, holding(limit, three), plan.Options{})) }, nil, true},
		{"a new revision", func(j *Journal) { j.Run.Revision = "newer" }, nil, true},
		{"a source's first run", func(j *Journal) { j.Run.Revision = ""; clear(j.Ledger.Sources) }, nil, true},
		{"a new alert", func(j *Journal) { j.Run.Alert("mind") }, nil, true},
		{"a warning that is no alert", func(j *Journal) { j.Run.Warnings = []string{"mind"} }, nil, false},
		{"a new error", func(*Journal) {}, errRefused, true},
		{"an error that has been announced", announceError, errRefused, false},
		{"an error that has ended", announceError, nil, true},
	} {
		j := inSync()
		if c.edit(&j); j.WouldChange(c.err, Coverage{}) != c.want {
			t.Errorf("%s: got %v", c.reason, !c.want)
		}
	}
}
