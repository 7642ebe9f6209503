package acceptance

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/ledger"
	"github.com/pulsync/pulsync/pkg/internal/reconcile"
	"github.com/pulsync/pulsync/pkg/internal/source"
	"github.com/pulsync/pulsync/pkg/internal/source/folder"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

// teams is a cluster with several Git sources. Each has applied a namespace with its own name.
type teams struct {
	*rig.Rig
	binary  *proxy.Binary
	sources []*rig.Source
	// second is another process, which does not go through binary.
	second *rig.Rig
}

func newTeams(t *testing.T, count int) *teams {
	f := &teams{Rig: rig.New(t)}
	f.Config.FailoverWait = must.HangTimeout
	f.second = f.SecondProcess(t)
	f.binary = throughBinaryProxy(f.Rig)
	for i := range count {
		s := f.Source(fmt.Sprint("s", i))
		s.Job.Local, s.Job.Source.Git = false, &config.Git{URL: "https://git.invalid/teams.git", Branch: "main", Path: s.Job.Source.Name}
		s.Job.Request.Trigger, s.Job.Request.SkipUnchanged = "push", true
		f.sources = append(f.sources, s)
		f.declare(i, "1h").TryPush().Succeeds()
	}
	f.NewEvents()
	return f
}

func (f *teams) declare(i int, ttl string, more ...rig.Manifest) *rig.Source {
	return f.sources[i].Declare(append(more, rig.Kind("PulsarNamespace", fmt.Sprintf(`name: "$T/s%d", messageTTL: %s`, i, ttl)))...)
}

// whenWaiting returns a job that ends the context when it first asks for the lock.
func whenWaiting(job reconcile.Job) (reconcile.Job, context.Context) {
	isWaiting, tell := context.WithCancel(context.Background())
	job.Request.Progress = func(stage string, _, _ int) {
		if stage == "waiting for the lock" {
			tell()
		}
	}
	return job, isWaiting
}

// pushAll pushes every source in one new process. The first gets the lock only once the others wait behind it. It returns how often the lock was taken.
func (f *teams) pushAll() (jobs []*result.Job, locks int) {
	process := f.NewApp()
	jobs = make([]*result.Job, len(f.sources))
	var pushes sync.WaitGroup
	push := func(i int, job reconcile.Job) {
		pushes.Go(func() { jobs[i] = process.Apply(context.Background(), job) })
	}
	pushOthers := sync.OnceFunc(func() {
		for i, s := range f.sources[1:] {
			job, isWaiting := whenWaiting(s.Job)
			push(i+1, job)
			must.Eventually(f.T, "a push to wait", func() bool { return isWaiting.Err() != nil })
		}
	})
	f.binary.SetHooks(proxy.Hooks{BeforeProducer: func(proxy.Command) bool {
		pushOthers()
		return false
	}})
	f.Broker.Settle(f.T)
	f.binary.Take()
	push(0, f.sources[0].Job)
	pushes.Wait()
	return jobs, len(f.binary.Take().Of(proxy.Producer).Under("/ledger"))
}

func TestWaitingPushesShareOneHoldOfTheLock(t *testing.T) {
	t.Parallel()
	f := newTeams(t, 4)
	// The first source has nothing to write, so it is the first to be done.
	f.declare(1, "2h")
	f.declare(2, "2h")
	f.declare(3, "2h", rig.Kind("PulsarTopic", `name: "$T/s3/new", maxProducers: 1`))
	f.Inject(proxy.Fault{Method: http.MethodPost, Path: "$T/s2/messageTTL", Status: http.StatusForbidden})
	f.Inject(proxy.Fault{Method: http.MethodPost, Path: "$T/s3/new/maxProducers", Times: 1, Before: func(proxy.Request) {
		if ledger := f.Ledger(); ledger.Cluster.Writer == "" || len(ledger.Records("s3")[1].Pending) == 0 {
			t.Error("a write was sent that the ledger does not know to be under way")
		}
	}})

	jobs, locks := f.pushAll()
	if locks != 1 {
		t.Errorf("the lock was taken %d times, want once", locks)
	}
	ledger := f.Ledger()
	for i, job := range jobs {
		if record := ledger.Sources[job.Source]; job.Failed() != (i == 2) || record.IsFailing() != (i == 2) || record.LastRun.ID != job.Runs[0].ID {
			t.Errorf("source %d: failed = %t with %v, and its record is %+v", i, job.Failed(), job.Err, record)
		}
	}
	if events := f.Events(); ledger.Cluster.Writer != "" || ledger.Cluster.Published != uint64(len(events)) {
		t.Errorf("after %d events, the cluster's record is %+v", len(events), ledger.Cluster)
	}
	f.WantNewEvents("policy.set $T/s1 messageTTL", "run.finished s1", "policy.failed $T/s2 messageTTL", "run.finished s2",
		"policy.set $T/s3 messageTTL", "resource.created persistent://$T/s3/new", "policy.set persistent://$T/s3/new maxProducers", "run.finished s3")
	f.sources[1].Plan().Says("No changes.")
	f.sources[3].Plan().Says("No changes.")
}

func TestPushesThatShareTheLockRideOutAMoveOfTheLedger(t *testing.T) {
	t.Parallel()
	own := []string{"policy.set $T/s0 messageTTL", "run.finished s0", "policy.set $T/s1 messageTTL", "run.finished s1", "policy.set $T/s2 messageTTL", "run.finished s2"}
	for name, c := range map[string]struct {
		meanwhile   func(*teams)
		startsAgain bool
		// overtaken is the source whose push must give up, because another process has applied a later commit of it.
		overtaken string
		events    []string
	}{
		"nobody has written": {meanwhile: func(f *teams) { f.HoldLock().Close() }},
		"another source has written": {
			meanwhile:   func(f *teams) { otherNamespace(f.second, "another").TryApply().Succeeds() },
			startsAgain: true, events: []string{"resource.created $T/other", "run.finished another"},
		},
		"one of the sources has written": {
			meanwhile:   func(f *teams) { f.inSecondProcess(1, "3h").TryPush().Succeeds() },
			startsAgain: true, overtaken: "s1", events: []string{"policy.set $T/s1 messageTTL"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newTeams(t, 3)
			for i := range f.sources {
				f.declare(i, "2h")
			}
			othersHaveWritten := func() bool {
				return f.ByHand(http.MethodGet, "namespaces/$T/s1/messageTTL", "")+f.ByHand(http.MethodGet, "namespaces/$T/s2/messageTTL", "") == "72007200"
			}
			cutOff(f.Rig, f.binary, "$T/s0", func() { must.Eventually(t, "the writes of the other sources", othersHaveWritten) }, func() { c.meanwhile(f) })
			jobs, _ := f.pushAll()
			for _, job := range jobs {
				if job.Source == c.overtaken {
					if !errors.As(job.Err, new(*ledger.OvertakenError)) {
						t.Errorf("%s ended with %v, want that it lost the lock", job.Source, job.Err)
					}
					f.WantReply("namespaces/$T/"+job.Source+"/messageTTL", "10800")
					continue
				}
				if warnings := job.Runs[0].Warnings; job.Failed() || strings.Contains(fmt.Sprint(warnings), "started again") != c.startsAgain {
					t.Errorf("%s ended with %v and %q", job.Source, job.Err, warnings)
				}
				f.WantReply("namespaces/$T/"+job.Source+"/messageTTL", "7200")
			}
			// A run that has lost the lock may have published its events already. They are then repeated under the same ids.
			byID, events, lines := map[string]string{}, f.Events(), f.NewEvents()
			for i, event := range events[len(events)-len(lines):] {
				byID[event.ID] = lines[i]
			}
			if got, want := slices.Sorted(maps.Values(byID)), slices.Concat(own, c.events); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
				t.Errorf("the events by id are %q, want %q", got, want)
			}
			if contents := f.Ledger(); contents.Cluster.Writer != "" || len(contents.Where("", func(r *state.Record) bool { return len(r.Pending) > 0 })) > 0 {
				t.Errorf("the ledger still has unfinished work: %+v", contents.Cluster)
			}
		})
	}
}

// inSecondProcess returns a source as another process has it, at a commit with another TTL.
func (f *teams) inSecondProcess(i int, ttl string) *rig.Source {
	settings := f.sources[i].Job.Source
	s := f.second.Source(settings.Name).Declare(rig.Kind("PulsarNamespace", fmt.Sprintf(`name: "$T/s%d", messageTTL: %s`, i, ttl)))
	s.Job.Local, s.Job.Source = false, settings
	return s
}

func TestAPushThatCouldAffectAnotherGetsItsOwnTurn(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*teams){
		"a namespace in common": func(f *teams) { f.declare(1, "2h", rig.Kind("PulsarTopic", `name: "$T/s0/t"`)) },
		"a change of a tenant":  func(f *teams) { f.declare(1, "2h", rig.Tenant("")) },
		"a removed manifest": func(f *teams) {
			f.declare(1, "1h", rig.Kind("PulsarTopic", `name: "$T/s1/t"`)).TryPush().Succeeds()
			f.declare(1, "2h")
		},
		"a failed load": func(f *teams) {
			f.failFirstFetch(func(context.Context) error { return errors.New("Git is down") })
		},
		"a load that hangs": func(f *teams) {
			f.failFirstFetch(func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() })
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newTeams(t, 2)
			prepare(f)
			f.declare(0, "2h")
			if jobs, locks := f.pushAll(); locks != 2 || jobs[0].Failed() || jobs[1].Failed() {
				t.Errorf("the lock was taken %d times, want twice; the errors are %v and %v", locks, jobs[0].Err, jobs[1].Err)
			}
			f.WantReply("namespaces/$T/s0/messageTTL", "7200")
			f.WantReply("namespaces/$T/s1/messageTTL", "7200")
		})
	}
}

// failFirstFetch edits the second source, and makes its next fetch end as fail does.
func (f *teams) failFirstFetch(fail func(context.Context) error) {
	s := f.declare(1, "2h")
	manifests, hasFailed := s.Job.Manifests, false
	s.Job.Manifests = source.Func(func(ctx context.Context) (*source.Snapshot, error) {
		if !hasFailed {
			hasFailed = true
			return nil, fail(ctx)
		}
		return manifests.Fetch(ctx)
	})
}

func TestWhatAWarmPushReadAheadCountsOnlyIfNobodyHasWritten(t *testing.T) {
	t.Parallel()
	f := newTeams(t, 1)
	// atRevision makes a source's files a commit, as Git reports it.
	atRevision := func(s *rig.Source, revision string) *rig.Source {
		s.Job.Manifests = source.Func(func(ctx context.Context) (*source.Snapshot, error) {
			source.ReportHead(ctx, revision)
			snapshot, err := folder.Paths{s.Dir}.Fetch(ctx)
			if err == nil {
				snapshot.Revision = revision
			}
			return snapshot, err
		})
		return s
	}
	push := func(s *rig.Source) (run *rig.Run, locks int) {
		f.binary.Take()
		return s.TryPush().Succeeds(), len(f.binary.Take().Of(proxy.Producer).Under("/ledger"))
	}
	s := atRevision(f.declare(0, "2h"), "one")
	push(s)
	if repeated, locks := push(s); locks != 0 || len(repeated.All) != 3 || len(repeated.Managed) > 0 {
		t.Errorf("a repeated delivery took the lock %d times, and sent %v", locks, repeated.All.Strings())
	}

	// Another process applies a later commit, and then the branch is reset. To this process, that push looks like a repeated one.
	other := f.inSecondProcess(0, "3h")
	push(atRevision(other, "two"))
	reset, _ := push(s)
	reset.Wrote("POST namespaces/$T/s0/messageTTL")
	f.WantReply("namespaces/$T/s0/messageTTL", "7200")

	// The same, but the other process has so far only taken the lock and loaded its commit.
	var resetting sync.WaitGroup
	job, isWaiting := whenWaiting(s.Job)
	var hasBegun atomic.Bool
	other.Job.Request.Progress = func(stage string, _, _ int) {
		if stage != "reading" || hasBegun.Swap(true) {
			return
		}
		hasEnded := make(chan struct{})
		resetting.Go(func() {
			defer close(hasEnded)
			if outcome := f.App.Apply(context.Background(), job); outcome.Failed() {
				t.Error(outcome.Err)
			}
		})
		select {
		case <-isWaiting.Done():
		case <-hasEnded:
		}
	}
	other.TryPush().Succeeds()
	resetting.Wait()
	f.WantReply("namespaces/$T/s0/messageTTL", "7200")
}

func TestAWarmPushThatHasWaitedForTheLockReadsAgain(t *testing.T) {
	t.Parallel()
	f := newTeams(t, 1)
	s, holder := f.declare(0, "2h"), f.HoldLock()
	f.Proxy.Take()
	f.binary.Take()
	ended := make(chan *result.Job)
	go func() { ended <- f.App.Apply(context.Background(), s.Job) }()
	must.Eventually(t, "the read ahead", func() bool { return len(f.Proxy.Take().Under("namespaces/"+f.Tenant+"/s0")) > 0 })
	refusals := 0
	must.Eventually(t, "a second request for the lock", func() bool {
		refusals += len(f.binary.Take().Of(proxy.Producer).Under("/ledger"))
		return refusals > 1
	})
	f.ByHand(http.MethodPost, "namespaces/$T/s0/messageTTL", "7200")
	f.Broker.Settle(t)
	holder.Close()
	if job := <-ended; job.Failed() || job.Counts().Set != 0 {
		t.Errorf("the push ended with %v and %+v, want that it finds the TTL as declared", job.Err, job.Counts())
	}
}
