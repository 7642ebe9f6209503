package load

import (
	"context"

	"github.com/pulsync/pulsync/pkg/internal/source"
	"github.com/pulsync/pulsync/pkg/internal/source/folder"
)

// Paths reads folders and files from the local disk.
func Paths(paths []string) (*source.Snapshot, error) {
	return folder.Paths(paths).Fetch(context.Background())
}
