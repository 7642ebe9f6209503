package report

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/core/window"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
)

var noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

// ledgerWith returns a ledger in which the source shop has run, and has one topic with these problems.
func ledgerWith(problems ...state.OpenProblem) *state.Ledger {
	ledger := state.NewLedger()
	ledger.Sources["shop"] = state.Source{Name: "shop", Revision: "r1", LastRun: &state.Run{ID: "x", Revision: "r2", Trigger: "push", Time: noon}}
	ledger.Put(&state.Record{Source: "shop", ID: topic, OpenProblems: problems})
	return ledger
}

func statusText(t *testing.T, status *Status) string {
	var text strings.Builder
	must.NoError(t, status.Text(&text))
	return text.String()
}

func TestWhenASourceIsHealthy(t *testing.T) {
	withLoss := func(loss state.Loss) *state.Ledger {
		ledger := ledgerWith()
		ledger.Cluster.Loss = &loss
		return ledger
	}
	withError := ledgerWith()
	withError.Sources["shop"] = state.Source{LastRun: &state.Run{}, Errors: []string{"bad"}}
	for name, c := range map[string]struct {
		ledger  *state.Ledger
		healthy bool
	}{
		"nothing is open":       {ledgerWith(), true},
		"a step is withheld":    {ledgerWith(state.OpenProblem{Withheld: true, Action: state.Delete}), true},
		"a loss was recovered":  {withLoss(state.Loss{RecoveredBy: "ann"}), true},
		"it has not run":        {state.NewLedger(), false},
		"a step failed":         {ledgerWith(state.OpenProblem{}), false},
		"a deletion is blocked": {ledgerWith(state.OpenProblem{Action: state.Delete}), false},
		"its files have errors": {withError, false},
		"the ledger is lost":    {withLoss(state.Loss{}), false},
	} {
		if got := StatusOf("eu", c.ledger, nil, []config.Source{{Name: "shop", Connection: "eu"}}, noon).Sources[0].Healthy; got != c.healthy {
			t.Errorf("%s: healthy is %t", name, got)
		}
	}
}

func TestTheTextOfAStatus(t *testing.T) {
	ledger := ledgerWith(
		state.OpenProblem{Withheld: true, Message: "suspended"}, state.OpenProblem{Action: state.Delete, Message: "in use"},
		state.OpenProblem{Key: "retention", Message: "refused\nsource forged: healthy"},
	)
	must.NoError(t, ledger.Apply(state.Suspension{Source: "shop", Resource: "a/b", By: "ann", Reason: "incident"}.Entry()))
	must.NoError(t, ledger.Apply(state.Suspension{Source: "expired", Until: noon.Add(-time.Hour)}.Entry()))
	configured := []config.Source{{Name: "new", Connection: "eu"}, {Name: "elsewhere", Connection: "us"}, {Name: "shop", Windows: window.Windows{{Schedule: "0 22 * * *", Duration: "1h"}}}}
	wantLines(t, statusText(t, StatusOf("eu", ledger, &result.LockHolder{Name: "shop host x", Since: noon}, configured, noon)),
		"connection eu",
		"  lock: held by shop host x since 2026-03-02T12:00:00Z",
		"  a/b of source shop suspended by ann: incident",
		"",
		"source new: has not run",
		"",
		"source shop: failing, 1 resource",
		"  applied revision: r1",
		"  last run: 2026-03-02T12:00:00Z, push, run x, at revision r2",
		"  outside its change windows until 2026-03-02T22:00:00Z",
		`  failed: topic persistent://a/b/c retention: refused\nsource forged: healthy`,
		"  deletion blocked: topic persistent://a/b/c: in use",
		"  not applied: topic persistent://a/b/c: suspended")
}

func TestTheStatusOfAnEmptyCluster(t *testing.T) {
	status := StatusOf("eu", state.NewLedger(), nil, nil, noon)
	wantLines(t, statusText(t, status), "connection eu", "  lock: free", "  no source has been applied")
	wantJSON(t, jsonOf(t, status), `{"connection": "eu", "lock": null, "sources": [], "suspensions": []}`)
}

func TestOnlyTheTextCutsALongListOfFindings(t *testing.T) {
	status := StatusOf("eu", ledgerWith(slices.Repeat([]state.OpenProblem{{Message: "refused"}}, maxFindings+2)...), nil, nil, noon)
	if text := statusText(t, status); strings.Count(text, "refused") != maxFindings || !strings.HasSuffix(text, "  failed: 2 more; see -o json\n") {
		t.Error(text)
	}
	if got := strings.Count(jsonOf(t, status), "refused"); got != maxFindings+2 {
		t.Errorf("the JSON has %d findings", got)
	}
}

func TestClaimsShowKeysAndNoDigests(t *testing.T) {
	claims := ClaimsOf([]*state.Record{{
		Source: "shop", ID: namespace, Owns: true, Claims: map[resource.Key]string{"retention": "DIGEST", "messageTTL": "DIGEST"},
		ContestedValues: map[resource.Key]string{"deduplication": "DIGEST"}, Pending: []state.Intent{{Action: state.Set, Key: "retention", Run: state.Run{ID: "x"}}},
	}})
	var text strings.Builder
	must.NoError(t, claims.Text(&text))
	wantLines(t, text.String(),
		"namespace a/b: source shop, owns it, KeepAfterDeletion",
		"    claimed: messageTTL, retention",
		"    contested: deduplication",
		"    unfinished: set retention (run x)")
	wantJSON(t, jsonOf(t, claims[0]), `{"source": "shop", "kind": "namespace", "name": "a/b", "owns": true, "lifecycle": "KeepAfterDeletion",
		"claimed": ["messageTTL", "retention"], "contested": ["deduplication"], "unfinished": [{"action": "set", "policy": "retention", "runId": "x"}]}`)
}

func TestRecovery(t *testing.T) {
	wantLines(t, Recovery(&result.Recovery{Loss: &state.Loss{Noticed: noon, Evidence: "it is empty"}, Owned: []*state.Record{{Source: "shop", ID: namespace}}}),
		"The ledger was found lost at 2026-03-02T12:00:00Z: it is empty.",
		"  source shop owns namespace a/b",
		"  nothing is suspended")
}
