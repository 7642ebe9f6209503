package git

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/storage/memory"

	"github.com/pulsync/pulsync/pkg/internal/base/bounded"
)

// newRequest asks for commits with their history to the given depth, where 1 is the commits alone, and without tags.
func newRequest(refs *packp.AdvRefs, depth int, commits ...plumbing.Hash) (*packp.UploadPackRequest, error) {
	request := packp.NewUploadPackRequestFromCapabilities(refs.Capabilities)
	request.Wants = commits
	for _, wanted := range []capability.Capability{capability.Shallow, capability.NoProgress} {
		if refs.Capabilities.Supports(wanted) {
			if err := request.Capabilities.Set(wanted); err != nil {
				return nil, err
			}
		}
	}
	if request.Capabilities.Supports(capability.Shallow) {
		request.Depth = packp.DepthCommits(depth)
	}
	return request, nil
}

func (r *Repository) download(ctx context.Context, session session, refs *packp.AdvRefs, depth int, commits ...plumbing.Hash) (*memory.Storage, error) {
	request, err := newRequest(refs, depth, commits...)
	if err != nil {
		return nil, err
	}
	pack, err := r.downloadPack(ctx, session, request)
	if err != nil {
		return nil, err
	}
	objects := memory.NewStorage()
	return objects, unpack(objects, pack, r.Limits)
}

func (r *Repository) downloadPack(ctx context.Context, session session, request *packp.UploadPackRequest) ([]byte, error) {
	response, err := session.requestPack(ctx, request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Close() }()

	var stream io.Reader = response
	switch {
	case request.Capabilities.Supports(capability.Sideband64k):
		stream = sideband.NewDemuxer(sideband.Sideband64k, response)
	case request.Capabilities.Supports(capability.Sideband):
		stream = sideband.NewDemuxer(sideband.Sideband, response)
	}
	pack, err := bounded.ReadAll(stream, r.Limits.Transferred)
	if err != nil {
		return nil, fmt.Errorf("download the commit: %w", err)
	}
	return pack, nil
}

func unpack(objects *memory.Storage, pack []byte, limits Limits) error {
	err := checkUnpackedSize(pack, limits)
	if err == nil {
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
