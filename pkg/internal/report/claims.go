package report

import (
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
)

// Claims lists which source claims what. It holds neither values nor their digests.
type Claims []Claim

// Claim is one source's record of one resource.
type Claim struct {
	Source string `json:"source"`
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	// Owns means that the source created or adopted the resource.
	Owns      bool           `json:"owns"`
	Lifecycle string         `json:"lifecycle"`
	Claimed   []resource.Key `json:"claimed,omitempty"`
	Seeded    []resource.Key `json:"seeded,omitempty"`
	// Contested are the policies that are not written because another source declares them differently.
	Contested  []resource.Key `json:"contested,omitempty"`
	Unfinished []Intent       `json:"unfinished,omitempty"`
}

// Intent is a write that may have happened, and whose event has not been published.
type Intent struct {
	Action state.Action `json:"action"`
	Policy resource.Key `json:"policy,omitempty"`
	RunID  string       `json:"runId"`
}

// ClaimsOf returns the claims in ledger records.
func ClaimsOf(records []*state.Record) Claims {
	claims := Claims{}
	for _, r := range records {
		claim := Claim{
			Source: r.Source, Kind: string(r.Kind), Name: r.Subject(), Owns: r.Owns, Lifecycle: "KeepAfterDeletion",
			Claimed: slices.Sorted(maps.Keys(r.Claims)), Seeded: r.Seeded, Contested: slices.Sorted(maps.Keys(r.ContestedValues)),
		}
		if r.CleanUp {
			claim.Lifecycle = "CleanUpAfterDeletion"
		}
		for _, intent := range r.Pending {
			claim.Unfinished = append(claim.Unfinished, Intent{intent.Action, intent.Key, intent.Run.ID})
		}
		claims = append(claims, claim)
	}
	return claims
}

// Text writes the claims for a terminal.
func (c Claims) Text(out io.Writer) error {
	var lines []string
	for _, claim := range c {
		role := "does not own it"
		if claim.Owns {
			role = "owns it"
		}
		lines = append(lines, claim.Kind+" "+claim.Name+": source "+claim.Source+", "+role+", "+claim.Lifecycle)
		lines = slices.Concat(lines, keyLine("claimed", claim.Claimed), keyLine("seeded", claim.Seeded), keyLine("contested", claim.Contested))
		for _, intent := range claim.Unfinished {
			lines = append(lines, "    unfinished: "+strings.TrimSpace(string(intent.Action)+" "+string(intent.Policy))+" (run "+intent.RunID+")")
		}
	}
	if len(lines) == 0 {
		lines = []string{"Nothing is claimed."}
	}
	_, err := io.WriteString(out, joinPrintable(lines))
	return err
}

// Steps lists, for a terminal, the claims that a repair takes from its source.
func Steps(steps []state.Step) string {
	var lines []string
	for _, step := range steps {
		head := step.From.String()
		if step.Kept != nil {
			head += " (only these policies)"
		}
		lines = append(append(lines, head), keyLine("policies", step.Keys)...)
	}
	return joinPrintable(lines)
}

func keyLine(label string, keys []resource.Key) []string {
	if len(keys) == 0 {
		return nil
	}
	return []string{"    " + label + ": " + resource.JoinKeys(keys)}
}

// Recovery describes, for a terminal, what the recovery of a lost ledger restores.
func Recovery(recovery *result.Recovery) string {
	lines := []string{"The ledger was found lost at " + timestamp(recovery.Loss.Noticed) + ": " + recovery.Loss.Evidence + "."}
	for _, record := range recovery.Owned {
		lines = append(lines, "  source "+record.Source+" owns "+record.String())
	}
	for _, suspension := range recovery.Suspensions {
		lines = append(lines, "  "+suspension.Target()+" stays "+suspension.String())
	}
	if len(recovery.Suspensions) == 0 {
		lines = append(lines, "  nothing is suspended")
	}
	return joinPrintable(lines)
}
