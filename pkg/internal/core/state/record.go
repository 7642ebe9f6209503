// Package state has the ledger's records and their stored format.
package state

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// Record is one source's claims on one resource. Records in a Ledger are never
// changed in place: Clone one first.
type Record struct {
	Source string `json:"source"`
	resource.ID
	resource.Meta

	// Nonce is new at every write. It makes the ids of failure and release events repeatable.
	Nonce string `json:"nonce,omitempty"`
	// Owns means that this source created or adopted the resource.
	Owns bool `json:"owns,omitempty"`
	// Since is the id of the run that created it.
	Since string `json:"since,omitempty"`
	// Seeded are excluded policies that have been set once. They are not claimed.
	Seeded []resource.Key `json:"seeded,omitempty"`
	// Claims holds the digest of each managed policy's declared value.
	Claims map[resource.Key]string `json:"claims,omitempty"`
	// Recovered holds the digests of the values that, by the events, the source had set before the ledger was lost.
	// Other sources respect them as claims. The source itself removes nothing for them, since events can be out of date.
	Recovered map[resource.Key]string `json:"recovered,omitempty"`
	// Initial holds the digests of the create-only values that the resource was created or first seen with.
	// It is nil in a record that was written without them.
	Initial map[resource.Key]string `json:"initial,omitzero"`
	// ContestedValues holds the digests of values that a conflict held back.
	ContestedValues map[resource.Key]string `json:"wants,omitempty"`
	// Digest is that of the last declaration applied in full. It is empty while anything is outstanding.
	Digest string `json:"digest,omitempty"`
	// Announced holds digests of the failures and drift that events have told of.
	Announced []string `json:"announced,omitempty"`
	// OpenProblems is what failed or was withheld when the resource was last looked at.
	OpenProblems []OpenProblem `json:"standing,omitempty"`
	// Pending are writes that may have happened but have not been announced.
	Pending []Intent `json:"pending,omitempty"`
}

// ImpliedClaim stands in Claims for a value that no manifest declares, and that the plan added itself. It yields to any other claim.
const ImpliedClaim = "implied"

// OpenProblem is a step that did not happen, and why.
type OpenProblem struct {
	Action   Action       `json:"action,omitempty"`
	Key      resource.Key `json:"key,omitempty"`
	Withheld bool         `json:"withheld,omitempty"`
	Message  string       `json:"message"`
}

// Action is something that a run does to a resource or a policy.
type Action string

// The actions.
const (
	Create  Action = "create"
	Delete  Action = "delete"
	Release Action = "release"
	Set     Action = "set"
	Remove  Action = "remove"
)

// Intent is a write, recorded before it is sent.
type Intent struct {
	EventID string       `json:"eventId"`
	Action  Action       `json:"action"`
	Key     resource.Key `json:"key,omitempty"`
	// Before and After are JSON without secrets. Empty is unset.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	// Was and Claim are the digests of the whole live and declared values.
	Was   string `json:"was,omitempty"`
	Claim string `json:"claim,omitempty"`
	// Seeds means that the policy is excluded, and written only this once.
	Seeds bool `json:"seeds,omitempty"`
	Run   Run  `json:"run"`
}

// Run identifies the run that wrote something.
type Run struct {
	ID          string    `json:"id"`
	Revision    string    `json:"revision,omitempty"`
	Author      string    `json:"author,omitempty"`
	TraceParent string    `json:"traceparent,omitempty"`
	Trigger     string    `json:"trigger"`
	Time        time.Time `json:"time"`
}

// Source is what the ledger knows of a source as a whole.
type Source struct {
	Name string `json:"name"`
	// Revision is the last one applied in full.
	Revision string `json:"revision,omitempty"`
	// Announced is the digest of the faults that the last summary told of.
	Announced string `json:"announced,omitempty"`
	// LastRun is the last that took the lock, and Errors are those of its summary.
	LastRun *Run     `json:"lastRun,omitempty"`
	Errors  []string `json:"errors,omitempty"`
	// Place is where the source lives. A record without one takes that of the next run on the whole source.
	Place *Place `json:"place,omitempty"`
	// Connections are the others on which the source may have claims. A run that cannot reach one of them fails.
	Connections []string `json:"connections,omitempty"`
	// Visitor names another place whose runs may have claims under this name.
	Visitor string `json:"visitor,omitempty"`
}

// Cluster is what the ledger knows of itself.
type Cluster struct {
	// ID tells whether two connections lead to the same ledger.
	ID string `json:"id,omitempty"`
	// Writer is the run that may be sending admin writes. It is empty once that run has finished.
	Writer string `json:"writer,omitempty"`
	// Protected means that the ledger and the outcomes have had their policies set.
	Protected bool `json:"protected,omitempty"`
	// Unpacked counts the runs that wrote to the cluster since all records were last stored together.
	Unpacked int `json:"unpacked,omitempty"`
	// FirstSegment is the broker's storage segment, counted from 1, that has the ledger's oldest message. A truncation takes that one first.
	FirstSegment int64 `json:"firstSegment,omitempty"`
	// Loss is the last time that records went missing, if they ever did.
	Loss *Loss `json:"loss,omitempty"`
	// Stream and Published are the stream and the number of the last event that is known to be on the outcomes topic.
	Stream    string `json:"stream,omitempty"`
	Published uint64 `json:"published,omitempty"`
}

// Clone returns a copy that may be changed.
func (r *Record) Clone() *Record {
	clone := *r
	clone.Claims, clone.ContestedValues = map[resource.Key]string{}, map[resource.Key]string{}
	maps.Copy(clone.Claims, r.Claims)
	maps.Copy(clone.ContestedValues, r.ContestedValues)
	clone.Recovered = maps.Clone(r.Recovered)
	clone.Announced, clone.Pending = slices.Clone(r.Announced), slices.Clone(r.Pending)
	clone.Seeded, clone.OpenProblems = slices.Clone(r.Seeded), slices.Clone(r.OpenProblems)
	return &clone
}

// Same reports whether two records say the same.
func (r *Record) Same(other *Record) bool {
	normal := func(r *Record) *Record {
		r = r.Clone()
		r.Nonce = ""
		if len(r.Labels) == 0 {
			r.Labels = nil
		}
		if len(r.Recovered) == 0 {
			r.Recovered = nil
		}
		r.Files, r.Announced = append([]string{}, r.Files...), append([]string{}, r.Announced...)
		r.Pending, r.Seeded = append([]Intent{}, r.Pending...), append([]resource.Key{}, r.Seeded...)
		r.OpenProblems = append([]OpenProblem{}, r.OpenProblems...)
		return r
	}
	return reflect.DeepEqual(normal(r), normal(other))
}

// Holds reports whether the record claims anything, or may be about to.
func (r *Record) Holds() bool {
	return r.Owns || len(r.Claims)+len(r.Recovered) > 0 || r.Digest != "" || len(r.Pending) > 0
}

// Declares reports whether the source has a manifest for the resource, even if nothing of it is applied yet.
func (r *Record) Declares() bool { return r.Holds() || len(r.Files) > 0 }

// Claim is the digest of the value that the source has written, or may have, or "".
func (r *Record) Claim(key resource.Key) string {
	for _, intent := range slices.Backward(r.Pending) {
		if intent.Key == key && intent.Claim != "" {
			return intent.Claim
		}
	}
	return cmp.Or(r.Claims[key], r.Recovered[key])
}

// Yield drops a claim in favour of another source.
func (r *Record) Yield(key resource.Key) {
	delete(r.Claims, key)
	delete(r.Recovered, key)
	r.Digest = ""
	for i := range r.Pending {
		if r.Pending[i].Key == key {
			r.Pending[i].Claim = ""
		}
	}
}

// Complete notes that an intent took effect.
func (r *Record) Complete(intent Intent) {
	switch intent.Action {
	case Create:
		r.Owns, r.Since = true, intent.Run.ID
	case Delete:
		r.Owns, r.Seeded = false, nil
		clear(r.Claims)
		clear(r.Recovered)
	case Set:
		if intent.Seeds {
			r.Seed(intent.Key)
		}
		if intent.Claim != "" {
			r.Claims[intent.Key] = intent.Claim
		}
	case Remove:
		delete(r.Claims, intent.Key)
		delete(r.Recovered, intent.Key)
	}
}

// Seed notes that an excluded policy has had its one chance to be written.
func (r *Record) Seed(key resource.Key) {
	r.Seeded = slices.Compact(slices.Sorted(slices.Values(append(r.Seeded, key))))
}
