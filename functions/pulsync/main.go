// Pulsync runs Apache Pulsar from Git. See `pulsync --help`.
package main

import (
	"os"

	"github.com/pulsync/pulsync/pkg/cli"
)

func main() { os.Exit(cli.Main()) }
