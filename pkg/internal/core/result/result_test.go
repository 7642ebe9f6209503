package result

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
)

var (
	errRefused = errors.New("refused")
	namespace  = resource.ID{Kind: resource.Namespace, Name: "z/z"}
	topicA     = resource.ID{Kind: resource.Topic, Name: "persistent://a/a/a"}
	topicB     = resource.ID{Kind: resource.Topic, Name: "persistent://a/a/b"}

	set      = &plan.Change{Edit: policy.Edit{Key: "set", After: resource.ValueOf(1)}}
	removed  = &plan.Change{Edit: policy.Edit{Key: "removed"}}
	drifted  = &plan.Change{Edit: policy.Edit{Key: "drifted", After: resource.ValueOf(1)}, Drift: true}
	failed   = &plan.Change{Edit: policy.Edit{Key: "failed"}, Failure: errRefused}
	withheld = &plan.Change{Edit: policy.Edit{Key: "withheld"}, Withheld: "later"}
)

func runOf(steps ...plan.Steps) *Run {
	p, run := &plan.Plan{}, &Run{}
	for _, s := range steps {
		p.Resources = append(p.Resources, &plan.Resource{Steps: s})
	}
	run.SetPlan(p)
	return run
}

func TestObstaclesAndCounts(t *testing.T) {
	type changes = []*plan.Change
	for _, c := range []struct {
		reason    string
		steps     plan.Steps
		obstacles []string
		counts    Counts
	}{
		{"nothing to do", plan.Steps{}, nil, Counts{}},
		{"a creation counts beside its policies", plan.Steps{Action: state.Create, Changes: changes{set, removed}}, nil, Counts{Created: 1, Set: 1, Removed: 1}},
		{"a deletion", plan.Steps{Action: state.Delete}, nil, Counts{Deleted: 1}},
		{"a release", plan.Steps{Action: state.Release}, nil, Counts{Released: 1}},
		{"drift counts beside its repair", plan.Steps{Action: state.Create, Drift: true, Changes: changes{drifted}}, nil, Counts{Created: 1, Set: 1, Drifted: 2}},
		{
			"a policy's obstacle leaves the other policies", plan.Steps{Changes: changes{failed, set, withheld}},
			[]string{"failed: refused", "withheld: later"}, Counts{Set: 1, Failed: 1, Withheld: 1},
		},
		{
			"a failed resource is one failure", plan.Steps{Action: state.Create, Failure: errRefused, Changes: changes{failed, set}},
			[]string{"resource: refused"}, Counts{Failed: 1},
		},
		{
			"a withheld resource counts once, and hides no failure", plan.Steps{Action: state.Create, Withheld: "suspended", Changes: changes{failed, set, withheld}},
			[]string{"resource: suspended", "failed: refused", "withheld: later"}, Counts{Failed: 1, Withheld: 1},
		},
	} {
		run := runOf(c.steps)
		var obstacles []string
		for o := range run.Resources[0].Obstacles() {
			where, why := resource.Key("resource"), o.Withheld
			if o.Change != nil {
				where = o.Change.Key
			}
			if o.Failure != nil {
				why += o.Failure.Error()
			}
			obstacles = append(obstacles, fmt.Sprintf("%s: %s", where, why))
		}
		if diff := cmp.Diff(c.obstacles, obstacles) + cmp.Diff(c.counts, run.Counts()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.reason, diff)
		}
		job := &Job{Runs: []*Run{run, run}}
		if len(slices.Collect(run.Failures())) != c.counts.Failed || job.Failed() != (c.counts.Failed > 0) || job.Counts().Changes() != 2*c.counts.Changes() {
			t.Errorf("%s: the run's failures or the job's totals disagree with %+v", c.reason, c.counts)
		}
	}
}

func TestOnlyATransientFailureIsWorthARetry(t *testing.T) {
	timedOut := &plan.Change{Failure: fmt.Errorf("writing: %w", &adminapi.Error{Transient: true})}
	permanent := plan.Steps{Failure: &adminapi.Error{Status: 412}}
	if runOf(permanent).HasTransientFailure() || !runOf(permanent, plan.Steps{Changes: []*plan.Change{timedOut}}).HasTransientFailure() {
		t.Error("a refusal must be permanent, and a time-out beside it transient")
	}
}

func TestAJobResumesAtTheEarliestResource(t *testing.T) {
	abandoned := runOf(plan.Steps{ID: topicA, Action: state.Create}, plan.Steps{ID: topicB, Action: state.Create})
	abandoned.ResumeFrom = &topicB
	abandoned.Abandon(abandoned.Resources)
	for _, c := range []struct {
		reason string
		runs   []*Run
		want   *resource.ID
	}{
		{"every run finished", []*Run{{}, {}}, nil},
		{"a finished run does not hide an unfinished one", []*Run{{ResumeFrom: &topicB}, {}}, &topicB},
		{"names order one kind", []*Run{{ResumeFrom: &topicA}, {ResumeFrom: &topicB}}, &topicA},
		{"parents come first, whatever their names", []*Run{{ResumeFrom: &topicA}, {ResumeFrom: &namespace}}, &namespace},
		{"a run that an error stopped starts over", []*Run{{ResumeFrom: &topicA, Err: errRefused}}, nil},
		{"what was read and not written comes before what was not read", []*Run{abandoned}, &topicA},
	} {
		if got := (&Job{Runs: c.runs}).ResumeFrom(); !cmp.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.reason, got, c.want)
		}
	}
}

func TestNothingDeferred(t *testing.T) {
	stoppedBefore := func(steps plan.Steps) *Run {
		run := runOf(steps)
		run.Resources[0].MarkNotReached()
		return run
	}
	for _, c := range []struct {
		reason string
		run    *Run
		want   bool
	}{
		{"everything was written", runOf(plan.Steps{Action: state.Create}), true},
		{"time ran out", &Run{ResumeFrom: &topicA}, false},
		{"the run resumed after a changed resource", &Run{SkippedChanges: true}, false},
		{"a new value is withheld", stoppedBefore(plan.Steps{Changes: []*plan.Change{set}}), false},
		{"withheld drift is nothing that the revision asks for", stoppedBefore(plan.Steps{Changes: []*plan.Change{drifted}}), true},
		{"nor is a resource that was deleted by hand", stoppedBefore(plan.Steps{Action: state.Create, Drift: true}), true},
		{"a resource without writes has nothing to defer", stoppedBefore(plan.Steps{}), true},
	} {
		if got := c.run.NothingDeferred(); got != c.want {
			t.Errorf("%s: got %v", c.reason, got)
		}
	}
}

func TestRedactedValue(t *testing.T) {
	for _, c := range []struct {
		reason, key string
		value       resource.Value
		state, json string
	}{
		{"zero is a value", "maxProducers", resource.ValueOf(0), "set", "0"},
		{"unset", "maxProducers", resource.Value{}, "unset", ""},
		{"a failed read is not unset", "maxProducers", resource.Value{Err: errRefused}, "unknown", ""},
		{"a very large value is left out", "properties[notes]", resource.ValueOf(strings.Repeat("x ", 16<<10)), "set", ""},
	} {
		got := RedactedValue(policy.KindOf(resource.Topic), resource.Key(c.key), c.value)
		if got.State != c.state || string(got.Value) != c.json || len(got.Text) > 2<<10 {
			t.Errorf("%s: got state %q, value %.50s and %d bytes of text", c.reason, got.State, got.Value, len(got.Text))
		}
	}
}
