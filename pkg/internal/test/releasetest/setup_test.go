package releasetest

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/cli"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/process"
)

// runAsPulsync is a variable that makes the test binary act as pulsync, so that none needs to be built.
const runAsPulsync = "RELEASETEST_AS_PULSYNC"

var program = flag.String("program", "", "the pulsync to run, if not the one in this tree")

func TestMain(m *testing.M) {
	if os.Getenv(runAsPulsync) != "" {
		os.Exit(cli.Main())
	}
	m.Run()
}

func start(t *testing.T, env []string, args ...string) *process.Process {
	t.Helper()
	path, err := os.Executable()
	must.NoError(t, err)
	if *program != "" {
		path = *program
	}
	p, err := process.Start(append([]string{runAsPulsync + "=1"}, env...), path, args...)
	must.NoError(t, err)
	return p
}

// run runs pulsync, checks its exit code, and returns its output.
func run(t *testing.T, want int, env []string, args ...string) string {
	t.Helper()
	p := start(t, env, args...)
	if code, err := p.Wait(t.Context()); code != want || err != nil {
		t.Fatalf("pulsync %v: exit %d, %v; want %d\n%s", args, code, err, want, p.Output())
	}
	return p.Output()
}

// release is the name of a folder in testdata. In its files $T stands for the tenant.
type release string

func eachRelease(t *testing.T, test func(*testing.T, release)) {
	t.Parallel()
	folders, err := os.ReadDir("testdata")
	if err != nil || len(folders) == 0 {
		t.Fatalf("testdata has no release: %v", err)
	}
	for _, folder := range folders {
		t.Run(folder.Name(), func(t *testing.T) { test(t, release(folder.Name())) })
	}
}

func (r release) path(name string) string { return filepath.Join("testdata", string(r), name) }

func (r release) text(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(r.path(name))
	must.NoError(t, err)
	return string(content)
}

func (r release) lines(t *testing.T, name string) []string {
	t.Helper()
	return strings.Split(strings.TrimSpace(r.text(t, name)), "\n")
}

// message is one line of ledger.jsonl.
type message struct {
	// Batch is the same for messages that were sent as one batch.
	Batch int    `json:"batch"`
	Key   string `json:"key"`
	// Payload is empty in a tombstone.
	Payload json.RawMessage `json:"payload,omitempty"`
}

func (r release) ledger(t *testing.T) []message {
	t.Helper()
	var messages []message
	for _, line := range r.lines(t, "ledger.jsonl") {
		var m message
		must.NoError(t, json.Unmarshal([]byte(line), &m))
		messages = append(messages, m)
	}
	return messages
}
