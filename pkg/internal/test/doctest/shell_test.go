package doctest

import (
	"context"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/process"
)

// otherPrograms are never run here. Only their shell syntax is checked, and the paths that they name.
var otherPrograms = []string{"aws", "cat", "curl", "docker", "go", "gpg", "kubectl", "openssl", "printf", "pulsar-admin", "sam", "sed"}

// calls are the simple commands of a script, without their assignments.
func calls(t *testing.T, script string) [][]string {
	t.Helper()
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	check(t, err)
	var all [][]string
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, isCall := node.(*syntax.CallExpr); isCall && len(call.Args) > 0 {
			words, err := expand.Fields(&expand.Config{}, call.Args...)
			check(t, err)
			all = append(all, words)
		}
		return true
	})
	return all
}

func checkShell(t *testing.T, b block) {
	for _, words := range calls(t, b.text) {
		checkWords(t, b.place, words)
		if program := words[0]; program != "pulsync" && program != "make" && !slices.Contains(otherPrograms, program) {
			t.Errorf("nothing checks %s: add a check, or list it in otherPrograms", program)
		}
	}
}

func TestCommandsAndPathsInProse(t *testing.T) {
	seen := map[string]bool{}
	for _, p := range pages(t) {
		for _, span := range p.spans {
			if words := strings.Fields(span); len(words) > 0 && !seen[span] {
				seen[span] = true
				checkWords(t, p.path, words)
			}
		}
	}
}

// checkWords checks what can be told of a command without running it.
func checkWords(t *testing.T, place string, words []string) {
	t.Helper()
	for _, word := range words {
		wantPath(t, place, word)
	}
	switch words[0] {
	case "pulsync":
		wantParsed(t, place, words[1:])
	case "make":
		wantTargets(t, place, words[1:])
	}
}

// wantParsed asks for help, which the command tree gives only once it has parsed the flags.
func wantParsed(t *testing.T, place string, args []string) {
	t.Helper()
	code, help := run(t, nil, slices.Concat(args, []string{"--help"})...)
	// A group of commands gives its own help for a word that it does not know.
	unknown := len(args) > 1 && !strings.HasPrefix(args[1], "-") && strings.Contains(help, "Available Commands:")
	if code != 0 || unknown {
		t.Errorf("%s: pulsync %s is not understood:\n%s", place, strings.Join(args, " "), help)
	}
}

// wantTargets looks for targets and variables in make's database, since even a dry run starts the recipes that call make.
func wantTargets(t *testing.T, place string, args []string) {
	t.Helper()
	database, err := exec.CommandContext(t.Context(), "make", "--dry-run", "--print-data-base", "--no-builtin-rules", "help").Output()
	check(t, err)
	for _, arg := range args {
		want := "\n" + arg + ":"
		if variable, _, assigns := strings.Cut(arg, "="); assigns {
			want = "$(" + variable + ")"
		}
		if !strings.Contains(string(database), want) {
			t.Errorf("%s: make does not know %s", place, arg)
		}
	}
}

func start(t *testing.T, env []string, args ...string) (*process.Process, context.Context) {
	t.Helper()
	p, err := process.Start(env, "pulsync", args...)
	check(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(func() {
		cancel()
		_ = p.Kill() // fails only if it has ended
	})
	return p, ctx
}

func run(t *testing.T, env []string, args ...string) (code int, output string) {
	t.Helper()
	p, ctx := start(t, env, args...)
	code, err := p.Wait(ctx)
	check(t, err)
	return code, p.Output()
}

func succeed(t *testing.T, env []string, args ...string) (output string) {
	t.Helper()
	code, output := run(t, env, args...)
	if code != 0 {
		t.Fatalf("pulsync %s exits with %d:\n%s", strings.Join(args, " "), code, output)
	}
	return output
}
