// Crchange reconciles the custom resources of a Kubernetes namespace.
package main

import (
	"os"

	"github.com/pulsync/pulsync/pkg/function/crchange"
)

func main() { os.Exit(crchange.Main()) }
