package git

import (
	"context"
	"errors"
	"maps"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/storage/memory"
)

// errNoIncrement means that the whole commit must be downloaded, which also tells best what is wrong.
var errNoIncrement = errors.New("the commit cannot be made from the last one")

// downloadSince asks only for what the last head lacks, and returns the objects of the new head alone.
func (r *Repository) downloadSince(ctx context.Context, session session, refs *packp.AdvRefs, last *fetchedHead, head plumbing.Hash) (*memory.Storage, error) {
	request, err := newRequest(refs, 1, head)
	if err != nil {
		return nil, err
	}
	request.Haves, request.Shallows = []plumbing.Hash{last.commit.Hash()}, []plumbing.Hash{last.commit.Hash()}
	// Git leaves a shallow client's files out of thin packs only. go-git hides whether the server offers them.
	if err := request.Capabilities.Set(capability.ThinPack); err != nil {
		return nil, err
	}
	pack, err := r.downloadPack(ctx, session, request)
	if err != nil {
		return nil, err
	}
	both := memory.NewStorage()
	both.Objects = maps.Clone(last.objects.Objects)
	if err := unpack(both, pack, r.limits); err != nil {
		return nil, err
	}
	// A commit must not grow, a push at a time, beyond what a new process could fetch.
	own, err := objectsOf(both, head, min(r.limits.transferred, r.limits.unpacked))
	if err == nil && len(own.Objects) > int(r.limits.objects) {
		return nil, errNoIncrement
	}
	return own, err
}

// objectsOf picks out a commit with all its folders and files. It fails if one is missing.
func objectsOf(all *memory.Storage, id plumbing.Hash, limit int64) (*memory.Storage, error) {
	commit, err := readCommit(all, id)
	if err != nil {
		return nil, err
	}
	own := memory.NewStorage()
	for due := []plumbing.Hash{id, commit.TreeHash}; len(due) > 0; due = due[1:] {
		if own.Objects[due[0]] != nil {
			continue
		}
		found := all.Objects[due[0]]
		if found == nil || found.Size() > limit {
			return nil, errNoIncrement
		}
		own.Objects[due[0]], limit = found, limit-found.Size()
		if found.Type() != plumbing.TreeObject {
			continue
		}
		folder, err := object.DecodeTree(all, found)
		if err != nil {
			return nil, err
		}
		for _, entry := range folder.Entries {
			if entry.Mode != filemode.Submodule {
				due = append(due, entry.Hash)
			}
		}
	}
	return own, nil
}
