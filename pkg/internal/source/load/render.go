package load

import (
	"bytes"
	"cmp"
	"fmt"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/pulsync/pulsync/pkg/internal/base/decode"
	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/base/disk"
	"github.com/pulsync/pulsync/pkg/internal/source"
	"github.com/pulsync/pulsync/pkg/internal/source/render"
)

// Limits on all the templates of one source together.
const (
	maxRendered   = 64 << 20
	maxRenderTime = time.Minute
)

const rendersNothing = "the template renders no manifest, so it declares nothing"

// templating is the loader's state for templates.
type templating struct {
	values map[string]any
	// valuesFiles are the snapshot's documents that hold values instead of manifests.
	valuesFiles []source.Document
	// valuesUnknown is set when a values file has errors. Templates are then skipped, so that the error is reported once.
	valuesUnknown bool
	templates     []*pulsarTemplate
	// pending has the generated manifests that are not declared yet, because earlier kinds come first.
	pending []*document

	renderedSize int
	renderTime   time.Duration
}

func (t *templating) isOverLimit() bool {
	return t.renderedSize > maxRendered || t.renderTime > maxRenderTime
}

// addCost adds to the source's rendering time and output size, and returns an error once either is over its limit.
func (t *templating) addCost(started time.Time, size int) *render.Error {
	t.renderTime, t.renderedSize = t.renderTime+time.Since(started), t.renderedSize+size
	if !t.isOverLimit() {
		return nil
	}
	return &render.Error{Line: 1, Remedy: "split the source", Message: fmt.Sprintf("the source's templates give more than %d MiB, or take longer than %s", maxRendered>>20, maxRenderTime)}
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
	if fault = cmp.Or(l.addCost(started, 0), fault); fault != nil {
		l.fatal(errorAt(place(fault.Line), fault.Message, fault.Remedy))
	}
	return placedTemplate{parsed, place}, fault == nil
}

// skipTemplate handles a template that is not rendered because of an error elsewhere. If that error does not
// stop the whole source, the template gets an error of its own, so that what it generated earlier is kept.
func (l *loader) skipTemplate(at diag.Place) {
	switch {
	case !l.snapshot.IsolatesFaults():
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
	if fault = cmp.Or(l.addCost(started, size), fault); fault != nil {
		l.fatal(errorAt(t.place(fault.Line), fault.Message+suffix, fault.Remedy))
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
