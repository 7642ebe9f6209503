package report

import (
	"io"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/diag"
)

// Markdown writes the report for a pull request or a job summary. All that
// comes from a manifest or a broker stands inside a code fence.
func (r *Report) Markdown(out io.Writer) error {
	var diff, notes []string
	for _, resource := range r.Resources {
		for _, l := range r.lines(resource) {
			// A diff's marks must stand in the first column.
			gap := " "
			if l.indent {
				gap = "     "
			}
			diff = append(diff, l.mark+gap+l.text)
		}
	}
	if r.Error != "" {
		notes = append(notes, "error: "+r.Error)
	}
	for _, problem := range r.Problems {
		notes = append(notes, string(problem.Severity)+": "+problem.String())
	}
	for _, warning := range r.Warnings {
		notes = append(notes, "warning: "+warning)
	}
	notes = append(notes, r.asks()...)
	_, err := io.WriteString(out, "**"+r.Summary()+"**\n"+fenced("diff", diff)+fenced("text", r.unmanagedLines())+fenced("text", notes))
	return err
}

// fenced puts lines in a code fence that none of them can close.
func fenced(language string, lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	var body strings.Builder
	for _, l := range lines {
		body.WriteString(diag.Printable(l) + "\n")
	}
	fence := "```"
	for strings.Contains(body.String(), fence) {
		fence += fence
	}
	return "\n" + fence + language + "\n" + body.String() + fence + "\n"
}
