package crashtest

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/base/parallel"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/process"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

// teamNames are sources in one repository. Each has a folder and a namespace with its name.
var teamNames = []string{"a", "b", "c", "d"}

func TestPushesThatAreKilledUnderOneLockLoseNoClaimAndNoEvent(t *testing.T) {
	t.Parallel()
	// The push that reads ahead may get a turn of its own, so only three are expected to share the lock.
	// The ledger first gets their intents and the mark that a run is writing. Each then sends two more records and two events.
	const sharing, intents = 3, 4
	write := point{channel: adminWrite, method: http.MethodPost, path: "/messageTTL", skip: 1}
	written := write
	written.after = true
	points := []point{written, {channel: eventSend, skip: 1, after: true}, {channel: ledgerSend, skip: intents + 2}}
	if testbed.Soak() {
		points = []point{write, written}
		for skip := range 2 * sharing {
			points = append(points, point{channel: eventSend, skip: skip}, point{channel: ledgerSend, skip: intents + skip, after: true})
		}
	}
	parallel.Each(parallelTrials, points, func(_ int, p point) {
		t.Run(p.String(), func(t *testing.T) {
			// On a slow machine the sources may take too long to load, and then get a turn each. Such a trial is checked too, but does not count.
			must.Eventually(t, "a trial in which the lock was shared", func() bool { return newGitCluster(t).killTeamsAt(p) })
		})
	})
}

func (s gitCluster) killTeamsAt(p point) (wasShared bool) {
	s.commitTeams("")
	binaryTraffic := binaryProxy(s.Rig)
	victim := s.serveTeams("PULSYNC_BROKER_URL=" + binaryTraffic.URL())
	events, holder := len(s.Events()), s.HoldLock()
	s.deliver(victim, "1", s.commitTeams("messageTTL: 1h"))
	must.Eventually(s.T, "all pushes to wait", func() bool {
		_, afterSweeps, _ := strings.Cut(victim.Output(), `"delivery":"1"`)
		return strings.Count(afterSweeps, "waiting for the lock") >= len(teamNames)
	})
	p.onReached(s.Rig, binaryTraffic, func() { _ = victim.Kill() })
	holder.Close()
	if code := exitCode(s.T, victim.Process); code != -1 {
		s.T.Fatalf("the server ended with %d, and was not killed:\n%s", code, victim.Output())
	}
	wasShared = len(s.sourcesOfLastHolder()) > 1

	must.NoError(s.T, s.serveTeams().Stop())
	var want []string
	contents := s.Ledger()
	for _, name := range teamNames {
		s.WantReply("namespaces/$T/"+name+"/messageTTL", "3600")
		want = append(want, "policy.set $T/"+name+" messageTTL >3600")
		if record := contents.Records(name)[0]; record.Claims["messageTTL"] == "" || len(record.Pending) > 0 {
			s.T.Errorf("the record of %s is %+v, want a claim and no intent", name, record)
		}
	}
	wantChanges(s.Rig, events, want...)
	return wasShared
}

func (s gitCluster) commitTeams(fields string) (sha string) {
	files := map[string]string{}
	for _, name := range teamNames {
		files[name+"/main.yaml"] = s.Expand(rig.YAML(rig.Kind("PulsarNamespace", fmt.Sprintf(`name: "$T/%s", %s`, name, fields))))
	}
	return must.Value(s.repo.Commit("Declare", files))(s.T)
}

// serveTeams returns once the sweeps at start-up have succeeded.
func (s gitCluster) serveTeams(env ...string) *process.Server {
	file, configuration := filepath.Join(s.T.TempDir(), "pulsync.yaml"), "sources:\n"
	for _, name := range teamNames {
		configuration += fmt.Sprintf("- {name: %s, git: {url: %q, path: %s, webhookSecret: %q}}\n", name, s.repo.URL(), name, webhookSecret)
	}
	must.NoError(s.T, os.WriteFile(file, []byte(configuration), 0o600))
	server := must.Value(process.Serve(must.Context(s.T), binary, append(append(s.Env(), "PULSYNC_CONFIG="+file), env...)))(s.T)
	s.T.Cleanup(func() { _ = server.Kill() }) // fails only if it has ended
	for i := range teamNames {
		if run, err := server.AwaitRun(must.Context(s.T), i); err != nil || !run.Succeeded {
			s.T.Fatalf("a sweep at start-up: %+v, %v\n%s", run, err, server.Output())
		}
	}
	return server
}

func (s gitCluster) sourcesOfLastHolder() map[string]bool {
	messages, sources := s.Messages(s.System()+"/ledger"), map[string]bool{}
	for _, message := range messages {
		if source := state.SourceOfKey(message.Key()); source != "" && message.ProducerName() == messages[len(messages)-1].ProducerName() {
			sources[source] = true
		}
	}
	return sources
}
