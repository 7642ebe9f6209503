// Package gitpush is the entry point of the function that reconciles a Git source.
// It exists only because functions/ cannot import pkg/internal. It is not meant for import, and may change in any release.
package gitpush

import (
	"github.com/pulsync/pulsync/pkg/internal/handler/gitpush"
	"github.com/pulsync/pulsync/pkg/internal/host"
)

// Main runs the function on the host that the environment points to, and returns the exit code.
func Main() int { return host.Main("gitpush", gitpush.Build) }
