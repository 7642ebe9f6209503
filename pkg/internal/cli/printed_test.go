package cli_test

import (
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/rogpeppe/go-internal/testscript"
)

// printed runs the pulsync command that stands on a line of the last standard output.
func printed(ts *testscript.TestScript, _ []string) {
	for line := range strings.Lines(ts.ReadFile("stdout")) {
		if strings.HasPrefix(line, "  pulsync ") {
			words, err := shellquote.Split(line)
			ts.Check(err)
			ts.Check(ts.Exec(words[0], words[1:]...))
			return
		}
	}
	ts.Fatalf("no command was printed")
}
