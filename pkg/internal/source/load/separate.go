package load

import (
	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// confineFaults makes each fault hold only what its own custom resource has declared.
func (l *loader) confineFaults() {
	l.Unusable = false
	l.Gaps = resource.Gaps{Unread: l.Gaps.Unread, Unlisted: l.snapshot.Unlisted, Objects: map[string]bool{}}
	l.readTerminating()
	for _, file := range l.snapshot.Files {
		l.Gaps.Objects[file.Path] = false
	}
	for _, file := range l.snapshot.Deleting {
		l.Gaps.Objects[file.Path] = true
	}
	for _, problem := range l.Problems.Of(diag.Error) {
		if _, isObject := l.Gaps.Objects[problem.File]; isObject {
			l.Gaps.Unread = append(l.Gaps.Unread, problem.File)
		} else {
			// A fault outside the custom resources, such as one in a values file, could be about any of them.
			l.Gaps.Hold = hasErrors
		}
	}
}
