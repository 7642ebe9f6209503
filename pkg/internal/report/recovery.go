package report

import "github.com/pulsync/pulsync/pkg/internal/core/result"

// Recovery describes, for a terminal, what the recovery of a lost ledger restores.
func Recovery(recovery *result.Recovery) string {
	lines := []string{"The ledger was found lost at " + timestamp(recovery.Loss.Noticed) + ": " + recovery.Loss.Evidence + "."}
	for _, record := range recovery.Owned {
		lines = append(lines, "  source "+record.Source+" owns "+record.String())
	}
	for _, suspension := range recovery.Suspensions {
		lines = append(lines, "  "+Suspended(suspension)+" stays "+suspension.String())
	}
	if len(recovery.Suspensions) == 0 {
		lines = append(lines, "  nothing is suspended")
	}
	return joinPrintable(lines)
}
