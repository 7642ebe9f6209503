package state

import "time"

// Cluster is the ledger's one record about itself and the outcomes topic.
type Cluster struct {
	// ID is unique to the ledger. It shows whether two connections lead to the same ledger.
	ID string `json:"id,omitempty"`
	// Name is the cluster's name in Pulsar. It is kept here so that events can give it without a request.
	Name string `json:"name,omitempty"`
	// Writer is the run that may be sending admin writes. It is empty once that run has finished.
	Writer string `json:"writer,omitempty"`
	// RemovedAt is when the last run ended that removed a policy or deleted a resource. For a moment afterwards a broker may still show it.
	RemovedAt time.Time `json:"removedAt,omitzero"`
	// LimitChangedAt is when a run last changed a limit on stored messages. For a moment afterwards a broker may still enforce the old one.
	LimitChangedAt time.Time `json:"limitChangedAt,omitzero"`
	// Protected means that the policies which protect the ledger and outcomes topics have been set.
	Protected bool `json:"protected,omitempty"`
	// RunsSincePack counts the runs that wrote to the cluster since the ledger was last packed. Packing rewrites all its records together.
	RunsSincePack int `json:"unpacked,omitempty"`
	// FirstSegment is the broker's storage segment, counted from 1, that has the ledger's oldest message. If that is gone, the topic was truncated.
	FirstSegment int64 `json:"firstSegment,omitempty"`
	// Loss is the last time that records went missing, if they ever did.
	Loss *Loss `json:"loss,omitempty"`
	// Stream and Published are the stream and the number of the last event that is known to be on the outcomes topic.
	Stream    string `json:"stream,omitempty"`
	Published uint64 `json:"published,omitempty"`
}

// Loss says that records have gone missing from the ledger. Any of them may have been a suspension, so writes need approval.
type Loss struct {
	Noticed time.Time `json:"noticed"`
	// Evidence says how the loss was detected.
	Evidence string `json:"evidence"`
	// RecoveredBy is the person who allowed writes again. The Loss stays in the ledger, so that no other process reports the same loss.
	RecoveredBy string `json:"recoveredBy,omitempty"`
}

// Lost returns the loss that nobody has recovered from yet, or nil.
func (l *Ledger) Lost() *Loss {
	if loss := l.Cluster.Loss; loss != nil && loss.RecoveredBy == "" {
		return loss
	}
	return nil
}

// IsTruncated reports whether the topic has lost its oldest messages.
func (l *Ledger) IsTruncated() bool {
	return l.Cluster.FirstSegment != 0 && (l.Oldest == 0 || l.Oldest > l.Cluster.FirstSegment)
}

// String says what happened, and how to recover.
func (l *Loss) String() string {
	return "the ledger was lost (" + l.Evidence + "), and with it any suspension and what each source owns; " +
		"nothing is written without approval until a person has read each source's plan, suspended again what must stay, and run `pulsync state recover`"
}
