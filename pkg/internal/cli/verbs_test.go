package cli_test

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/rogpeppe/go-internal/testscript"
)

// exits is exec that demands one exit code.
func exits(ts *testscript.TestScript, args []string) {
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	got := 0
	err = ts.Exec(args[1], args[2:]...)
	if exit, exited := errors.AsType[*exec.ExitError](err); exited {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if got != want {
		ts.Fatalf("exit code %d, want %d", got, want)
	}
}

// replace edits a file, which must have the old text.
func replace(ts *testscript.TestScript, args []string) {
	content := ts.ReadFile(args[0])
	if !strings.Contains(content, args[1]) {
		ts.Fatalf("%s lacks %q", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.Replace(content, args[1], args[2], 1)), 0o600))
}

// isJSON demands that the last standard output is one JSON value and nothing else.
func isJSON(ts *testscript.TestScript, _ []string) {
	if !json.Valid([]byte(ts.ReadFile("stdout"))) {
		ts.Fatalf("the output is not JSON")
	}
}

// cloudEvents demands that the last standard output is so many lines, each a valid CloudEvent with an id of its own.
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
