package git

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/storage/memory"

	"github.com/pulsync/pulsync/pkg/internal/base/bounded"
)

// newRequest asks for commits with their history to the given depth, where 1 is the commits alone, and without tags.
func newRequest(refs *packp.AdvRefs, depth int, commits ...plumbing.Hash) *packp.UploadPackRequest {
	request := packp.NewUploadPackRequestFromCapabilities(refs.Capabilities)
	request.Wants = commits
	// Set cannot fail for a capability that takes no value.
	if refs.Capabilities.Supports(capability.Shallow) {
		_ = request.Capabilities.Set(capability.Shallow)
		request.Depth = packp.DepthCommits(depth)
	}
	if refs.Capabilities.Supports(capability.NoProgress) {
		_ = request.Capabilities.Set(capability.NoProgress)
	}
	return request
}

// download requests a pack, and adds its contents to objects.
func (r *Repository) download(ctx context.Context, session session, request *packp.UploadPackRequest, objects *memory.Storage) error {
	response, err := session.requestPack(ctx, request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Close() }()

	var stream io.Reader = response
	switch {
	case request.Capabilities.Supports(capability.Sideband64k):
		stream = sideband.NewDemuxer(sideband.Sideband64k, response)
	case request.Capabilities.Supports(capability.Sideband):
		stream = sideband.NewDemuxer(sideband.Sideband, response)
	}
	pack, err := bounded.ReadBody(stream, -1, r.Limits.Transferred)
	if err != nil {
		return fmt.Errorf("download the commit: %w", err)
	}
	if err = checkUnpackedSize(pack, r.Limits); err == nil {
		err = packfile.UpdateObjectStorage(objects, bytes.NewReader(pack))
	}
	if err != nil && !isUnusable(err) {
		err = fmt.Errorf("unpack the commit: %w", err)
	}
	return err
}

// checkUnpackedSize runs before anything is kept, since a small pack can unpack to more than the machine's memory.
func checkUnpackedSize(pack []byte, limits Limits) error {
	scanner := packfile.NewScanner(bytes.NewReader(pack))
	_, count, err := scanner.Header()
	if err != nil {
		return err
	}
	// Each object costs memory, however small it is.
	if count > limits.Objects {
		return unusablef("the commit has more than %d files and folders, %s", limits.Objects, commitTooLargeAdvice)
	}
	remaining := uint64(limits.Unpacked)
	for range count {
		header, err := scanner.NextObjectHeader()
		if err != nil {
			return err
		}
		size := uint64(header.Length)
		if header.Type.IsDelta() && size <= remaining {
			var delta prefixBuffer
			if _, _, err := scanner.NextObject(&delta); err != nil {
				return err
			}
			// A delta starts with the sizes of its base and of its result.
			sizes := bytes.NewReader(delta.text)
			_, baseErr := binary.ReadUvarint(sizes)
			result, resultErr := binary.ReadUvarint(sizes)
			if err := errors.Join(baseErr, resultErr); err != nil {
				return err
			}
			size = max(size, result)
		}
		if size > remaining {
			return errTooLarge("unpack", limits.Unpacked)
		}
		remaining -= size
	}
	return nil
}

// errNeedsFullFetch means that an incremental fetch failed. Downloading the whole commit then succeeds, or gives a clearer error.
var errNeedsFullFetch = errors.New("the commit cannot be made from the last one")

// downloadIncrement downloads only the objects that the last head lacks, and returns exactly the objects of the new head.
func (r *Repository) downloadIncrement(ctx context.Context, session session, refs *packp.AdvRefs, last *fetchedHead, head plumbing.Hash) (*memory.Storage, error) {
	request := newRequest(refs, 1, head)
	request.Haves, request.Shallows = []plumbing.Hash{last.commit.Hash()}, []plumbing.Hash{last.commit.Hash()}
	// Git omits the files that a shallow client already has only from a thin pack. go-git hides whether the server offers those, so always ask.
	_ = request.Capabilities.Set(capability.ThinPack)
	combined := memory.NewStorage()
	combined.Objects = maps.Clone(last.objects.Objects)
	if err := r.download(ctx, session, request, combined); err != nil {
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
