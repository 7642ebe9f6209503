package git

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/utils/diff"
	"github.com/sergi/go-diff/diffmatchpatch"
)

// diffPatience bounds one comparison. A hurried one is coarser, and still right.
const diffPatience = 2 * time.Second

// edit replaces whole lines, given as a range of the original's bytes.
type edit struct {
	start, end int
	text       string
}

// mergeLines applies both sides' edits. As in Git, edits that overlap or touch are not clean.
func mergeLines(fork, base, head string) (merged string, clean bool) {
	if slices.ContainsFunc([]string{fork, base, head}, func(text string) bool { return strings.Contains(text, "\x00") }) {
		return "", false
	}
	edits := append(findEdits(fork, base), findEdits(fork, head)...)
	slices.SortFunc(edits, func(a, b edit) int { return cmp.Compare(a.start, b.start) })

	var out strings.Builder
	done := 0
	for i, edit := range slices.Compact(edits) {
		if i > 0 && edit.start <= done {
			return "", false
		}
		out.WriteString(fork[done:edit.start])
		out.WriteString(edit.text)
		done = edit.end
	}
	return out.String() + fork[done:], true
}

func findEdits(from, to string) []edit {
	var edits []edit
	at := 0
	for _, part := range diff.DoWithTimeout(from, to, diffPatience) {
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
