package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/place"
	"github.com/pulsync/pulsync/pkg/internal/source"
	"github.com/pulsync/pulsync/pkg/internal/source/load"
)

// movedTo is the reason in the release of a resource that another source has taken on.
const movedTo = "it has moved to source %q"

// Neighbour is another configured source of the same repository. A manifest may move between the two.
type Neighbour struct {
	Name  string
	Place *place.Current
	// Load reads the source. Its result has only the resources on the run's cluster.
	Load func(context.Context) (*load.Result, error)
	// SameCommit means that Load reads the commit that the run has, and fetches nothing.
	SameCommit bool
	// UsesCluster means that configuration points it at the run's cluster.
	UsesCluster bool
	// InScope reports whether its scope has a resource, and Selects whether its selectors do too.
	InScope func(resource.ID) bool
	Selects func(resource.Subject) bool
	// Assigned is Selects by its configured selectors alone.
	Assigned func(resource.Subject) bool
}

// takes reports whether the neighbour's run would apply one of the resources that it declares.
func (n Neighbour) takes(theirs *load.Result, d *resource.Declared) bool {
	return d != nil && d.Refused == "" && n.Selects(plan.SubjectOf(d)) && !theirs.Unusable
}

// isEmptied reports whether Load failed because Git has dropped the neighbour's folder with its last file.
// A folder where the source has never been may only be misspelt.
func (n Neighbour) isEmptied(ledger *state.Ledger, err error) bool {
	home := ledger.Sources[n.Name].Place
	return errors.Is(err, source.ErrNoFolder) && home != nil && n.Place.Is(*home, false)
}

// moves are the claims that change hands in a run. The new holder's record is stored before the
// old holder lets go, so a kill in between leaves the claims shared, and either's next run finishes the move.
type moves struct {
	steps []state.Step
	// given names the source that each of the run's gone resources has moved to.
	given map[resource.ID]string
	// suspended gives the reason for each resource that comes from a source where it is suspended.
	suspended map[resource.ID]string
	// blocked are the deletions that wait because their manifests may have moved.
	blocked map[resource.ID]error
}

// findMoves changes the input so that the planner sees a moved manifest's claims with the source that has it now.
func (r *run) findMoves(ctx context.Context, input *plan.Input) {
	if len(r.Neighbours) == 0 || r.Source == "" {
		return
	}
	r.moves = moves{given: map[resource.ID]string{}, suspended: map[resource.ID]string{}, blocked: map[resource.ID]error{}}
	withholds := input.Withholds
	input.Withholds = func(id resource.ID) string { return cmp.Or(withholds(id), r.moves.suspended[id]) }
	input.Ledger = input.Ledger.Clone()
	// Each neighbour is read at most once, so that all steps below judge the same commit.
	neighbours := slices.Clone(r.Neighbours)
	for i, neighbour := range r.Neighbours {
		once := sync.OnceValues(func() (*load.Result, error) { return neighbour.Load(ctx) })
		neighbours[i].Load = func(context.Context) (*load.Result, error) { return once() }
		r.takeFrom(ctx, neighbours[i], *input)
	}
	r.giveUpRelabelled(ctx, neighbours, input)
	leaving := departures(*input)
	if len(leaving) == 0 {
		return
	}
	doubts := make([]func(*state.Record) error, len(r.Neighbours))
	for i, neighbour := range neighbours {
		doubts[i] = r.giveTo(ctx, neighbour, *input, leaving)
	}
	r.holdDoubtful(input, leaving, func(record *state.Record) (err error) {
		for _, doubt := range doubts {
			err = cmp.Or(err, doubt(record))
		}
		return err
	})
	input.Empty = input.Empty && slices.ContainsFunc(input.Gone(), func(record *state.Record) bool { return r.moves.given[record.ID] == "" })
}

// departures lists what a source is known to have stopped declaring.
func departures(input plan.Input) []state.Departure {
	var found []state.Departure
	for _, removal := range input.Removals() {
		if removal.Selected && removal.Held == "" && removal.Record.Holds() {
			found = append(found, state.WholeDeparture(removal.Record))
		}
	}
	for _, d := range input.Declared {
		record := input.Ledger.Record(input.Source, d.ID)
		if record == nil || input.Unchanged(d) || len(record.Pending) > 0 || cmp.Or(d.Refused, d.Hold, input.Gaps.ReasonToKeep(record.Files, d.Files)) != "" || !input.Selected(d) {
			continue
		}
		keys := slices.DeleteFunc(slices.Sorted(maps.Keys(record.Claims)), func(key resource.Key) bool {
			return d.Values[key].IsSet() || d.Invalid[key] != "" || record.Claims[key] == state.ImpliedClaim
		})
		if len(keys) > 0 {
			found = append(found, state.Departure{Record: record, Keys: keys})
		}
	}
	return found
}

// takeFrom takes on what a neighbour has claimed, no longer declares, and the run newly declares. That
// spares a manifest that was edited as it moved the conflict with its old claims, until the neighbour has run.
func (r *run) takeFrom(ctx context.Context, neighbour Neighbour, input plan.Input) {
	ledger, arriving := input.Ledger, map[resource.ID]*resource.Declared{}
	if home := ledger.Sources[neighbour.Name].Place; !neighbour.SameCommit || r.whereabouts.isElsewhere || home != nil && !neighbour.Place.Is(*home, false) {
		return
	}
	suspensions := ledger.Suspensions(time.Now())
	suspensionOf := func(id resource.ID) int {
		return slices.IndexFunc(suspensions, func(s state.Suspension) bool { return s.Covers(neighbour.Name, id) })
	}
	for _, d := range input.Declared {
		if ledger.Record(neighbour.Name, d.ID) != nil && r.takes(d) && input.Selected(d) &&
			(!input.Unchanged(d) || suspensionOf(d.ID) >= 0 || !neighbour.Assigned(plan.SubjectOf(d))) {
			arriving[d.ID] = d
		}
	}
	stranded := r.strandedWith(neighbour, input)
	if len(arriving)+len(stranded) == 0 {
		return
	}
	theirs, err := neighbour.Load(ctx)
	if neighbour.isEmptied(ledger, err) {
		theirs, err = &load.Result{}, nil
	}
	if err != nil || theirs.Unusable {
		// Its claims stay with it, which loses nothing.
		return
	}
	theirInput := plan.Input{Source: neighbour.Name, Declared: theirs.Resources, Gaps: theirs.Gaps, Ledger: ledger, Options: plan.Options{Selects: neighbour.Selects}}
	relabelled := unassigned(theirInput, neighbour.Assigned)
	maps.DeleteFunc(relabelled, func(id resource.ID, _ *resource.Declared) bool { return arriving[id] == nil })
	for _, d := range theirs.Resources {
		delete(stranded, d.ID)
	}
	maps.Copy(relabelled, stranded)
	maps.Copy(arriving, stranded)
	takeAsGone(&theirInput, relabelled)
	for _, departure := range departures(theirInput) {
		d := arriving[departure.Record.ID]
		if d == nil {
			continue
		}
		step, isMove := departure.To(ledger, r.Source, d)
		if i := suspensionOf(d.ID); isMove && i >= 0 && !r.DespiteSuspension {
			// A manifest does not leave its suspension behind by moving.
			r.moves.suspended[d.ID] = fmt.Sprintf("it comes from source %q, where it is %s", neighbour.Name, suspensions[i])
		} else if isMove {
			r.moves.add(ledger, step)
			r.note(d, fmt.Sprintf("the claims on %s move here from source %q", d.ID, neighbour.Name))
		}
	}
}

// giveTo gives a neighbour the claims on what it declares of the departures. The run's own are dropped by its plan, as those of anything shared are.
// The function that it returns says why the neighbour may declare a resource although it was not given that.
func (r *run) giveTo(ctx context.Context, neighbour Neighbour, input plan.Input, leaving []state.Departure) (doubt func(*state.Record) error) {
	ledger := input.Ledger
	theirs, err := neighbour.Load(ctx)
	if err != nil {
		theirs = &load.Result{}
	}
	// While it still has claims, its folder may only have been renamed.
	if neighbour.isEmptied(ledger, err) && len(ledger.Records(neighbour.Name)) == 0 {
		err = nil
	}
	declared, holders := map[resource.ID]*resource.Declared{}, map[resource.ID]resource.ID{}
	for _, d := range theirs.Resources {
		declared[d.ID] = d
		for _, holder := range d.ID.Ancestors() {
			holders[holder] = d.ID
		}
	}
	canTake := func(d *resource.Declared) bool { return neighbour.takes(theirs, d) && !r.whereabouts.isElsewhere }
	for _, departure := range leaving {
		d := declared[departure.Record.ID]
		if !canTake(d) {
			continue
		}
		step, isMove := departure.To(ledger, neighbour.Name, d)
		if isMove && departure.Whole {
			r.moves.given[d.ID] = neighbour.Name
		} else if isMove {
			r.note(d, fmt.Sprintf("the claims on %s of %s move to source %q", joinKeys(step.Keys), d.ID, neighbour.Name))
		}
		if step.Given == nil {
			continue
		}
		if ledger.Record(neighbour.Name, d.ID) == nil {
			step.Given.Meta = d.Meta
			step.Given.CleanUp = d.CleanUp && d.Hold == "" && !d.Suspended
		}
		r.moves.add(ledger, state.Step{Given: step.Given})
	}

	if faults := theirs.Problems.Of(diag.Error); err == nil && len(faults) > 0 {
		err = errors.New(faults[0].String())
	}
	mayUseCluster := neighbour.UsesCluster || len(theirs.Resources)+len(ledger.Records(neighbour.Name)) > 0
	return func(record *state.Record) error {
		d := declared[record.ID]
		switch hidden := cmp.Or(theirs.Gaps.ReasonToKeep(record.Files, nil), theirs.Gaps.HoldAbsent, theirs.Gaps.Skipped[record.ID]); {
		case canTake(d):
			return nil
		case d != nil && r.whereabouts.isElsewhere:
			return fmt.Errorf("source %q declares it at %s, and only a run from where this source lives hands claims over", neighbour.Name, d.At.FileLine())
		case d != nil && err == nil:
			return fmt.Errorf("source %q declares it at %s, but its scope or selectors leave it out; change those, or remove that manifest", neighbour.Name, d.At.FileLine())
		case err != nil && (d != nil || mayUseCluster && neighbour.InScope(record.ID)):
			return fmt.Errorf("its manifest may have moved to source %q, which cannot be read; repair that source, or give it a scope that leaves this out: %w", neighbour.Name, err)
		case hidden != "" && mayUseCluster && neighbour.InScope(record.ID):
			return fmt.Errorf("its manifest may have moved to source %q, where %s", neighbour.Name, hidden)
		}
		if child, holds := holders[record.ID]; holds && ledger.Record(neighbour.Name, child) == nil {
			return fmt.Errorf("source %q declares %s in it, and has not applied that yet", neighbour.Name, child)
		}
		return nil
	}
}

// holdDoubtful keeps what may have moved to a source that cannot take it yet.
func (r *run) holdDoubtful(input *plan.Input, leaving []state.Departure, doubt func(*state.Record) error) {
	held := map[resource.ID]string{}
	for _, removal := range input.Removals() {
		id, err := removal.Record.ID, doubt(removal.Record)
		// Releasing what is owned would lose nothing but the ownership, so that waits without failing.
		if err == nil || r.moves.given[id] != "" || removal.Held != "" || !removal.Proceeds() && !removal.Record.Owns {
			continue
		}
		if held[id] = err.Error(); removal.Proceeds() {
			r.moves.blocked[id] = err
		}
	}
	input.Holds = func(id resource.ID) string { return held[id] }

	for _, departure := range leaving {
		err := doubt(departure.Record)
		if departure.Whole || err == nil {
			continue
		}
		// A policy can only have moved with a file. The file's name is kept, so that the next run doubts it again.
		i := slices.IndexFunc(input.Declared, func(d *resource.Declared) bool { return d.ID == departure.Record.ID })
		if left := resource.Without(departure.Record.Files, input.Declared[i].Files); len(left) > 0 {
			kept := *input.Declared[i]
			kept.Hold, kept.Files = err.Error(), slices.Sorted(slices.Values(slices.Concat(kept.Files, left)))
			input.Declared[i] = &kept
		}
	}
}

// add notes a step, and makes it in the run's own copy of the ledger. A step without From takes nothing away.
func (m *moves) add(ledger *state.Ledger, step state.Step) {
	m.steps = append(m.steps, step)
	if step.Given != nil {
		ledger.Put(step.Given)
	}
	if step.Left != nil {
		ledger.Put(step.Left)
	} else if step.From != nil {
		ledger.Drop(step.From.Source, step.From.ID)
	}
}

// explain says in the plan what has moved, and fails the deletions that wait.
func (m *moves) explain(p *plan.Plan) {
	for id, source := range m.given {
		if planned := p.Resource(id); planned != nil && planned.Action == state.Release {
			planned.Reason, planned.Renamed = fmt.Sprintf(movedTo, source), false
		}
	}
	for id, cause := range m.blocked {
		if planned := p.Resource(id); planned != nil {
			planned.Failure, planned.Warnings = fmt.Errorf("not removed, because %w", cause), nil
		}
	}
}

// storeMoves records the claims that change hands, before the plan that counts on them is carried out.
func (a *apply) storeMoves(ctx context.Context) error {
	edit := a.editOf(a.moves.steps, fmt.Sprintf(movedTo, a.Source))
	if err := a.announce(ctx, edit.events); err != nil {
		return err
	}
	for _, entries := range edit.stages {
		if err := a.lock.Append(ctx, entries...); err != nil {
			return err
		}
	}
	return nil
}

func joinKeys(keys []resource.Key) string {
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = string(key)
	}
	return strings.Join(names, ", ")
}

func (r *run) note(d *resource.Declared, text string) {
	r.result.Notes.Add(diag.Note, diag.Place{File: d.At.File, Line: d.At.Line}, text, "")
}
