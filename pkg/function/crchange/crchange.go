// Package crchange is the entry point of the function that reconciles the custom resources of a Kubernetes namespace.
// It exists only because functions/ cannot import pkg/internal. It is not meant for import, and may change in any release.
package crchange

import (
	"github.com/pulsync/pulsync/pkg/internal/handler/crchange"
	"github.com/pulsync/pulsync/pkg/internal/host"
)

// Main runs the function on the host that the environment points to, and returns the exit code.
func Main() int { return host.Main("crchange", crchange.Build) }
