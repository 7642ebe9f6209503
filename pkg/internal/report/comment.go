package report

import (
	"net/url"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
)

// markerStart opens a link definition, which is hidden even where HTML comments show.
const markerStart = "[//]: # (pulsync"

// Comment is the plan of a pull request for one source.
type Comment struct {
	Source, Head string
	// Summary is the first line. It must hold nobody else's text.
	Summary string
	// Own is what the pull request causes, Existing what the branch has with or
	// without it, and Resolved what only the branch has.
	Own, Existing, Resolved *Report
	// NoHTML is for a forge that shows tags as text.
	NoHTML bool
}

// Marker tells the source's comment from all others.
func (c Comment) Marker() string { return markerStart + " plan " + url.QueryEscape(c.Source) + ")" }

// Markdown is the comment in at most limit bytes.
func (c Comment) Markdown(limit int) string {
	head := c.Marker() + "\n\n**" + c.Summary + "**\n\npulsync, source `" + strings.ReplaceAll(diag.Printable(c.Source), "`", "'") + "`"
	if c.Head != "" {
		head += ", commit " + c.Head
	}
	return layOut(head+"\n", append(c.Own.sections(),
		section{title: "No longer needed or failing after the merge", language: "diff", lines: c.Resolved.briefLines(), rank: rankNotes},
		section{title: "Already there without this pull request" + c.Existing.tally(), language: "diff", lines: c.Existing.briefLines(), rank: rankExisting, folded: !c.NoHTML},
	), limit)
}

func (r *Report) tally() string {
	if counts, found := strings.CutPrefix(r.Summary(), "Plan: "); found {
		return ": " + strings.TrimSuffix(counts, ".")
	}
	return ""
}

// Empty reports whether there is nothing to show.
func (r *Report) Empty() bool { return r.Error == "" && len(r.briefLines()) == 0 }
