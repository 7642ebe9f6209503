package load

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"sync"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/manifest"
)

const cleanUpAfterDeletion = "CleanUpAfterDeletion"

// address is where a resource lives. Manifests with one address are merged.
type address struct {
	connection string
	id         resource.ID
}

// contribution is what one manifest says about a resource.
type contribution struct {
	*document
	*convertedResource
}

// merged is a resource and the manifests that declare it.
type merged struct {
	*resource.Declared
	parts []contribution
	// paths are the files that declare it, and those that declare what it was rendered for.
	paths []string
}

func (l *loader) merge(at address, part contribution) {
	m := l.merged[at]
	if m == nil {
		m = &merged{Declared: &resource.Declared{
			ID: at.id, Connection: at.connection, At: part.conversion.at, APIVersion: part.dialect.APIVersion, Values: part.values, DigestMemo: &part.digest,
			Meta: resource.Meta{ManifestName: part.metadata.Name, Generated: true},
		}}
		l.merged[at] = m
		l.order = append(l.order, m)
	}
	for _, earlier := range m.parts {
		disagree(earlier, part)
	}
	m.parts = append(m.parts, part)
	if len(m.parts) > 1 {
		m.Values, m.DigestMemo = union(m.Values, part.values), nil
	}
	m.Content = union(m.Content, part.conversion.content)
	m.Labels = union(m.Labels, part.metadata.Labels)
	m.Annotations = union(m.Annotations, part.metadata.Annotations)
	m.Generated = m.Generated && part.generated
	m.paths = append(m.paths, part.File)
	asks := part.conversion.settings
	m.Adopt, m.ForceDelete = m.Adopt || asks.adopt, m.ForceDelete || asks.forceDelete
	for key, parts := range asks.excluded {
		m.exclude(key, parts...)
	}
	l.leaveAlone(m, part.templateSettings)
	l.leaveAlone(m, asks)
}

// leaveAlone applies the settings that stop writes to a resource.
func (l *loader) leaveAlone(m *merged, asks settings) {
	switch effect := l.effectOf(asks.mark); {
	case asks.suspend:
		m.Suspended, m.SuspendedBy = true, manifest.AnnotationSuspend
	case effect == notApplied:
		m.Suspended, m.SuspendedBy = true, cmp.Or(m.SuspendedBy, asks.mark.text)
	case effect == notUpdated:
		for _, p := range m.parts[0].kind.Policies {
			m.exclude(resource.Key(p.Name))
		}
	}
}

func (m *merged) exclude(key resource.Key, parts ...string) {
	if m.Excluded == nil {
		m.Excluded = resource.Exclusions{}
	}
	m.Excluded.Add(key, parts...)
}

// union adds the keys that into lacks. It changes neither map, and may return either.
func union[M ~map[K]V, K comparable, V any](into, from M) M {
	if len(from) == 0 {
		return into
	}
	if len(into) == 0 {
		return from
	}
	sum := maps.Clone(from)
	maps.Copy(sum, into)
	return sum
}

// disagree reports where two manifests of one resource say different things.
func disagree(earlier, later contribution) {
	report := func(field, item string, other diag.Place) {
		message := "disagrees with " + other.FileLine() + ", which declares the same resource"
		if item != "" {
			message = fmt.Sprintf("%q %s", item, message)
		}
		later.Report(diag.Error, field, message, "make them equal, or keep one")
	}
	for _, key := range slices.Sorted(maps.Keys(later.values)) {
		if theirs, ok := earlier.values[key]; ok && theirs.JSON != later.values[key].JSON {
			here, _ := later.policyPlace(later.kind.Policy(key))
			there, _ := earlier.policyPlace(later.kind.Policy(key))
			report(here.Field, key.Item(), there)
		}
	}
	if a, b := earlier.common.LifecyclePolicy, later.common.LifecyclePolicy; a != nil && b != nil && *a != *b {
		report("spec.lifecyclePolicy", "", earlier.Place("spec.lifecyclePolicy"))
	}
	if a, b := earlier.conversion.settings.mode, later.conversion.settings.mode; a != "" && b != "" && a != b {
		field := annotationField(manifest.AnnotationMode)
		report(field, "", earlier.Place(field))
	}
}

// finish settles each resource once all its manifests are known.
func (l *loader) finish() {
	parents := sync.OnceValue(l.parents)
	l.Resources = slices.Grow(l.Resources, len(l.order))
	for _, m := range l.order {
		m.settle()
		l.checkConflicts(m, parents)
		l.checkParent(m)
		l.Resources = append(l.Resources, m.Declared)
	}
}

func (l *loader) parents() map[address]bool {
	parents := map[address]bool{}
	for at := range l.merged {
		for _, ancestor := range at.id.Ancestors() {
			parents[address{at.connection, ancestor}] = true
		}
	}
	return parents
}

func (m *merged) settle() {
	slices.Sort(m.paths)
	m.paths = slices.Compact(m.paths)
	for _, file := range m.paths {
		m.Files = append(m.Files, path.Base(file))
	}
	slices.Sort(m.Files)
	var stated resource.Mode
	var lifecycle *string
	var specs []reflect.Value
	// Where defaults differ, the one that removes less wins.
	m.Mode, m.CleanUp = resource.Operator, true
	for _, part := range m.parts {
		stated, lifecycle = cmp.Or(stated, part.conversion.settings.mode), cmp.Or(lifecycle, part.common.LifecyclePolicy)
		// A template that adds to a declared resource leaves its defaults alone.
		if !part.generated || m.Generated {
			m.CleanUp = m.CleanUp && (part.dialect.CleansUpData || !part.kind.HoldsData)
			if part.dialect.DefaultMode == resource.Owned {
				m.Mode = resource.Owned
			}
		}
		specs = append(specs, part.spec)
		if part.incomplete {
			m.Hold = "a pull request's plan leaves out a part of its manifest"
		}
		if part.SawUnknown {
			m.Hold = part.Place("").FileLine() + " has an unknown field"
		}
		if part.Misspelt != "" && m.CreationRefused == "" {
			m.CreationRefused = fmt.Sprintf("not created, because %s has the unknown field %s, which looks like a slip; correct or remove it", part.Place(part.Misspelt).FileLine(), part.Misspelt)
		}
		if errors := part.Problems.Of(diag.Error); len(errors) > 0 && m.Refused == "" {
			m.refuse(errors[0])
		}
	}
	m.Mode, m.Spec = cmp.Or(stated, m.Mode), func() json.RawMessage { return joinSpecs(specs) }
	if lifecycle != nil {
		m.CleanUp = *lifecycle == cleanUpAfterDeletion
	}
	for _, part := range m.parts {
		m.CleanUp = m.CleanUp && part.conversion.settings.mark.effect < notDeleted
		if m.Generated {
			m.CleanUp, m.ForceDelete = m.CleanUp && part.templateSettings.mark.effect < notDeleted, m.ForceDelete || part.templateSettings.forceDelete
		}
		// A lifecycle that cannot be read may have meant to keep.
		m.CleanUp = m.CleanUp && !slices.ContainsFunc(part.Problems.Of(diag.Error), func(p diag.Problem) bool { return p.Field == "spec.lifecyclePolicy" })
	}
}

// joinSpecs gives specs as one JSON object. The first to have a field decides it.
func joinSpecs(specs []reflect.Value) json.RawMessage {
	var joined map[string]json.RawMessage
	for _, spec := range specs {
		joined = union(joined, *resource.Wire[map[string]json.RawMessage](resource.ValueOf(spec.Interface())))
	}
	return json.RawMessage(resource.ValueOf(joined).JSON)
}

func (m *merged) refuse(problem diag.Problem) {
	m.Refused = "its manifest is refused: " + problem.String()
	for _, part := range m.parts {
		for _, p := range part.kind.Policies {
			if _, mentioned := part.policyPlace(p); mentioned && p.Prerequisite {
				m.invalidate(resource.Key(p.Name), m.Refused)
			}
		}
	}
}

func (m *merged) invalidate(key resource.Key, reason string) {
	m.Invalid = union(m.Invalid, map[resource.Key]string{key: reason})
}

// checkConflicts applies the rules across policies. A breach refuses the
// resource, unless others need it to exist: then only the policies at fault fail.
func (l *loader) checkConflicts(m *merged, parents func() map[address]bool) {
	conflicts := m.parts[0].conflicts
	if len(m.parts) > 1 {
		conflicts = m.parts[0].kind.Check(m.ID, m.Values)
	}
	for _, conflict := range conflicts {
		field := "spec." + conflict.Field
		part := m.parts[max(slices.IndexFunc(m.parts, func(part contribution) bool { return part.Has(field) }), 0)]
		problem := diag.Problem{Severity: conflict.Severity, Place: part.Place(field), Message: conflict.Message, Remedy: conflict.Remedy}
		l.Problems = append(l.Problems, problem)
		switch {
		case conflict.Severity != diag.Error || m.Refused != "":
		case len(conflict.Keys) > 0 && parents()[address{m.Connection, m.ID}]:
			for _, key := range conflict.Keys {
				m.invalidate(key, problem.String())
			}
		default:
			m.refuse(problem)
		}
	}
}

func (l *loader) checkParent(m *merged) {
	if !l.Offline {
		return
	}
	if parent, hasParent := m.ID.Parent(); hasParent && parent.Kind != resource.Cluster && l.merged[address{m.Connection, parent}] == nil {
		l.Problems.Add(diag.Warning, m.parts[0].Place("spec.name"), fmt.Sprintf("%s is not declared in these files", parent), "make sure that it exists, or declare it")
	}
}
