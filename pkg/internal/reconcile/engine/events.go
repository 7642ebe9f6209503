package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/outcome"
)

var eventTypes = map[state.Action]outcome.Type{
	state.Create: outcome.ResourceCreated, state.Delete: outcome.ResourceDeleted, state.Release: outcome.ResourceReleased,
	state.Set: outcome.PolicySet, state.Remove: outcome.PolicyRemoved,
}

func (r *run) origin(of state.Run) outcome.Origin {
	return outcome.Origin{Source: r.Source, Connection: r.connection.Name, Revision: of.Revision, Trigger: of.Trigger, Author: of.Author, RunID: of.ID}
}

// eventOf announces an intent that took effect. It is the same event whichever run sends it.
func (r *run) eventOf(id resource.ID, intent state.Intent) outcome.Event {
	event := r.event(eventTypes[intent.Action], id, policy.Edit{Key: intent.Key, Before: resource.Value{JSON: intent.Before}, After: resource.Value{JSON: intent.After}})
	event.ID, event.Time, event.TraceParent, event.Change.Origin = intent.EventID, intent.Run.Time, intent.Run.TraceParent, r.origin(intent.Run)
	if intent.Key != "" && policy.KindOf(id.Kind).Policy(intent.Key).WriteOnly {
		event.Change.Before = &outcome.Value{State: outcome.Unknown, Text: string(outcome.Unknown)}
	}
	return event
}

func (r *run) event(eventType outcome.Type, id resource.ID, edit policy.Edit) outcome.Event {
	change := &outcome.Change{Origin: r.origin(r.result.Run), Kind: string(id.Kind), Resource: id.Subject(), Policy: string(edit.Key)}
	if edit.Key != "" {
		kind := policy.KindOf(id.Kind)
		change.Before, change.After = Public(kind, edit.Key, edit.Before), Public(kind, edit.Key, edit.After)
	}
	return outcome.Event{Type: eventType, Subject: id.Subject(), Time: time.Now().UTC(), TraceParent: r.TraceParent, Change: change}
}

func withImpacts(event outcome.Event, impacts []plan.Impact) outcome.Event {
	for _, i := range impacts {
		event.Change.Impacts = append(event.Change.Impacts, outcome.Impact{
			Kind: outcome.ImpactKind(i.Kind), When: outcome.When(i.When), Resource: i.Resource, Policy: i.Policy, Topics: i.Topics, Text: i.Text, Messages: i.Messages, Bytes: i.Bytes,
		})
	}
	return event
}

func Public(kind *policy.Kind, key resource.Key, v resource.Value) *outcome.Value {
	shown := result.RedactedValue(kind, key, v)
	return &outcome.Value{State: outcome.State(shown.State), Value: shown.Value, Text: shown.Text}
}

var clip = result.Clip

// findings returns the events about a resource that follow from no write: its
// drift, failures and release. It notes in the record those that still stand, so
// that they are announced again only when they change.
func (a *apply) findings(r *result.Resource, record *state.Record) []outcome.Event {
	if r.IsNotReached() || r.Plan.MetadataOnly {
		return nil
	}
	var events []outcome.Event
	announced, nonce := record.Announced, cmp.Or(record.Nonce, uuid.NewString())
	record.Announced, record.OpenProblems = nil, standing(r)
	tell := func(eventType outcome.Type, edit policy.Edit, reason string, stands bool) {
		digest := resource.Digest(string(eventType), string(edit.Key), edit.Before.JSON, edit.After.JSON, reason)
		if stands {
			record.Announced = append(record.Announced, digest)
		}
		if !slices.Contains(announced, digest) {
			event := a.event(eventType, r.ID, edit)
			event.ID, event.Change.Reason = uuid.NewSHA1(uuid.Nil, []byte(nonce+digest)).String(), clip(reason)
			if change := r.Change(edit.Key); change != nil {
				events = append(events, withImpacts(event, change.Impacts))
			} else {
				events = append(events, withImpacts(event, r.Impacts))
			}
		}
	}

	if r.Drift {
		tell(outcome.ResourceDrifted, policy.Edit{}, "it was deleted outside pulsync", !r.Proceeds())
	}
	if r.Failure != nil {
		tell(outcome.ResourceFailed, policy.Edit{}, r.Failure.Error(), true)
	} else if r.Action == state.Release && r.Proceeds() {
		tell(outcome.ResourceReleased, policy.Edit{}, r.Plan.Reason, false)
	}
	for _, change := range r.Changes {
		if change.Drift {
			tell(outcome.PolicyDrifted, change.Edit, cmp.Or(change.Withheld, r.Withheld), !slices.Contains(r.Writable(), change))
		}
		if change.Failure != nil && r.Failure == nil {
			tell(outcome.PolicyFailed, change.Edit, change.Failure.Error(), true)
		}
	}
	// These have no event of their own. A new one calls for a summary.
	var notices []string
	for _, warning := range r.Plan.Warnings {
		notices = append(notices, warning.Text)
	}
	if r.Withheld != "" && r.Deferred {
		notices = append(notices, r.Withheld+a.result.Run.Revision)
	}
	for _, notice := range notices {
		digest := resource.Digest(notice)
		a.news = a.news || !slices.Contains(announced, digest)
		record.Announced = append(record.Announced, digest)
	}
	return events
}

// standing is what `pulsync status` shows of a resource.
func standing(r *result.Resource) []state.OpenProblem {
	switch {
	case r.Failure != nil:
		return []state.OpenProblem{{Action: r.Action, Message: clip(r.Failure.Error())}}
	case r.Withheld != "":
		return []state.OpenProblem{{Action: r.Action, Withheld: true, Message: clip(r.Withheld)}}
	}
	var steps []state.OpenProblem
	for _, change := range r.Changes {
		if change.Failure != nil {
			steps = append(steps, state.OpenProblem{Action: change.Action(), Key: change.Key, Message: clip(change.Failure.Error())})
		} else if change.Withheld != "" {
			steps = append(steps, state.OpenProblem{Action: change.Action(), Key: change.Key, Withheld: true, Message: change.Withheld})
		}
	}
	return steps
}
