package load

import (
	"bytes"
	"fmt"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/pulsync/pulsync/pkg/internal/base/decode"
	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/base/disk"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/source"
	"github.com/pulsync/pulsync/pkg/internal/source/render"
)

// Limits on all the templates of one source together.
const (
	maxRendered   = 64 << 20
	maxRenderTime = time.Minute
)

const rendersNothing = "the template renders no manifest, so it declares nothing"

// templateState is the loader's state for templates.
type templateState struct {
	values map[string]any
	// valuesUnknown is set when a values file has errors. Templates are then skipped, so that the error is reported once.
	valuesUnknown bool
	templates     []*pulsarTemplate
	// pending has the generated manifests that are not declared yet, by kind. They wait until all earlier kinds are declared.
	pending map[resource.Kind][]*document

	renderedSize int
	renderTime   time.Duration
}

func (t *templateState) isOverLimit() bool {
	return t.renderedSize > maxRendered || t.renderTime > maxRenderTime
}

// finishStep adds the cost of parsing or rendering a template to the source's totals. It reports a limit that is
// now exceeded, or else the step's own error, with suffix appended. It returns true if there is neither.
func (l *loader) finishStep(t placedTemplate, started time.Time, size int, fault *render.Error, suffix string) bool {
	l.renderTime, l.renderedSize = l.renderTime+time.Since(started), l.renderedSize+size
	if l.isOverLimit() {
		fault = &render.Error{Line: 1, Remedy: "split the source", Message: fmt.Sprintf("the source's templates give more than %d MiB, or take longer than %s", maxRendered>>20, maxRenderTime)}
	}
	if fault != nil {
		l.fatal(errorAt(t.place(fault.Line), fault.Message+suffix, fault.Remedy))
	}
	return fault == nil
}

// placedTemplate is a template and its position in its file.
type placedTemplate struct {
	*render.Template
	// place converts a line of the template to a place in the file.
	place func(line int) diag.Place
}

func (l *loader) parseTemplate(text string, place func(line int) diag.Place) (t placedTemplate, ok bool) {
	if l.isOverLimit() {
		l.skipTemplate(place(1))
		return t, false
	}
	started := time.Now()
	parsed, fault := render.Parse(text)
	t = placedTemplate{parsed, place}
	return t, l.finishStep(t, started, 0, fault, "")
}

// skipTemplate handles a template that is not rendered because of an error elsewhere. Among custom resources that error
// does not stop the whole source, so the template gets an error of its own, which keeps what it generated earlier.
func (l *loader) skipTemplate(at diag.Place) {
	switch {
	case l.snapshot.Kubernetes == nil:
	case l.valuesUnknown:
		l.fatal(errorAt(at, "not rendered, because the source's values cannot be read", "correct the values"))
	default:
		l.fatal(errorAt(at, "not rendered, because other templates used up the source's limits", "correct those, or split the source"))
	}
}

// render returns the documents that a template produces, with the line numbers of the template's file. Suffix is appended to each message.
func (l *loader) render(t placedTemplate, data map[string]any, suffix string) (roots []*yaml.Node, ok bool) {
	if l.valuesUnknown || l.isOverLimit() {
		l.skipTemplate(t.place(1))
		return nil, false
	}
	started, size := time.Now(), 0
	output, fault := t.Render(data)
	if fault == nil {
		size = len(output.Text)
	}
	if !l.finishStep(t, started, size, fault, suffix) {
		return nil, false
	}
	roots, problems := decode.Documents("", output.Text)
	for _, problem := range problems {
		problem.Place, problem.Message = t.place(output.Origin(problem.Line)), "the rendered text: "+problem.Message+suffix
		l.fatal(problem)
	}
	var relocate func(*yaml.Node)
	relocate = func(node *yaml.Node) {
		node.Line = t.place(output.Origin(node.Line)).Line
		for _, child := range node.Content {
			relocate(child)
		}
	}
	for _, root := range roots {
		relocate(root)
	}
	return roots, len(problems) == 0
}

// renderFile reads a *.tmpl file.
func (l *loader) renderFile(file source.Document) *parsedFile {
	f := &parsedFile{Document: file, keepsManifests: l.KeepManifests}
	t, ok := l.parseTemplate(string(disk.ToUTF8(file.Data)), func(line int) diag.Place { return diag.Place{File: file.Path, Line: line} })
	if !ok {
		return f
	}
	roots, ok := l.render(t, map[string]any{"Values": l.values}, "")
	for _, root := range roots {
		f.readDocument(root)
	}
	switch {
	case !ok || f.hasObjects:
	case bytes.Contains(file.Data, []byte("{{")):
		f.problems.Add(diag.Note, diag.Place{File: file.Path}, rendersNothing, "")
	default:
		f.skipEmpty()
	}
	return f
}
