package state

import "time"

// Loss notes that the ledger lacks records that it once had. Any of them may have been a suspension.
type Loss struct {
	Noticed time.Time `json:"noticed"`
	// Evidence says how that is known.
	Evidence string `json:"evidence"`
	// RecoveredBy is the person who let writes go on. The note stays, so that no other process reports the same loss.
	RecoveredBy string `json:"recoveredBy,omitempty"`
}

// Lost returns the loss that no person has recovered from yet, or nil.
func (b *Ledger) Lost() *Loss {
	if loss := b.Cluster.Loss; loss != nil && loss.RecoveredBy == "" {
		return loss
	}
	return nil
}

// IsTruncated reports whether the topic no longer begins where it once did.
func (b *Ledger) IsTruncated() bool {
	return b.Cluster.FirstSegment != 0 && (b.Oldest == 0 || b.Oldest > b.Cluster.FirstSegment)
}

// String says what happened, and the way out.
func (l *Loss) String() string {
	return "the ledger was lost (" + l.Evidence + "), and with it any suspension and what each source owns; " +
		"nothing is written without approval until a person has read each source's plan, suspended again what must stay, and run `pulsync state recover`"
}
