package acceptance

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/source/git"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/gitrepo"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

// In each case the file replaces a.yaml, and the run must name a file and remove nothing.
func TestNoDeclarationGoesMissingInSilence(t *testing.T) {
	good := rig.YAML(rig.Topic("a", "maxProducers: 1, lifecyclePolicy: CleanUpAfterDeletion"))
	body := strings.TrimPrefix(good, "---\n")
	indented := "\n    " + strings.ReplaceAll(body, "\n", "\n    ")
	const other = "apiVersion: v1\nkind: ConfigMap\n"
	cases := []struct{ file, text string }{
		{"a.yaml.txt", good}, {"a.yam", good}, {"a", good}, {".a.yaml", good}, {".old/a.yaml", good}, {"renamed.yml_", good},
		{"a.yaml.j2", "{% if x %}\n" + good + "{% endif %}\n"},
		{"a.yaml", "\n"}, {"a.yaml", "---\n# Source: chart/topic.yaml\n"}, {"a.yaml", "[]"}, {"a.yaml", "\x00\x00\x00"},
		{"a.yaml", good[:10]}, {"a.yaml", good[:25]}, {"a.yaml", good[:len(good)/2]},
		{"a.yaml", strings.Join(strings.Split(good, ""), "\x00")},
		{"a.yaml", "apiVersion: v1\nkind: List\nitems: []\n"},
		{"a.yaml", "apiVersion: v1\nkind: List\n"},
		{"a.yaml", "apiVersion: v1\nkind: List\nitem:\n  -" + indented},
		{"a.yaml", "apiVersion: v1\nkind: List\nitems: []\nitems:\n  -" + indented},
		{"a.yaml", other + body},
		{"a.yaml", other + "data:\n  a.yaml: |" + indented},
		{"a.yaml", "apiVersion: example.com/v1\nkind: Object\nspec:\n  manifest:" + indented},
		{"a.yaml", "apiVersion: ENC[AES256_GCM,data:AA==]\nkind: ENC[AES256_GCM,data:AA==]\n"},
		{"a.yaml", "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n"},
		{"a.yaml", rig.YAML(rig.Topic("a", "lifecyclePolicy: CleanUpAfterDeletion")) + "---\n  maxProducers: 1\n"},
		{"Kustomization", "resources: [main.yaml, ../base]\n"},
	}
	for _, from := range []string{"a folder", "Git"} {
		t.Run(from, func(t *testing.T) {
			r := withNamespace(t, rig.Options{})
			s := r.Source("s")
			commit := func() *rig.Source { return s }
			if from == "Git" {
				commit = readThroughGit(t, s)
			}
			s.Declare(anchor).File("a.yaml", good)
			commit().Push()
			s.File("a.yaml", "")
			for _, c := range cases {
				s.File(c.file, c.text)
				run := commit().Plan().Says(c.file)
				if run.Counts.Changes() > 0 || len(run.Approvals) > 0 {
					t.Errorf("%s with %q:\n%s", c.file, c.text, run)
				}
				s.File(c.file, "")
			}
			// Neither an editor's backup nor an example in prose blocks an intended removal.
			s.File("a.yaml", "# "+strings.ReplaceAll(good, "\n", "\n# ")).File("a.yaml~", good).File("README.md", good)
			commit().Push().Says("commented out").Wrote("DELETE " + topics + "a")
		})
	}
}

// readThroughGit makes a source read the last commit of its folder, and returns a way to commit.
func readThroughGit(t *testing.T, s *rig.Source) (commit func() *rig.Source) {
	repo, err := gitrepo.Init(filepath.Join(s.Dir, "repo"))
	must.NoError(t, err)
	remote, err := git.New(config.Git{URL: repo.URL(), Branch: "main"})
	must.NoError(t, err)
	s.Dir, s.Job.Manifests = repo.Dir, remote
	return func() *rig.Source {
		if _, err := repo.Commit("Change", nil); err != nil {
			t.Fatal(err)
		}
		return s
	}
}
