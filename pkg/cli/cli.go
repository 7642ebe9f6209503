// Package cli is the entry point of the pulsync command. It exists only because functions/ cannot import pkg/internal. It is not meant for
// import, and may change in any release.
package cli

import "github.com/pulsync/pulsync/pkg/internal/cli"

// Main runs the command line in os.Args and returns the exit code.
func Main() int { return cli.Main() }
