package faulttest

import (
	"testing"
)

// TestAFailedReadFailsWhatItIsAboutAndNothingElse checks promises P2, P4 and P7 for every read of a plan, including the listing that finds the ledger.
func TestAFailedReadFailsWhatItIsAboutAndNothingElse(t *testing.T) {
	t.Parallel()
	shared, source := setUp(t)
	healthy := source.Plan()
	runSubtests(t, 32, injectionsFor(distinct(shared, healthy.All)), func(t *testing.T, c injection) {
		r := shared.SecondProcess(t)
		stopFault := c.inject(r)
		run := r.Source("s").Declare(after...).Plan()
		stopFault()
		if c.line == "GET persistent/"+r.Abbreviate(r.System()) && !c.harmless() {
			if run.Error == "" || len(run.Resources) > 0 {
				t.Fatalf("a plan was made without the ledger:\n%s", run)
			}
			return
		}
		for _, s := range steps {
			got, _ := s.verdictIn(r, run)
			want := done
			switch {
			case c.harmless():
			case s.isAbout(c.line):
				want = failed
			case s.dependsOn(c.line):
				continue
			}
			if got != want {
				t.Errorf("%s: %s, want %s", s, got, want)
			}
		}
		if got, _ := unread.verdictIn(r, run); got != failed {
			t.Errorf("%s: %s in spite of its backlog", unread, got)
		}
		if run.Counts.Released != 1 {
			t.Errorf("%d resources are released, want only the person's topic", run.Counts.Released)
		}
		if t.Failed() {
			t.Log(run)
		}
	})
}
