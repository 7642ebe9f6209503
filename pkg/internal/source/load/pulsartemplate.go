package load

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/pulsync/pulsync/pkg/internal/base/decode"
	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/base/fieldpath"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/manifest"
)

// pulsarTemplate is one entry of a PulsarTemplate's templates.
type pulsarTemplate struct {
	placedTemplate
	spec     manifest.TemplateSpec
	excluded []*excludedPath
	// settings come from the PulsarTemplate's own annotations.
	settings settings
	// hasOutput is set once the template has rendered a manifest.
	hasOutput bool
	// failed is set after the first error, so that it is not reported again for every match.
	failed bool
}

// excludedPath is one of a template's excludedPaths. It is an error only if it fits none of the kinds that the template generates.
type excludedPath struct {
	path fieldpath.Path
	at   diag.Place
	fits bool
	err  error
}

func (l *loader) readPulsarTemplate(file string, root *yaml.Node) {
	doc := &document{Decoder: decode.Decoder{File: file}}
	d := &doc.Decoder
	var outer envelope
	var spec manifest.TemplateSpec
	decode.Into(d, root, "", &outer)
	doc.metadata = outer.Metadata.objectMeta
	requested := doc.settings()
	doc.warnOfIgnored(manifest.AnnotationSuspend, manifest.AnnotationForceDelete)
	l.warnOfMisplacedPause(doc)
	if outer.APIVersion != manifest.APIVersion {
		d.Report(diag.Error, "apiVersion", "this API group has no "+policy.TemplateManifest, "write "+manifest.APIVersion)
	}
	if !outer.Spec.IsZero() {
		decode.Into(d, &outer.Spec, "spec", &spec)
	}
	if spec.Kinds != nil && len(spec.Kinds) == 0 {
		d.Report(diag.Error, "spec.kinds", "is empty", "list the kinds to match, or remove it to match all")
	}
	if slices.Contains(spec.Kinds, kubernetesNamespace) && l.snapshot.Namespaces == nil {
		d.Report(l.severityOfMissing(), "spec.kinds", "this source cannot see Kubernetes namespaces", "apply it as a custom resource, in a source that has kubernetes.selectsNamespaces")
	}
	checkTemplateSelector(d, &outer.Spec, "labelSelector", spec.LabelSelector)
	checkTemplateSelector(d, &outer.Spec, "annotationSelector", spec.AnnotationSelector)
	var templates []*pulsarTemplate
	for i, entry := range spec.Templates {
		if entry.ObjectTemplate == "" {
			continue
		}
		text := decode.Child(decode.Child(&outer.Spec, "templates").Content[i], "objectTemplate")
		excluded := readExcludedPaths(d, fmt.Sprintf("spec.templates[%d].excludedPaths", i), entry.ExcludedPaths)
		if parsed, ok := l.parseTemplate(entry.ObjectTemplate, placeIn(file, text)); ok {
			templates = append(templates, &pulsarTemplate{placedTemplate: parsed, spec: spec, settings: requested, excluded: excluded})
		}
	}
	if d.Problems.HasErrors() {
		l.fatal(d.Problems...)
		return
	}
	l.templates, l.Problems = append(l.templates, templates...), append(l.Problems, d.Problems...)
}

// placeIn maps the lines of a YAML string to places in the file. Only in a | block does each have a line of its own.
func placeIn(file string, text *yaml.Node) func(int) diag.Place {
	start, isBlock := text.Line, text.Style&yaml.LiteralStyle != 0
	return func(line int) diag.Place {
		if isBlock {
			return diag.Place{File: file, Line: start + line}
		}
		return diag.Place{File: file, Line: start}
	}
}

func readExcludedPaths(d *decode.Decoder, field string, texts []string) []*excludedPath {
	var excluded []*excludedPath
	for i, text := range texts {
		item := fmt.Sprintf("%s[%d]", field, i)
		paths, err := fieldpath.Parse(text)
		if err != nil {
			d.Report(diag.Error, item, err.Error(), "")
		}
		for _, path := range paths {
			excluded = append(excluded, &excludedPath{path: path, at: d.Place(item)})
		}
	}
	return excluded
}

// generate renders the templates for the hand-written resources of a kind. Only then does it declare
// the generated manifests of this and earlier kinds, so that no template matches another's output.
func (l *loader) generate(kind *policy.Kind) (declared []*document) {
	if len(l.templates) == 0 {
		return nil
	}
	for _, m := range l.order {
		if m.ID.Kind == kind.Name && slices.Contains(targetKinds, kind.Name) {
			l.holdIfMetadataIsUnknown(m)
			l.renderFor(targetOf(m))
		}
	}
	for _, ready := range policy.Kinds()[:policy.Stage(kind.Name)+1] {
		for _, doc := range l.pending[ready.Name] {
			l.declare(doc)
			declared = append(declared, doc)
		}
		delete(l.pending, ready.Name)
	}
	return declared
}

// holdIfMetadataIsUnknown blocks removals if a resource's metadata has problems. Unreadable labels would look like labels that no longer match.
func (l *loader) holdIfMetadataIsUnknown(m *merged) {
	for _, part := range m.parts {
		if slices.ContainsFunc(part.Problems, func(p diag.Problem) bool { return p.Severity != diag.Note && !strings.HasPrefix(p.Field, "spec") }) {
			l.hold = part.Place("").FileLine() + " has faults in what templates match on"
		}
	}
}

func (l *loader) renderFor(target *target) {
	for _, t := range l.templates {
		if t.failed || !target.matches(t.spec) {
			continue
		}
		roots, ok := l.render(t.placedTemplate, target.data(l.values), target.messageSuffix())
		t.failed = !ok
		for _, root := range roots {
			l.readOutput(t, target, root)
		}
	}
}

// readOutput parses a PulsarTemplate's output. Unlike in a file, every document must declare a resource.
func (l *loader) readOutput(t *pulsarTemplate, target *target, root *yaml.Node) {
	if root.Kind == yaml.SequenceNode {
		for _, item := range root.Content {
			l.readOutput(t, target, decode.Resolve(item))
		}
		return
	}
	file, apiVersion, kind := t.place(1).File, decode.ChildText(root, "apiVersion"), decode.ChildText(root, "kind")
	dialect, isKnownVersion := dialects[apiVersion]
	if !isKnownVersion || !slices.Contains(policy.ManifestKinds(), kind) {
		t.failed = true
		l.fatal(errorAt(diag.Place{File: file, Line: root.Line}, fmt.Sprintf("kind %q of apiVersion %q is no Pulsar resource%s", kind, apiVersion, target.messageSuffix()),
			"write apiVersion: "+manifest.APIVersion+" and a kind such as PulsarTopic; a template cannot give connections, Secrets or templates"))
		return
	}
	doc := parse(file, root, dialect, kind)
	doc.renderedFor, doc.templateSettings, t.hasOutput = target, t.settings, true
	if doc.common.ConnectionRef == nil {
		doc.common.ConnectionRef = target.connectionRef
		doc.spec.FieldByName("ConnectionRef").Set(reflect.ValueOf(target.connectionRef))
	}
	if doc.metadata.Namespace == "" {
		doc.metadata.Namespace = target.manifestNamespace
	}
	for _, excluded := range t.excluded {
		if excluded.err = doc.kind.Exclude(excluded.path, resource.Exclusions{}); excluded.err == nil {
			excluded.fits, doc.excludedPaths = true, append(doc.excludedPaths, excluded.path)
		}
	}
	l.pending[doc.kind.Name] = append(l.pending[doc.kind.Name], doc)
	if l.KeepManifests {
		l.Manifests = append(l.Manifests, manifestOf(file, root, target.messageSuffix()))
	}
}

// finishTemplates reports unused templates and paths. It then gives each generated resource
// the origins and labels of its target, and names the target in its problems.
func (l *loader) finishTemplates(documents []*document) {
	for _, t := range l.templates {
		if !t.hasOutput && !t.failed && !l.stopsWrites {
			l.Problems.Add(diag.Note, t.place(1), rendersNothing, "")
		}
		for _, excluded := range t.excluded {
			if !excluded.fits && excluded.err != nil {
				l.fatal(errorAt(excluded.at, excluded.err.Error(), ""))
			}
		}
	}
	for _, m := range l.order {
		for _, part := range m.parts {
			if part.renderedFor != nil {
				m.origins = append(m.origins, part.renderedFor.origins...)
			}
		}
		if target := m.parts[0].renderedFor; target != nil && len(m.Labels) == 0 {
			m.Labels = target.labels
		}
	}
	for _, doc := range documents {
		for i := range doc.Problems {
			if doc.renderedFor != nil {
				doc.Problems[i].Message += doc.renderedFor.messageSuffix()
			}
		}
	}
}
