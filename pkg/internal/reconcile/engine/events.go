package engine

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/core/plan"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/outcome"
)

// Intermediaries need only pass events of 64 KiB, so their parts are bounded.
const (
	maxValueBytes = 16 << 10
	maxTextBytes  = 1 << 10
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

func withImpacts(event outcome.Event, impacts []outcome.Impact) outcome.Event {
	event.Change.Impacts = impacts
	return event
}

// Public is a value as events and JSON plans give it.
func Public(kind *policy.Kind, key resource.Key, v resource.Value) *outcome.Value {
	public := &outcome.Value{State: outcome.Set, Text: clip(kind.Show(key, v))}
	switch redacted := kind.Redact(key, v); {
	case v.Err != nil:
		public.State = outcome.Unknown
	case v.IsUnset():
		public.State = outcome.Unset
	case len(redacted.JSON) <= maxValueBytes:
		public.Value = json.RawMessage(redacted.JSON)
	}
	return public
}

func clip(text string) string { return diag.Clip(text, maxTextBytes) }

// findings returns the events about a resource that follow from no write: its
// drift, failures and release. It notes in the record those that still stand, so
// that they are announced again only when they change.
func (a *apply) findings(r *plan.Resource, record *state.Record) []outcome.Event {
	if r.Withheld == stopped || r.MetadataOnly {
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
		tell(outcome.ResourceReleased, policy.Edit{}, r.Reason, false)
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
	notices := slices.Clone(r.Warnings)
	if r.Withheld != "" && r.Unfinished {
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
func standing(r *plan.Resource) []state.OpenProblem {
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
