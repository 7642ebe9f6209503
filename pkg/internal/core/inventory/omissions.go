package inventory

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/pulsync/pulsync/pkg/internal/core/policy"
)

// The reasons for leaving something out.
const (
	needsSuperuser = "only a superuser can read it"
	lacksEndpoint  = "this broker does not serve it"
	holdsSecret    = "it may hold a secret"
	// Inexpressible is followed by the error that a manifest would get.
	Inexpressible = "no manifest can say it: "
)

// Omission is something that an export lacks, and the reason.
type Omission struct{ What, Why string }

// Omissions collects what an export leaves out. Several goroutines may add to it at once.
type Omissions struct {
	mu sync.Mutex
	// counts says how often each omission happened.
	counts map[Omission]int
	// byDesign counts, by category, the objects that no export includes, such as system topics.
	byDesign map[string]int
}

// Add records something that the export lacks.
func (o *Omissions) Add(what, why string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.counts[Omission{what, why}]++
}

// AddValue records one resource's value, for a warning and for a comment on its manifest.
func (o *Omissions) AddValue(r *Resource, key, why string) {
	r.Omissions = append(r.Omissions, Omission{key, why})
	o.Add(key+" of "+policy.Describe(r.ID), why)
}

// addPolicy is AddValue for a policy that all resources of a kind may lack for the same reason. They share one warning.
func (o *Omissions) addPolicy(r *Resource, name, why string) {
	r.Omissions = append(r.Omissions, Omission{name, why})
	o.Add(name+" of a "+r.Kind.Manifest, why)
}

func (o *Omissions) addByDesign(category string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.byDesign[category]++
}

// Warnings has one line for each omission.
func (o *Omissions) Warnings() []string {
	var warnings []string
	for omission, count := range o.counts {
		times := ""
		if count > 1 {
			times = fmt.Sprintf(" %d times", count)
		}
		warnings = append(warnings, fmt.Sprintf("%s is left out%s: %s", omission.What, times, omission.Why))
	}
	slices.Sort(warnings)
	return warnings
}

// Note counts what was left out by design. It is empty if nothing was.
func (o *Omissions) Note() string {
	var counts []string
	for _, category := range slices.Sorted(maps.Keys(o.byDesign)) {
		counts = append(counts, fmt.Sprintf("%s (%d)", category, o.byDesign[category]))
	}
	if counts == nil {
		return ""
	}
	return "left out by design: " + strings.Join(counts, ", ")
}
