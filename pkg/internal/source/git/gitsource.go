// Package git reads the head of a Git branch into memory.
package git

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/go-git/go-git/v5/storage/memory"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/source"
)

// limits bound one fetch. The first four cover the whole commit, since go-git cannot fetch a part of one.
type limits struct {
	time        time.Duration
	transferred int64
	unpacked    int64
	objects     uint32

	// depths are the lengths of history tried in turn, to find where a pull request left its base.
	depths []int

	entries   int
	files     int
	fileSize  int64
	totalSize int64
}

var defaultLimits = limits{
	time:        2 * time.Minute,
	transferred: 256 << 20,
	unpacked:    2 * source.MaxTotalSize,
	objects:     10 * source.MaxFiles,
	depths:      []int{4, 32, 500},
	entries:     10 * source.MaxFiles,
	files:       source.MaxFiles,
	fileSize:    source.MaxFileSize,
	totalSize:   source.MaxTotalSize,
}

// Repository is a branch and path of one remote. It is safe for concurrent use.
type Repository struct {
	remote remote
	// address is the URL without credentials.
	address string
	branch  plumbing.ReferenceName
	// folder is the source's path, or "." for the root.
	folder string
	// signingKeysFile is empty if the head need not be signed.
	signingKeysFile string
	limits          limits
	last            atomic.Pointer[fetchedHead]
}

// fetchedHead keeps the commit too, since the keys that vouch for it can change while it stays the head.
type fetchedHead struct {
	commit   plumbing.EncodedObject
	objects  *memory.Storage
	snapshot *source.Snapshot
}

// New checks the settings and the files that they name. It does not contact the remote.
func New(git config.Git) (*Repository, error) {
	branch := plumbing.NewBranchReferenceName(git.Branch)
	if branch.Validate() != nil {
		return nil, unusablef("%q is not a branch name: check PULSYNC_GIT_BRANCH", git.Branch)
	}
	folder := path.Clean(strings.TrimLeft(git.Path, "/"))
	if !isWithin(".", folder) {
		return nil, unusablef("the path %q leaves the repository: check PULSYNC_GIT_PATH", git.Path)
	}
	remote, address, err := newRemote(git)
	if err != nil {
		return nil, UnusableError{err}
	}
	return &Repository{remote: remote, address: address, branch: branch, folder: folder, signingKeysFile: git.SigningKeysFile, limits: defaultLimits}, nil
}

// Fetch returns the manifests at the head of the branch. While the head stays
// the same it only lists the refs, and snapshots share their files' bytes: do not change them.
func (r *Repository) Fetch(ctx context.Context) (*source.Snapshot, error) {
	snapshot, err := withinLimits(ctx, r, r.fetch)
	if err != nil {
		return nil, err
	}
	own := *snapshot
	own.Files = slices.Clone(snapshot.Files)
	return &own, nil
}

// withinLimits bounds the time and the traffic of a fetch.
func withinLimits[T any](ctx context.Context, r *Repository, fetch func(context.Context, *meter) (*T, error)) (*T, error) {
	ctx, stop := context.WithTimeoutCause(ctx, r.limits.time,
		fmt.Errorf("not done within %s: check PULSYNC_GIT_URL and the network", r.limits.time))
	defer stop()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)

	fetched, err := fetch(ctx, &meter{limit: r.limits.transferred, abort: abort})
	if err != nil {
		// go-git flattens the errors of its readers, so the context knows better why one stopped.
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return nil, fmt.Errorf("fetch %s: %w", r.address, err)
	}
	return fetched, nil
}

func (r *Repository) fetch(ctx context.Context, meter *meter) (*source.Snapshot, error) {
	snapshot, err := r.fetchAfter(ctx, meter, r.last.Load())
	if errors.Is(err, errNoIncrement) && ctx.Err() == nil {
		meter.received.Store(0)
		return r.fetchAfter(ctx, meter, nil)
	}
	return snapshot, err
}

// fetchAfter builds on the last head, if there is one.
func (r *Repository) fetchAfter(ctx context.Context, meter *meter, last *fetchedHead) (*source.Snapshot, error) {
	session, err := r.remote.connect(ctx, meter)
	if err != nil {
		return nil, err
	}
	defer session.close()

	refs, head, err := r.findHead(ctx, session)
	if err != nil {
		return nil, err
	}
	if last != nil && last.commit.Hash() == head {
		return last.snapshot, r.checkSignature(last.commit)
	}

	// Asking for the commit by its id makes it the one reported, even if the branch moves meanwhile.
	var objects *memory.Storage
	if last != nil && refs.Capabilities.Supports(capability.Shallow) {
		if objects, err = r.downloadSince(ctx, session, refs, last, head); err != nil {
			return nil, errNoIncrement
		}
	} else if objects, err = r.download(ctx, session, refs, 1, head); err != nil {
		return nil, err
	}
	raw, err := objects.EncodedObject(plumbing.CommitObject, head)
	if err != nil {
		return nil, fmt.Errorf("read commit %s: %w", head, err)
	}
	if err := r.checkSignature(raw); err != nil {
		return nil, err
	}
	commit, err := readCommit(objects, head)
	if err != nil {
		return nil, err
	}
	snapshot, err := r.takeSnapshot(ctx, objects, commit)
	if err != nil {
		return nil, err
	}
	r.last.Store(&fetchedHead{commit: raw, objects: objects, snapshot: snapshot})
	return snapshot, nil
}

func (r *Repository) findHead(ctx context.Context, session session) (*packp.AdvRefs, plumbing.Hash, error) {
	refs, err := session.listRefs(ctx)
	if errors.Is(err, transport.ErrEmptyRemoteRepository) {
		refs, err = packp.NewAdvRefs(), nil
	}
	if err != nil {
		return nil, plumbing.ZeroHash, err
	}
	head, found := refs.References[r.branch.String()]
	if !found {
		return nil, plumbing.ZeroHash, unusablef("there is no branch %q: push it, or change PULSYNC_GIT_BRANCH", r.branch.Short())
	}
	return refs, head, nil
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
	return objects, unpack(objects, pack, r.limits)
}
