package journal

import (
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
)

// Unfinished is a record with the intents of an earlier run, and what the cluster now has for them.
type Unfinished struct {
	Record *state.Record
	Live   resource.Live
	// CreatedByAnother means that the run meant to create the resource, and someone else has created it.
	CreatedByAnother bool
}

// Resolved is what became of an earlier run's intents.
type Resolved struct {
	// Edit announces the intents that took effect, and stores Records.
	Edit
	// Records are those that change.
	Records []*state.Record
	// NotWritten are the resources with an intent that did not take effect.
	NotWritten map[resource.ID]bool
}

// Resolve completes the intents that took effect, and drops those that did not. An intent whose policy cannot be read stays.
func (j Journal) Resolve(unfinished []Unfinished) Resolved {
	resolved := Resolved{NotWritten: map[resource.ID]bool{}}
	for _, u := range unfinished {
		next := u.Record.Clone()
		next.Pending = nil
		for _, intent := range u.Record.Pending {
			switch tookEffect, known := u.tookEffect(intent); {
			case !known:
				next.Pending = append(next.Pending, intent)
			case tookEffect && !u.CreatedByAnother:
				next.Complete(intent)
				resolved.Events = append(resolved.Events, j.eventOf(next.ID, intent, nil))
			default:
				resolved.NotWritten[next.ID] = true
			}
		}
		if !next.Same(u.Record) {
			resolved.Records = append(resolved.Records, next)
		}
	}
	resolved.Stages = Store(resolved.Records).Stages
	return resolved
}

// ApplyTo stores the changed records in a caller's own copy of the ledger.
func (r Resolved) ApplyTo(ledger *state.Ledger) {
	for _, record := range r.Records {
		ledger.Put(record)
	}
}

func (u Unfinished) tookEffect(intent state.Intent) (tookEffect, known bool) {
	kind := policy.KindOf(u.Record.Kind)
	p, value := kind.Policy(intent.Key), u.Live.Get(intent.Key)
	switch {
	case u.Live.Err != nil:
		return false, false
	case intent.Key == "":
		return u.Live.Exists == (intent.Action == state.Create), true
	case p == nil:
		return false, false
	case p.CreateOnly || p.WriteOnly:
		// Such a policy cannot be read. Unless it was sent with the creation, it is written again.
		return u.Live.Exists && u.Record.Pending[0].Action == state.Create, true
	case value.Err != nil:
		return false, false
	}
	// The ledger holds no secret, so a change of one shows only in the digest.
	return p.Satisfied(kind.Redact(intent.Key, resource.Value{JSON: intent.After}), kind.Redact(intent.Key, value)) && value.Digest() != intent.LiveDigest, true
}
