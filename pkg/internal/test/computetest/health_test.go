package computetest

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/report"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
	"github.com/pulsync/pulsync/pkg/outcome"
)

func fragile(configs string) rig.Manifest {
	return source(localNar + "className: Fragile, configs: {" + configs + "}")
}

// applyAndWait is `pulsync apply --wait`. It fails the test if another source cannot apply during the wait.
func (f *fixture) applyAndWait(steady time.Duration) *rig.Run {
	f.T.Helper()
	waiting, other := *f.source, f.Source("other").Declare(rig.Kind("PulsarNamespace", `name: "$T/other"`))
	var once sync.Once
	waiting.Job.Wait, waiting.Job.Request.Steady = must.HangTimeout, steady
	waiting.Job.Request.Progress = func(stage string, _, _ int) {
		if stage == "waiting for instances" {
			once.Do(func() {
				if applied := f.App.Apply(f.T.Context(), other.Job); applied.Failed() {
					f.T.Errorf("another source could not apply during the wait: %v", applied.Err)
				}
			})
		}
	}
	return waiting.TryApply()
}

// wantHealth checks the health of all events about it so far, and whether a status calls the source healthy.
func (f *fixture) wantHealth(isHealthy bool, events ...outcome.Health) {
	f.T.Helper()
	var got []outcome.Health
	for _, event := range f.Events() {
		if event.Change != nil && event.Change.Health != "" {
			got = append(got, event.Change.Health)
		}
	}
	status := report.StatusOf(report.StatusInput{Config: f.Config, Ledger: f.Ledger(), Now: time.Now()})
	if !slices.Equal(got, events) || status.IsHealthy() != isHealthy {
		f.T.Fatalf("got the events %v and the status %+v", got, status.Sources)
	}
}

// wantQuietSweep checks that a sweep reads the status once, and does not take the lock.
func (f *fixture) wantQuietSweep() {
	f.T.Helper()
	lastRun := func() string { return f.Ledger().Sources["compute"].LastRun.ID }
	before, run := lastRun(), f.source.Sweep().Succeeds().Wrote()
	if reads := statusReads(run); reads != 1 || lastRun() != before {
		f.T.Fatalf("the sweep read the status %d times, or took the lock:\n%s", reads, run)
	}
}

func statusReads(run *rig.Run) int {
	return len(slices.DeleteFunc(slices.Clone(run.Managed), func(r proxy.Request) bool { return !strings.HasSuffix(r.Path, "/status") }))
}

func TestACrashIsReportedOnceAndSoIsItsEnd(t *testing.T) {
	f := newFixture(t)
	leaks := f.NewLeakCheck()
	crashing := fragile("lifeMs: 300, login: correct-horse")
	f.source.Declare(crashing).Push()
	leaks.RecordRun(f.applyAndWait(must.HangTimeout)).Fails("source $T/ns/s is failing: 1 of 1 instance has crashed: the database refuses", "1 failing")
	f.wantHealth(false, outcome.HealthFailing)
	f.wantQuietSweep()
	leaks.RecordRun(f.source.TryApply()).Succeeds().Says("warning: source $T/ns/s is failing")
	if run := f.source.Declare(crashing, anchor).Push(); strings.Contains(strings.Join(run.Managed.Strings(), " "), "/admin/v3/") {
		t.Errorf("a push that touches no workload sent %v", run.Managed.Strings())
	}

	f.source.Declare(fragile("login: battery-staple"), anchor)
	leaks.RecordRun(f.applyAndWait(time.Millisecond)).Succeeds().Says("1 running")
	f.wantHealth(true, outcome.HealthFailing, outcome.HealthRunning)
	f.wantQuietSweep()

	removeFault := f.Inject(proxy.Fault{Path: "$T/ns/s/status", Status: http.StatusForbidden, Body: `{"reason":"not with battery-staple"}`})
	leaks.RecordRun(f.source.Sweep()).Succeeds().Says("is not known to run")
	f.wantHealth(false, outcome.HealthFailing, outcome.HealthRunning)
	removeFault()
	leaks.WantNoSecrets(map[string]string{
		"outcomes": "refuses", "ledger": "not with", "log": "refuses", "metrics": `pulsync_source_workloads_not_running{source="compute"} 1`,
	}, "correct-horse", "battery-staple")

	f.ByHand(http.MethodPost, sourcePath+"/stop", "")
	f.wantRunning(sourcePath, 0)
	f.source.Sweep().Succeeds().Wrote().Says("is stopped outside pulsync")
	f.wantQuietSweep()
	f.source.Declare(fragile("login: battery-staple").Annotated("pulsync.io/mode: authoritative"), anchor).Push().Wrote()
	f.source.Declare(source(localNar+"className: Fragile, configs: {login: battery-staple}, stopped: true"), anchor).Push().Wrote()
	f.source.Sweep()
	f.wantHealth(true, outcome.HealthFailing, outcome.HealthRunning, outcome.HealthStoppedOutside, outcome.HealthStopped)
}

func (f *fixture) wantRunning(path string, count int) {
	f.T.Helper()
	must.Eventually(f.T, "the instances to stop or start", func() bool {
		return strings.Count(f.ByHand(http.MethodGet, path+"/status", ""), `"running":true`) == count
	})
}

func TestAStoppedFunctionStaysStopped(t *testing.T) {
	const start, stop, update = "POST " + functionPath + "/start", "POST " + functionPath + "/stop", "PUT " + functionPath
	f := newFixture(t)
	run := f.source.Declare(function(localJar+"stopped: true")).Push().Wrote("POST "+functionPath, stop).Says("runs its instances for a moment")
	if run.Health[0].State != state.Stopped {
		t.Errorf("got %+v", run.Health)
	}
	f.wantQuietSweep()
	f.source.Declare(function(localJar + "stopped: true, userConfig: {a: 1}")).Push().Wrote(update).Omits("restarts")
	f.source.Declare(function(localJar+"stopped: true, parallelism: 2")).Push().
		Wrote(update, stop, "POST "+functionPath+"/0/start", stop).Says("runs instances for a moment")

	f.ByHand(http.MethodPost, functionPath+"/1/start", "")
	f.wantRunning(functionPath, 1)
	f.source.Sweep().Succeeds().Wrote(stop).Says("stopped: false → true (drift)", "stops")

	removeFault := f.Inject(proxy.Fault{Method: http.MethodPut, Path: "$T/ns/f", Status: http.StatusBadRequest, Body: `{"reason":"no"}`})
	f.source.Declare(function(localJar + "parallelism: 2, userConfig: {a: 2}")).TryPush().Fails("because userConfig must be applied first").Wrote(update)
	removeFault()
	f.source.Push().Wrote(update, start).Says("starts its instances now")
	f.wantRunning(functionPath, 2)
}

// The worker fails a request for the status if an instance closes while it answers. The body is a reply of Pulsar 4.0.7.
func TestAStatusThatFailsWhileAnInstanceClosesIsReadAgain(t *testing.T) {
	const body = `{"reason":"Cannot invoke \"org.apache.pulsar.functions.instance.stats.ComponentStatsManager.getLatestSourceExceptions()\" ` +
		`because \"this.stats\" is null"}`
	f := newFixture(t)
	f.source.Declare(function(localJar + "stopped: true")).Push()
	f.wantQuietSweep()

	f.Inject(proxy.Fault{Path: "$T/ns/f/status", Times: 1, Status: http.StatusInternalServerError, Body: body})
	run := f.source.Sweep().Succeeds().Wrote().Omits("warning")
	if statusReads(run) != 2 || run.Health[0].State != state.Stopped {
		t.Fatalf("got %+v after %d reads of the status", run.Health, statusReads(run))
	}
}

// The worker runs no Python here. It keeps the error of that failed start, so its status is the same before and after a stop.
func TestAFunctionThatCannotStartIsStillStoppedAndStarted(t *testing.T) {
	f := newFixture(t)
	f.source.File("code.py", "pass").Declare(function("py: {path: code.py}")).Push()
	must.Eventually(t, "the start to fail", func() bool {
		return strings.Contains(f.ByHand(http.MethodGet, functionPath+"/status", ""), "Exception:")
	})
	f.source.Declare(function("py: {path: code.py}, stopped: true")).Push().Wrote("POST " + functionPath + "/stop")
	f.source.Declare(function("py: {path: code.py}")).Push().Wrote("POST " + functionPath + "/start")
}
