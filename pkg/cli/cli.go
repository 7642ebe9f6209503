// Package cli is the entry point of the pulsync command.
package cli

import "github.com/pulsync/pulsync/pkg/internal/cli"

// Main runs the command line in os.Args and returns the exit code.
func Main() int { return cli.Main() }
