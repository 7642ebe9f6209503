package report

import (
	"net/url"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
)

// markerStart opens a Markdown link definition, which stays hidden even on forges that display HTML comments.
const markerStart = "[//]: # (pulsync"

// Comment is the pull request comment that shows one source's plan.
type Comment struct {
	Source, Head string
	// Summary is the first line. It is not escaped, so it must not hold text from a manifest or a broker.
	Summary string
	// Own is what the pull request causes. Existing is what the target branch has with or without it, and Resolved is what the target
	// branch has only without it.
	Own, Existing, Resolved *Report
	// NoHTML is for a forge that shows tags as text.
	NoHTML bool
}

// Marker identifies the source's comment among the others on a pull request.
func (c Comment) Marker() string { return markerStart + " plan " + url.QueryEscape(c.Source) + ")" }

// Markdown returns the comment in at most limit bytes.
func (c Comment) Markdown(limit int) string {
	head := c.Marker() + "\n\n**" + c.Summary + "**\n\npulsync, source `" + strings.ReplaceAll(diag.Printable(c.Source), "`", "'") + "`"
	if c.Head != "" {
		head += ", commit " + c.Head
	}
	return layOut(head+"\n", append(c.Own.sections(),
		section{title: "No longer needed or failing after the merge", language: "diff", lines: c.Resolved.combinedLines(), rank: rankNotes},
		section{title: "Already there without this pull request" + c.Existing.countsSuffix(), language: "diff", lines: c.Existing.combinedLines(), rank: rankExisting, folded: !c.NoHTML},
	), limit)
}

func (r *Report) countsSuffix() string {
	if counts, found := strings.CutPrefix(r.Summary(), "Plan: "); found {
		return ": " + strings.TrimSuffix(counts, ".")
	}
	return ""
}

// Empty reports whether there is nothing to show.
func (r *Report) Empty() bool { return r.Error == "" && len(r.combinedLines()) == 0 }
