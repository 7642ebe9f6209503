package git

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/utils/diff"
	"github.com/sergi/go-diff/diffmatchpatch"
)

// diffTimeout limits one comparison. After it the diff is coarser, but still correct.
const diffTimeout = 2 * time.Second

// edit replaces whole lines, given as a range of the original's bytes.
type edit struct {
	start, end int
	text       string
}

// mergeLines applies both sides' edits. As in Git, edits that overlap or touch are not clean.
func mergeLines(ancestor, base, head string) (merged string, clean bool) {
	if slices.ContainsFunc([]string{ancestor, base, head}, func(text string) bool { return strings.Contains(text, "\x00") }) {
		return "", false
	}
	edits := append(findEdits(ancestor, base), findEdits(ancestor, head)...)
	slices.SortFunc(edits, func(a, b edit) int { return cmp.Compare(a.start, b.start) })

	var out strings.Builder
	done := 0
	for i, edit := range slices.Compact(edits) {
		if i > 0 && edit.start <= done {
			return "", false
		}
		out.WriteString(ancestor[done:edit.start])
		out.WriteString(edit.text)
		done = edit.end
	}
	return out.String() + ancestor[done:], true
}

func findEdits(from, to string) []edit {
	var edits []edit
	at := 0
	for _, part := range diff.DoWithTimeout(from, to, diffTimeout) {
		if part.Type == diffmatchpatch.DiffEqual {
			at += len(part.Text)
			continue
		}
		if len(edits) == 0 || edits[len(edits)-1].end != at {
			edits = append(edits, edit{start: at, end: at})
		}
		last := &edits[len(edits)-1]
		if part.Type == diffmatchpatch.DiffInsert {
			last.text += part.Text
		} else {
			at += len(part.Text)
			last.end = at
		}
	}
	return edits
}
