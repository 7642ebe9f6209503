// Gitpush reconciles a Git source.
package main

import (
	"os"

	"github.com/pulsync/pulsync/pkg/function/gitpush"
)

func main() { os.Exit(gitpush.Main()) }
