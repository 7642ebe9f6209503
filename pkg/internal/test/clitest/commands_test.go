package clitest

import (
	"encoding/json"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/kballard/go-shellquote"
	"github.com/rogpeppe/go-internal/testscript"
)

// replace replaces text in a file, and fails if the file does not contain it.
func replace(ts *testscript.TestScript, args []string) {
	content := ts.ReadFile(args[0])
	if !strings.Contains(content, args[1]) {
		ts.Fatalf("%s lacks %q", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.Replace(content, args[1], args[2], 1)), 0o600))
}

// cloudEvents fails unless the last standard output has the given number of lines, each a valid CloudEvent with a unique id.
func cloudEvents(ts *testscript.TestScript, args []string) {
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	var ids []string
	for line := range strings.Lines(ts.ReadFile("stdout")) {
		var e event.Event
		ts.Check(json.Unmarshal([]byte(line), &e))
		ts.Check(e.Validate())
		if slices.Contains(ids, e.ID()) {
			ts.Fatalf("event %s is repeated", e.ID())
		}
		ids = append(ids, e.ID())
	}
	if len(ids) != want {
		ts.Fatalf("%d events, want %d", len(ids), want)
	}
}

// printed runs the first pulsync command that the last standard output suggests.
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

// isJSON fails unless the last standard output is exactly one JSON value.
func isJSON(ts *testscript.TestScript, _ []string) {
	if !json.Valid([]byte(ts.ReadFile("stdout"))) {
		ts.Fatalf("the output is not JSON")
	}
}
