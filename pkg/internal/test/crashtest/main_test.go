package crashtest

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/pulsync/pulsync/pkg/internal/report"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/process"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
	"github.com/pulsync/pulsync/pkg/outcome"
)

const (
	sourceName = "platform"
	// seed makes the sample of a quick run, and every shuffle, the same each time.
	seed = 1

	ttlPath = "namespaces/$T/ns/messageTTL"
)

var binary string

func TestMain(m *testing.M) { os.Exit(process.BuildAndRun(m, &binary)) }

// startApply runs the real program on a source. env overrides the rig's settings.
func startApply(r *rig.Rig, s *rig.Source, env ...string) *process.Process {
	r.T.Helper()
	p, err := process.Start(append(r.Env(), env...), binary, "apply", s.Dir, "--source", sourceName, "--yes")
	must.NoError(r.T, err)
	r.T.Cleanup(func() { _ = p.Kill() }) // fails only if it has ended
	return p
}

func exitCode(t testing.TB, p *process.Process) int {
	t.Helper()
	code, err := p.Wait(must.Context(t))
	must.NoError(t, err)
	return code
}

func withTTL(seconds int) rig.Manifest { return rig.Namespace(fmt.Sprintf("messageTTL: %ds", seconds)) }

func outcomesPath(r *rig.Rig) string { return "persistent/" + r.System() + "/outcomes" }

func ledgerPath(r *rig.Rig) string { return "persistent/" + r.System() + "/ledger" }

// changes describes the events about resources and policies after the first skip, one for each id, in order of arrival.
// It fails the test if two events with the same id differ.
func changes(r *rig.Rig, skip int) []string {
	r.T.Helper()
	var lines []string
	byID := map[string]outcome.Event{}
	for _, event := range r.Events()[skip:] {
		first, repeated := byID[event.ID]
		if repeated && event.Type == outcome.ResourceReleased {
			// A release sends no admin write and records no intent, so a repeated release names the later run as its origin.
			event.Change.Origin = first.Change.Origin
		}
		switch {
		case event.Change == nil:
		case !repeated:
			byID[event.ID], lines = event, append(lines, r.Abbreviate(describe(event)))
		case !cmp.Equal(first.Change, event.Change) || first.Type != event.Type:
			r.T.Fatalf("event %s changed when it was sent again:\n%s", event.ID, cmp.Diff(first, event))
		}
	}
	return lines
}

// describe returns a line such as "policy.set t/ns messageTTL 60>120".
func describe(event outcome.Event) string {
	words := []string{report.ShortType(event.Type), strings.TrimPrefix(event.Subject, "persistent://")}
	if c := event.Change; c.Policy != "" {
		words = append(words, c.Policy, string(c.Before.Value)+">"+string(c.After.Value))
	}
	return strings.Join(words, " ")
}

// wantChanges fails the test unless there is exactly one event id for each of the changes, and none for anything else.
func wantChanges(r *rig.Rig, skip int, want ...string) {
	r.T.Helper()
	if diff := cmp.Diff(want, changes(r, skip), cmpopts.EquateEmpty(), cmpopts.SortSlices(strings.Compare)); diff != "" {
		r.T.Fatalf("changes by event id (-want +got):\n%s", diff)
	}
}

func wantReplies(r *rig.Rig, replies map[string]string) {
	r.T.Helper()
	for _, path := range slices.Sorted(maps.Keys(replies)) {
		r.WantReply(path, replies[path])
	}
}
