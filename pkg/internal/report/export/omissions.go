package export

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/core/policy"
)

// The reasons for leaving something out.
const (
	needsSuperuser = "only a superuser can read it"
	lacksEndpoint  = "this broker does not serve it"
	holdsSecret    = "it may hold a secret"
	inexpressible  = "no manifest can say it: "
)

type omission struct{ what, why string }

// leaveOut names something that the export lacks. A repeated omission is counted.
func (w *walk) leaveOut(what, why string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.omitted[omission{what, why}]++
}

// leaveOutValue names one resource's value, in a warning and in a comment on its manifest.
func (w *walk) leaveOutValue(d *document, key, why string) {
	d.omissions = append(d.omissions, omission{key, why})
	w.leaveOut(key+" of "+policy.Describe(d.id), why)
}

// leaveOutPolicy is leaveOutValue for what all resources of a kind may lack alike. They share one warning.
func (w *walk) leaveOutPolicy(d *document, name, why string) {
	d.omissions = append(d.omissions, omission{name, why})
	w.leaveOut(name+" of a "+d.kind.Manifest, why)
}

// skip counts an object of a sort that no export has.
func (w *walk) skip(sort string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.skipped[sort]++
}

func (w *walk) warnings() []string {
	var warnings []string
	for o, count := range w.omitted {
		times := ""
		if count > 1 {
			times = fmt.Sprintf(" %d times", count)
		}
		warnings = append(warnings, fmt.Sprintf("%s is left out%s: %s", o.what, times, o.why))
	}
	slices.Sort(warnings)
	return warnings
}

// note is empty if nothing was left out by design.
func (w *walk) note() string {
	var counts []string
	for _, sort := range slices.Sorted(maps.Keys(w.skipped)) {
		counts = append(counts, fmt.Sprintf("%s (%d)", sort, w.skipped[sort]))
	}
	if counts == nil {
		return ""
	}
	return "left out by design: " + strings.Join(counts, ", ")
}
