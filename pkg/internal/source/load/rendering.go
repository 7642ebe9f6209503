package load

import (
	"bytes"
	"cmp"
	"fmt"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/pulsync/pulsync/pkg/internal/base/decode"
	"github.com/pulsync/pulsync/pkg/internal/base/diag"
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
	// valuesUnknown means that a values file has errors, of which a template's would be mere echoes.
	valuesUnknown bool
	templates     []*pulsarTemplate
	// pending is output that waits for its kind's turn.
	pending []*document
	// targets say which resource each output was rendered for.
	targets map[*document]*target

	renderedSize int
	renderTime   time.Duration
}

func (t *templating) exhausted() bool {
	return t.renderedSize > maxRendered || t.renderTime > maxRenderTime
}

// spend charges work to the source, and gives a fault once that is too much.
func (t *templating) spend(started time.Time, size int) *render.Error {
	t.renderTime, t.renderedSize = t.renderTime+time.Since(started), t.renderedSize+size
	if !t.exhausted() {
		return nil
	}
	return &render.Error{Line: 1, Remedy: "split the source", Message: fmt.Sprintf("the source's templates give more than %d MiB, or take longer than %s", maxRendered>>20, maxRenderTime)}
}

// placedTemplate is a template and where it stands in its file.
type placedTemplate struct {
	*render.Template
	// place turns a line of the template into one of the file.
	place func(line int) diag.Place
}

func (l *loader) parseTemplate(text string, place func(line int) diag.Place) (t placedTemplate, ok bool) {
	if l.exhausted() {
		l.skipTemplate(place(1))
		return t, false
	}
	started := time.Now()
	parsed, fault := render.Parse(text)
	if fault = cmp.Or(l.spend(started, 0), fault); fault != nil {
		l.fatal(diag.Problem{Severity: diag.Error, Place: place(fault.Line), Message: fault.Message, Remedy: fault.Remedy})
	}
	return placedTemplate{parsed, place}, fault == nil
}

// skipTemplate fails a PulsarTemplate object for a fault elsewhere, so that its earlier output is held. In a source of files, that fault stops the whole run.
func (l *loader) skipTemplate(at diag.Place) {
	switch {
	case !l.snapshot.IsolatesFaults():
	case l.valuesUnknown:
		l.fatal(diag.Problem{Severity: diag.Error, Place: at, Message: "not rendered, because the source's values cannot be read", Remedy: "correct the values"})
	default:
		l.fatal(diag.Problem{Severity: diag.Error, Place: at, Message: "not rendered, because other templates used up the source's limits", Remedy: "correct those, or split the source"})
	}
}

// render gives a template's documents, whose nodes bear the lines of the template's file. Context ends each message.
func (l *loader) render(t placedTemplate, data map[string]any, context string) (roots []*yaml.Node, ok bool) {
	if l.valuesUnknown || l.exhausted() {
		l.skipTemplate(t.place(1))
		return nil, false
	}
	started, size := time.Now(), 0
	output, fault := t.Render(data)
	if fault == nil {
		size = len(output.Text)
	}
	fault = cmp.Or(l.spend(started, size), fault)
	if fault != nil {
		l.fatal(diag.Problem{Severity: diag.Error, Place: t.place(fault.Line), Message: fault.Message + context, Remedy: fault.Remedy})
		return nil, false
	}
	roots, problems := decode.Documents("", output.Text)
	for _, problem := range problems {
		problem.Place, problem.Message = t.place(output.Origin(problem.Line)), "the rendered text: "+problem.Message+context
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
func (l *loader) renderFile(file source.File) *parsedFile {
	f := &parsedFile{File: file, keepsManifests: l.KeepManifests}
	t, ok := l.parseTemplate(string(decode.Text(file.Data)), func(line int) diag.Place { return diag.Place{File: file.Path, Line: line} })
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
