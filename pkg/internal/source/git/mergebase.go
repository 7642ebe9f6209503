package git

import (
	"cmp"
	"maps"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/storer"
)

// history is a commit and its ancestors. Those just beyond the fetched depth are nil.
type history map[plumbing.Hash]*object.Commit

func readHistory(objects storer.EncodedObjectStorer, tip plumbing.Hash) (history, error) {
	found := history{}
	for queue := []plumbing.Hash{tip}; len(queue) > 0; queue = queue[1:] {
		id := queue[0]
		if _, seen := found[id]; seen {
			continue
		}
		if objects.HasEncodedObject(id) != nil {
			found[id] = nil
			continue
		}
		commit, err := readCommit(objects, id)
		if err != nil {
			return nil, err
		}
		found[id] = commit
		queue = append(queue, commit.ParentHashes...)
	}
	return found, nil
}

// findMergeBase returns the nearest common ancestor, or zero. The answer is certain
// if more history could not change it. go-git's own search fails on a shallow history.
func findMergeBase(objects storer.EncodedObjectStorer, base, head plumbing.Hash) (ancestor plumbing.Hash, certain bool, err error) {
	ofBase, baseErr := readHistory(objects, base)
	ofHead, headErr := readHistory(objects, head)
	if err := cmp.Or(baseErr, headErr); err != nil {
		return ancestor, false, err
	}

	common, superseded := history{}, map[plumbing.Hash]bool{}
	for id, commit := range ofBase {
		if commit != nil && ofHead[id] != nil {
			common[id] = commit
			for _, parent := range commit.ParentHashes {
				superseded[parent] = true
			}
		}
	}
	// If a side's history is cut off anywhere but below a common commit, a nearer ancestor may be missing.
	certain = true
	for _, side := range []history{ofBase, ofHead} {
		for id, commit := range side {
			certain = certain && (commit != nil || superseded[id])
		}
	}
	maps.DeleteFunc(common, func(id plumbing.Hash, _ *object.Commit) bool { return superseded[id] })
	if len(common) == 0 {
		return ancestor, certain, nil
	}
	// Criss-cross merges leave several candidates. Take the newest, and break ties by id.
	nearest := slices.Collect(maps.Keys(common))
	plumbing.HashesSort(nearest)
	return slices.MaxFunc(nearest, func(a, b plumbing.Hash) int {
		return common[a].Committer.When.Compare(common[b].Committer.When)
	}), certain, nil
}
