package git

import (
	"context"

	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/source"
)

// FetchHead reads the head of a source's branch once, and marks a failure that a retry may mend as transient.
func FetchHead(ctx context.Context, git config.Git) (*source.Snapshot, error) {
	repository, err := New(git)
	if err != nil {
		return nil, err
	}
	snapshot, err := repository.Fetch(ctx)
	if err != nil && !isUnusable(err) {
		err = retry.Transient(err)
	}
	return snapshot, err
}
