package rig

import (
	"context"
	"os"
	"path/filepath"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/handler/runner"
	"github.com/pulsync/pulsync/pkg/internal/reconcile"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/deadline"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/engine"
	"github.com/pulsync/pulsync/pkg/internal/source"
	"github.com/pulsync/pulsync/pkg/internal/source/folder"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

// Source is a folder of manifests under a name.
type Source struct {
	rig *Rig
	Dir string
	// Job is what every run starts from. A test may change it.
	Job reconcile.Job

	applyContext context.Context
}

// Source returns a new, empty source.
func (r *Rig) Source(name string) *Source {
	s := &Source{rig: r, Dir: r.T.TempDir(), applyContext: context.Background()}
	s.Job = reconcile.Job{
		Source: config.Source{Name: name, Connection: config.DefaultName}, Local: true, Request: engine.Request{Trigger: "cli"},
		// A test may change Dir later.
		Manifests: source.Func(func(ctx context.Context) (*source.Snapshot, error) { return folder.Paths{s.Dir}.Fetch(ctx) }),
	}
	return s
}

// File writes one file. Empty text deletes it.
func (s *Source) File(name, text string) *Source {
	s.rig.T.Helper()
	path := filepath.Join(s.Dir, name)
	if text == "" {
		must.NoError(s.rig.T, os.RemoveAll(path))
	} else {
		must.WriteFile(s.rig.T, path, s.rig.Expand(text))
	}
	return s
}

// Declare makes the manifests the content of the source's main file.
func (s *Source) Declare(manifests ...Manifest) *Source {
	s.rig.T.Helper()
	return s.File("main.yaml", YAML(manifests...))
}

// Only returns the same source, for runs that are given only one of its files.
func (s *Source) Only(name string) *Source {
	partial := *s
	partial.Job.Manifests = folder.Paths{filepath.Join(s.Dir, name)}
	return &partial
}

// Plan makes a plan, and fails the test if that sends a write.
func (s *Source) Plan() *Run {
	s.rig.T.Helper()
	run := s.rig.record(func() *result.Job { return s.rig.App.Plan(context.Background(), s.Job) })
	if writes := run.All.Writes(); len(writes) > 0 {
		s.rig.T.Fatalf("a plan sent writes: %v", writes.Strings())
	}
	return run
}

// Approve adds every approval that the source's current plan asks for to later runs.
func (s *Source) Approve() *Source {
	s.rig.T.Helper()
	for _, approval := range s.Plan().Approvals {
		s.Job.Request.Approved = append(s.Job.Request.Approved, approval.ID)
	}
	return s
}

// WithoutTimeLimits lifts the time limit of a bulk read-back. A slow machine would exceed it, and send single reads instead.
func (s *Source) WithoutTimeLimits() *Source {
	s.applyContext = deadline.WithManual(s.applyContext, deadline.Manual{})
	return s
}

// TryApply applies the source, and leaves all checks to the caller.
func (s *Source) TryApply() *Run { return s.try(s.Job) }

func (s *Source) try(job reconcile.Job) *Run {
	return s.rig.record(func() *result.Job { return s.rig.App.Apply(s.applyContext, job) })
}

// Apply applies the source, and fails the test unless that succeeds and a new plan is then empty.
func (s *Source) Apply() *Run {
	s.rig.T.Helper()
	return s.wantConverged(s.TryApply())
}

// Push is Apply as a Git push runs it: unchanged resources are skipped.
func (s *Source) Push() *Run {
	s.rig.T.Helper()
	return s.wantConverged(s.TryPush())
}

// TryPush is Push without its checks.
func (s *Source) TryPush() *Run {
	job := s.Job
	job.Local, job.Request.Trigger, job.Request.SkipUnchanged = false, "push", true
	return s.try(job)
}

// Trigger runs the source as a function does, and returns the hints that it queued and the error that the host gets.
func (s *Source) Trigger(ctx context.Context, h trigger.Hint) (run *Run, queued []trigger.Hint, err error) {
	job := s.Job
	job.Local, h.Source = false, job.Source.Name
	var queue hintQueue
	run = s.rig.record(func() (outcome *result.Job) {
		outcome, err = runner.Run(ctx, s.rig.App, job, h, &queue)
		return outcome
	})
	return run, queue, err
}

// Sweep is a drift check as a timer starts it.
func (s *Source) Sweep() *Run {
	run, _, _ := s.Trigger(context.Background(), trigger.Hint{Trigger: trigger.Sweep})
	return run
}

type hintQueue []trigger.Hint

func (q *hintQueue) Send(_ context.Context, h trigger.Hint) error {
	*q = append(*q, h)
	return nil
}

func (s *Source) wantConverged(run *Run) *Run {
	s.rig.T.Helper()
	run.Succeeds()
	if again := s.Plan(); !again.Succeeded || again.Counts.Changes() > 0 {
		s.rig.T.Fatalf("the plan after an apply is not empty:\n%s", again)
	}
	return run
}
