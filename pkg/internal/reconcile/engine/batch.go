package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/outcome"
)

// batch takes resources through the four steps that make a kill
// harmless at any point: record intent, write and read back, announce, record
// completion. A run that finds an intent announces it again, with the same id.
func (a *apply) batch(ctx context.Context, resources []*result.Resource) error {
	intents := make([][]state.Intent, len(resources))
	var entries []state.Entry
	for i, r := range resources {
		a.result.Plan.Block(r.Plan, a.stepsOf)
		if r.Writes() {
			intents[i] = a.intents(r)
			record := a.lastRecord(r)
			record.Digest, record.Pending = "", append(record.Pending, intents[i]...)
			entries = append(entries, record.Entry())
		} else if r.Plan.Renamed {
			// Once the new resource is recorded, no later run can tell the renaming from a removal.
			record := a.lastRecord(r)
			record.CleanUp = false
			entries = append(entries, record.Entry())
		}
	}
	if cluster := a.contents.Cluster; len(entries) > 0 && cluster.Writer != a.result.Run.ID {
		cluster.Writer = a.result.Run.ID
		entries = slices.Insert(entries, 0, cluster.Entry())
	}
	if err := a.lock.Append(ctx, entries...); err != nil {
		a.abandon(resources)
		return err
	}

	var unsure []doubts
	for rest := resources; len(rest) > 0; rest = resources[len(unsure):] {
		phase := rest[:leading(rest, len(rest), func(r *result.Resource) int { return r.Plan.Phase() })]
		unsure = append(unsure, a.writePhase(ctx, phase)...)
	}
	if err := a.lock.Lost(); err != nil {
		return err
	}

	var events []outcome.Event
	entries = nil
	for i, r := range resources {
		told, changed := a.complete(r, intents[i], unsure[i])
		events, entries = append(events, told...), append(append(entries, changed...), a.takeOver(r)...)
	}
	if err := a.announce(ctx, events); err != nil {
		return err
	}
	return a.lock.AppendLater(entries...)
}

// lastRecord is a changeable copy of the record that the resource has until its writes are done.
func (a *apply) lastRecord(r *result.Resource) *state.Record {
	return cmp.Or(r.Next, a.contents.RecordOrEmpty(a.Source, r.ID)).Clone()
}

func (a *apply) intents(r *result.Resource) []state.Intent {
	var intents []state.Intent
	if r.Action == state.Create || r.Action == state.Delete {
		intents = append(intents, state.Intent{EventID: uuid.NewString(), Action: r.Action, Run: a.result.Run})
	}
	for _, change := range r.Writable() {
		intent := intentOf(r, change)
		intent.EventID, intent.Run = uuid.NewString(), a.result.Run
		intents = append(intents, intent)
	}
	return intents
}

func intentOf(r *result.Resource, change *plan.Change) state.Intent {
	kind := r.Kind()
	return state.Intent{
		Action: change.Action(), Key: change.Key, Before: kind.Redact(change.Key, change.Before).JSON, After: kind.Redact(change.Key, change.After).JSON,
		Was: change.Before.Digest(), Claim: change.Claim, Seeds: change.Seeds,
	}
}

// complete returns a resource's events, and the entries that record how it ended.
func (a *apply) complete(r *result.Resource, intents []state.Intent, unsure doubts) ([]outcome.Event, []state.Entry) {
	record := a.lastRecord(r)
	record.Pending = slices.DeleteFunc(record.Pending, func(i state.Intent) bool { return i.Run.ID == a.result.Run.ID })
	events := a.findings(r, record)
	for _, intent := range intents {
		switch change := r.Change(intent.Key); {
		case unsure[intent.Key]:
			record.Pending = append(record.Pending, intent)
		case !r.Proceeds():
		case intent.Key == "" && intent.Action == r.Action:
			record.Complete(intent)
			events = append(events, withImpacts(a.eventOf(r.ID, intent), r.Impacts))
		case change != nil && change.Failure == nil && change.Withheld == "":
			// What it replaced may differ from the plan, if another writer created the resource first.
			intent.Before = intentOf(r, change).Before
			record.Complete(intent)
			events = append(events, withImpacts(a.eventOf(r.ID, intent), change.Impacts))
		}
	}

	stored := a.contents.Record(a.Source, r.ID)
	if r.Next == nil && len(r.Failures()) == 0 && len(record.Pending) == 0 && r.Withheld == "" && len(record.Announced) == 0 {
		return events, []state.Entry{record.Tombstone()}
	}
	if !r.Plan.MetadataOnly {
		record.Digest = ""
	}
	if r.Plan.Declared != nil && !r.Plan.MetadataOnly && len(r.Failures()) == 0 && !r.Deferred && len(record.Pending) == 0 {
		record.Digest = plan.Digest(r.Plan.Declared)
		if !a.whereabouts.isElsewhere {
			// The source has now claimed all that it declares.
			record.Recovered = nil
		}
	}
	if stored != nil && stored.Same(record) || stored == nil && r.IsNotReached() {
		return events, nil
	}
	record.Nonce = resource.Digest(uuid.NewString())
	return events, []state.Entry{record.Entry()}
}

// takeOver drops the other sources' claims on the policies that are now ours.
func (a *apply) takeOver(r *result.Resource) []state.Entry {
	var entries []state.Entry
	for source, keys := range r.Plan.TakenOver {
		theirs := a.contents.Record(source, r.ID).Clone()
		for _, key := range keys {
			if change := r.Change(key); r.Proceeds() && (change == nil || change.Failure == nil) {
				theirs.Yield(key)
			}
		}
		entries = append(entries, theirs.Entry())
	}
	return entries
}
