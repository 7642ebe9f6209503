package load

import "github.com/pulsync/pulsync/pkg/internal/core/policy"

// notPlannedError is what a pull request's plan does not do. Like policy.ErrOffline, it is only a warning.
type notPlannedError string

func (e notPlannedError) Error() string { return "not checked: a pull request's plan " + string(e) }

func (notPlannedError) Is(target error) bool { return target == policy.ErrOffline }

// leaveOut gives up on a value, and keeps its absence from being planned as a removal.
func (s surroundings) leaveOut(why notPlannedError) error {
	s.doc.incomplete = true
	return why
}
