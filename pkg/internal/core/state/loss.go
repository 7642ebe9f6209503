package state

import "time"

// Loss records that the ledger lacks records that it once had. Any of them may have been a suspension.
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
