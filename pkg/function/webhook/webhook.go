// Package webhook is the entry point of the function that turns a forge's deliveries into hints.
package webhook

import (
	"github.com/pulsync/pulsync/pkg/internal/handler/webhook"
	"github.com/pulsync/pulsync/pkg/internal/host"
)

// Main runs the function on the host that the environment points to, and returns the exit code.
func Main() int { return host.Main("webhook", webhook.Build) }
