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

// errNeedsFullFetch means that an incremental fetch failed. Downloading the whole commit then succeeds, or gives a clearer error.
var errNeedsFullFetch = errors.New("the commit cannot be made from the last one")

// downloadIncrement downloads only the objects that the last head lacks, and returns exactly the objects of the new head.
func (r *Repository) downloadIncrement(ctx context.Context, session session, refs *packp.AdvRefs, last *fetchedHead, head plumbing.Hash) (*memory.Storage, error) {
	request, err := newRequest(refs, 1, head)
	if err != nil {
		return nil, err
	}
	request.Haves, request.Shallows = []plumbing.Hash{last.commit.Hash()}, []plumbing.Hash{last.commit.Hash()}
	// Git omits the files that a shallow client already has only from a thin pack. go-git hides whether the server offers those, so always ask.
	if err := request.Capabilities.Set(capability.ThinPack); err != nil {
		return nil, err
	}
	pack, err := r.downloadPack(ctx, session, request)
	if err != nil {
		return nil, err
	}
	combined := memory.NewStorage()
	combined.Objects = maps.Clone(last.objects.Objects)
	if err := unpack(combined, pack, r.Limits); err != nil {
		return nil, err
	}
	// The limits apply to the whole commit, so that it cannot grow, one push at a time, beyond what a new process could fetch.
	reachable, err := objectsOf(combined, head, min(r.Limits.Transferred, r.Limits.Unpacked))
	if err == nil && len(reachable.Objects) > int(r.Limits.Objects) {
		return nil, errNeedsFullFetch
	}
	return reachable, err
}

// objectsOf selects a commit with all its trees and blobs. It fails if one is missing, or if their total size is over limit.
func objectsOf(all *memory.Storage, id plumbing.Hash, limit int64) (*memory.Storage, error) {
	commit, err := readCommit(all, id)
	if err != nil {
		return nil, err
	}
	reachable := memory.NewStorage()
	for pending := []plumbing.Hash{id, commit.TreeHash}; len(pending) > 0; pending = pending[1:] {
		if reachable.Objects[pending[0]] != nil {
			continue
		}
		found := all.Objects[pending[0]]
		if found == nil || found.Size() > limit {
			return nil, errNeedsFullFetch
		}
		reachable.Objects[pending[0]], limit = found, limit-found.Size()
		if found.Type() != plumbing.TreeObject {
			continue
		}
		folder, err := object.DecodeTree(all, found)
		if err != nil {
			return nil, err
		}
		for _, entry := range folder.Entries {
			if entry.Mode != filemode.Submodule {
				pending = append(pending, entry.Hash)
			}
		}
	}
	return reachable, nil
}
