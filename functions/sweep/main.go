// Sweep asks for a drift check of every source.
package main

import (
	"os"

	"github.com/pulsync/pulsync/pkg/function/sweep"
)

func main() { os.Exit(sweep.Main()) }
