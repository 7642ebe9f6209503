package moves

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/source/load"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
)

var (
	topic    = resource.ID{Kind: resource.Topic, Name: "persistent://t/n/x"}
	five     = resource.ValueOf(5)
	meta     = resource.Meta{CleanUp: true, Files: []string{"x.yaml"}}
	manifest = &resource.Declared{ID: topic, Meta: meta, Values: resource.Values{"maxProducers": five}}
)

// repository has two sources, "us" and "them". The run is that of "us".
type repository struct {
	input     plan.Input
	options   Options
	neighbour Neighbour
	// loaded and loadErr are what the neighbour's Load returns.
	loaded  load.Result
	loadErr error
	loads   int
}

// newRepository has a topic that one source created, and whose manifest is now in the named sources.
func newRepository(owner string, declaredBy []string) *repository {
	r := &repository{input: plan.Input{Source: "us", Ledger: state.NewLedger()}, options: Options{Includes: func(*resource.Declared) bool { return true }}}
	r.input.Ledger.Put(&state.Record{
		Source: owner, ID: topic, Meta: meta, Owns: true, Digest: plan.Digest(manifest), Claims: map[resource.Key]string{"maxProducers": five.Digest()},
	})
	if slices.Contains(declaredBy, "us") {
		r.input.Declared = []*resource.Declared{manifest}
	}
	if slices.Contains(declaredBy, "them") {
		r.loaded.Resources = []*resource.Declared{manifest}
	}
	r.neighbour = Neighbour{
		Name: "them", SameCommit: true, UsesCluster: true, InScope: func(resource.ID) bool { return true }, Selects: everything, Assigned: everything,
		Load: func(context.Context) (*load.Result, error) {
			r.loads++
			return &r.loaded, r.loadErr
		},
	}
	return r
}

func everything(resource.Subject) bool { return true }
func nothing(resource.Subject) bool    { return false }

func claims(ledger *state.Ledger) string {
	var records []string
	for _, record := range ledger.Records("") {
		records = append(records, fmt.Sprint(record.Source, " ", record.Owns, " ", slices.Sorted(maps.Keys(record.Claims))))
	}
	return strings.Join(records, ", ")
}

// verdict is what the planner is told of the topic.
func verdict(input plan.Input) string {
	switch moves := input.Moves; {
	case moves.To[topic] != "":
		return "moved to " + moves.To[topic]
	case moves.Blocked[topic] != nil:
		return "blocked: " + moves.Blocked[topic].Error()
	case moves.Held[topic] != "":
		return "held: " + moves.Held[topic]
	case input.Pauses.ByResource[topic] != "":
		return "paused: " + input.Pauses.ByResource[topic]
	}
	return "nothing"
}

func TestClaimsFollowAManifest(t *testing.T) {
	const (
		withUs, withThem = "us true [maxProducers]", "them true [maxProducers]"
		withBoth         = withThem + ", " + withUs
	)
	us, them, both := []string{"us"}, []string{"them"}, []string{"us", "them"}
	breakNeighbour := func(r *repository) { r.loadErr = errors.New("broken") }
	suspendNeighbour := func(r *repository) {
		must.NoError(t, r.input.Ledger.Apply(state.Suspension{Source: "them", Reason: "incident"}.Entry()))
	}
	relabel := func(r *repository) { r.options.Assigned, r.input.Selects = nothing, nothing }
	for _, c := range []struct {
		reason, owner string
		declaredBy    []string
		edit          func(*repository)
		loads         int
		claims        string
		// verdict is the beginning of the verdict.
		verdict string
	}{
		{"nothing has moved, so the neighbour is not loaded", "us", us, nil, 0, withUs, "nothing"},
		{"a manifest that has gone", "us", nil, nil, 1, withUs, "nothing"},
		{"the old source runs first, and leaves its own release to the plan", "us", them, nil, 1, withBoth, "moved to them"},
		{"the new source runs first", "them", us, nil, 1, withUs, "nothing"},
		{"a copy is no move", "them", both, nil, 1, withThem, "nothing"},
		{"a broken neighbour keeps its claims", "them", us, breakNeighbour, 1, withThem, "nothing"},
		{"so does one on another branch", "them", us, func(r *repository) { r.neighbour.SameCommit = false }, 0, withThem, "nothing"},
		{"a run from another place takes nothing", "them", us, func(r *repository) { r.options.IsElsewhere = true }, 0, withThem, "nothing"},
		{"and gives nothing", "us", them, func(r *repository) { r.options.IsElsewhere = true }, 1, withUs, `blocked: source "them" declares it`},
		{"it may have moved to a broken neighbour", "us", nil, breakNeighbour, 1, withUs, `blocked: its manifest may have moved to source "them", which cannot be read`},
		{
			"but not outside that neighbour's scope", "us", nil,
			func(r *repository) { breakNeighbour(r); r.neighbour.InScope = func(resource.ID) bool { return false } }, 1, withUs, "nothing",
		},
		{
			"a release only waits for a broken neighbour", "us", nil,
			func(r *repository) { breakNeighbour(r); r.input.Ledger.Record("us", topic).CleanUp = false }, 1, withUs, "held: its manifest may have moved",
		},
		{"the neighbour's selectors leave it out", "us", them, func(r *repository) { r.neighbour.Selects = nothing }, 1, withUs, `blocked: source "them" declares it`},
		{"a suspension follows the manifest", "them", us, suspendNeighbour, 1, withThem, `paused: it comes from source "them", where it is suspended: incident`},
		{"unless a person overrides it", "them", us, func(r *repository) { suspendNeighbour(r); r.options.DespiteSuspension = true }, 1, withUs, "nothing"},
		{"its labels take it from one source's selectors to the other's", "us", both, relabel, 1, withBoth, "moved to them"},
		{"while no source selects it, its claims stay", "us", both, func(r *repository) { relabel(r); r.neighbour.Selects = nothing }, 1, withUs, "nothing"},
		{"a narrowed run moves nothing by labels", "us", both, func(r *repository) { relabel(r); r.options.IsNarrowed = true }, 0, withUs, "nothing"},
		{
			"a policy moves without its resource", "us", them,
			func(r *repository) { r.input.Declared = []*resource.Declared{{ID: topic, Meta: meta}} }, 1, "them false [maxProducers], " + withUs, "nothing",
		},
	} {
		r := newRepository(c.owner, c.declaredBy)
		if c.edit != nil {
			c.edit(r)
		}
		r.options.Neighbours = []Neighbour{r.neighbour}
		before := claims(r.input.Ledger)
		found := Find(t.Context(), r.input, r.options)
		got := claims(found.Input.Ledger)
		if got != c.claims || !strings.HasPrefix(verdict(found.Input), c.verdict) || r.loads != c.loads {
			t.Errorf("%s: got claims %q and verdict %q, after %d loads", c.reason, got, verdict(found.Input), r.loads)
		}
		if claims(r.input.Ledger) != before || (len(found.Transfers) > 0) != (got != before) {
			t.Errorf("%s: the caller's ledger has %q, and there are %d transfers to store", c.reason, claims(r.input.Ledger), len(found.Transfers))
		}
	}
}

func TestASourceWhoseManifestsHaveAllMovedIsNotEmptiedByMistake(t *testing.T) {
	for declaredBy, want := range map[string]bool{"them": false, "nobody": true} {
		r := newRepository("us", []string{declaredBy})
		r.input.Empty, r.options.Neighbours = true, []Neighbour{r.neighbour}
		if got := Find(t.Context(), r.input, r.options).Input.Empty; got != want {
			t.Errorf("declared by %s: empty is %v", declaredBy, got)
		}
	}
}
