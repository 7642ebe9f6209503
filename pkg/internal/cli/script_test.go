package cli_test

import (
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/pulsync/pulsync/pkg/internal/cli"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/script"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"pulsync": func() { os.Exit(cli.Main()) }})
}

// TestScripts runs the scripts that send no request to a cluster. The others are in test/clitest.
func TestScripts(t *testing.T) {
	script.Run(t, nil, nil)
}
