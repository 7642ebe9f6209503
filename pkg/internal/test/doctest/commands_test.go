package doctest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/gitrepo"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/process"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

// onlyParsed are the command lines that cannot run on the shared broker, and why.
var onlyParsed = map[string]string{
	"apply examples/isolation --source bank":            "it needs bookie groups; geotest applies the folder to a broker of its own",
	"plan --source payments --adopt --exit-code":        "it needs Kubernetes; crtest goes through the migration",
	"apply --source payments --adopt --swap-finalizers": "it needs Kubernetes; crtest goes through the migration",
}

// desk is where a reader stands: examples/acme is in Git as the source platform, and copied to the folder ./pulsar.
// Its environment takes the place of the manual's, and its own tenant that of acme.
type desk struct {
	t    *testing.T
	rig  *rig.Rig
	repo *gitrepo.Repo
	env  []string
	// folders are the paths that differ from the manual's. pulsar/ is empty, for an export.
	folders map[string]string
}

func newDesk(t *testing.T) *desk {
	d := &desk{t: t, rig: rig.With(t, rig.Options{NoTenant: true})}
	var err error
	d.repo, err = gitrepo.Init(t.TempDir())
	check(t, err)
	examples, err := filepath.Glob("examples/acme/*")
	check(t, err)
	files := map[string]string{}
	for _, path := range examples {
		files[filepath.Base(path)] = d.localize(read(t, path))
	}
	_, err = d.repo.Commit("Declare acme", files)
	check(t, err)
	d.folders = map[string]string{"examples/acme": d.repo.Dir, "./pulsar": d.repo.Dir, "pulsar/": t.TempDir()}
	d.env = append(d.rig.Env(), "PULSYNC_SOURCE=platform", "PULSYNC_GIT_URL="+d.repo.URL(), "PULSYNC_WEBHOOK_SECRET=secret")
	return d
}

func (d *desk) localize(word string) string {
	if folder, differs := d.folders[word]; differs {
		return folder
	}
	return strings.ReplaceAll(word, "acme", d.rig.Tenant)
}

// enter runs a command line, which must succeed. It answers yes, and stops what would run for ever.
func (d *desk) enter(words ...string) (output string) {
	t := d.t
	t.Helper()
	var args []string
	for _, word := range words {
		args = append(args, d.localize(word))
	}
	switch {
	case args[0] == "serve":
		d.serve(args)
		return ""
	case slices.Contains(args, "--follow"):
		p, ctx := start(t, d.env, args...)
		_, err := p.Await(ctx, func(line string) bool { return strings.Contains(line, "run.finished") })
		check(t, err)
		check(t, p.Stop())
		return p.Output()
	case args[0] == "apply", args[0] == "state" && args[1] != "list":
		args = append(args, "--yes")
	}
	return strings.ReplaceAll(succeed(t, d.env, args...), d.rig.Tenant, "acme")
}

func (d *desk) serve(args []string) {
	server, err := process.Listen(d.t.Context(), d.env, "pulsync", args...)
	check(d.t, err)
	defer func() { check(d.t, server.Stop()) }()
	if sweep, err := server.AwaitRun(d.t.Context(), 0); err != nil || !sweep.Succeeded {
		d.t.Errorf("the first sweep: %v\n%s", err, server.Output())
	}
}

// commandLines are the arguments of a page's pulsync commands, in order.
func commandLines(t *testing.T, p page) [][]string {
	var lines [][]string
	for _, b := range p.blocks {
		if b.language != "sh" {
			continue
		}
		for _, words := range calls(t, b.text) {
			if words[0] == "pulsync" {
				lines = append(lines, words[1:])
			}
		}
	}
	return lines
}

func TestCommandsRun(t *testing.T) {
	excused := map[string]bool{}
	for _, p := range pages(t) {
		lines := slices.DeleteFunc(commandLines(t, p), func(args []string) bool {
			line := strings.Join(args, " ")
			excused[line] = onlyParsed[line] != ""
			return excused[line]
		})
		if len(lines) == 0 {
			continue
		}
		t.Run(p.path, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			// The other pages take up where the README ends.
			if p.path != "README.md" {
				d.enter("apply", "examples/acme")
			}
			for _, args := range lines {
				d.enter(args...)
			}
		})
	}
	for line := range onlyParsed {
		if !excused[line] {
			t.Errorf("the manual no longer has pulsync %s: take it out of onlyParsed", line)
		}
	}
}

func isPlan(b block) bool { return b.language == "text" && strings.Contains(b.text, "\nPlan: ") }

func TestTheReadmesPlanIsReal(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.enter("apply", "examples/acme")
	file := filepath.Join(d.repo.Dir, "orders.yaml")
	edited := strings.NewReplacer(": 7d\n", ": 14d\n", "  maxProducers: 10\n", "").Replace(read(t, file))
	check(t, os.WriteFile(file, []byte(edited), 0o600))
	got := d.enter("plan", "examples/acme") + "\n"

	plans := slices.DeleteFunc(parsePage(t, "README.md").blocks, func(b block) bool { return !isPlan(b) })
	if len(plans) != 1 || plans[0].text != got {
		t.Errorf("the README has the plans %q, want only:\n%s", plans, got)
	}
}
