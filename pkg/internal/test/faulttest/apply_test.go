package faulttest

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pulsync/pulsync/pkg/internal/report"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

// trial is the faults of one apply. No step depends on two of them, so each is judged as if it were alone.
type trial struct {
	number int
	cells  []cell
}

func (tr *trial) String() string { return fmt.Sprint("trial ", tr.number) }

// faultOn finds the fault that a step depends on.
func (tr *trial) faultOn(s step) (cell, bool) {
	for _, c := range tr.cells {
		if s.dependsOn(c.line) {
			return c, true
		}
	}
	return cell{}, false
}

func (tr *trial) hasRoomFor(c cell) bool {
	// Time-outs keep to themselves, so that few trials wait for one.
	if (c.fault.name == timeOut) != (tr.cells[0].fault.name == timeOut) {
		return false
	}
	return !slices.ContainsFunc(append([]step{unread}, steps...), func(s step) bool {
		_, taken := tr.faultOn(s)
		return taken && s.dependsOn(c.line)
	})
}

// pack shares clusters among faults, because staging one costs far more than the apply.
func pack(cells []cell) []*trial {
	var trials []*trial
	for _, c := range cells {
		i := slices.IndexFunc(trials, func(tr *trial) bool { return tr.hasRoomFor(c) })
		if i < 0 {
			i, trials = len(trials), append(trials, &trial{number: len(trials)})
		}
		trials[i].cells = append(trials[i].cells, c)
	}
	return trials
}

// ending is what must be the same once the source has converged, whatever happened on the way.
type ending struct {
	Claims []string
	// Events has each change once for every id that it was announced under.
	Events []string
}

// finish drains the backlog, converges and returns the ending.
func finish(r *rig.Rig, source *rig.Source) ending {
	r.T.Helper()
	r.Hand(http.MethodPost, topics+"unread/subscription/slow/skip_all", "")
	source.Push()
	for _, s := range append([]step{unread}, steps...) {
		if !s.happened(r) {
			r.T.Errorf("%s has not happened after a healthy run", s)
		}
	}
	checkNotOurs(r)

	var end ending
	for _, record := range r.Ledger().Records("s") {
		end.Claims = append(end.Claims, r.Contract(fmt.Sprint(record.ID, record.Part, " owned=", record.Owns, record.Claims, record.Pending)))
	}
	byID := map[string]string{}
	for _, event := range r.Events() {
		if kind := report.ShortType(event.Type); event.Change != nil && !strings.HasSuffix(kind, ".failed") {
			byID[event.ID] = r.Contract(kind + " " + event.Subject + " " + event.Change.Policy)
		}
	}
	end.Events = slices.Sorted(maps.Values(byID))
	slices.Sort(end.Claims)
	return end
}

func checkNotOurs(r *rig.Rig) {
	r.T.Helper()
	for _, f := range notOurs {
		if !f.holds(r) {
			r.T.Errorf("what a person set is gone: %s %s", f.path, f.text)
		}
	}
}

// check holds an apply's writes and its report against the broker.
func (tr *trial) check(r *rig.Rig, run *rig.Run) {
	r.T.Helper()
	var written []string
	for _, q := range distinct(r, run.Managed.Writes()) {
		if !slices.ContainsFunc(steps, func(s step) bool { return s.write == q.line }) || strings.Contains(q.query, "force") {
			r.T.Errorf("%s?%s was sent, which no step asks for", q.line, q.query)
		}
		written = append(written, q.line)
	}
	checkNotOurs(r)
	for _, s := range steps {
		c, disturbed := tr.faultOn(s)
		said, failure := s.verdictIn(r, run)
		happened := s.happened(r)
		var wrong string
		switch {
		case said == unmentioned, said == done && !happened:
			wrong = "the report is untrue"
		case (!disturbed || c.harmless()) && said != done:
			wrong = "nothing stood in its way"
		case said == failed && happened && !c.isRead():
			wrong = "a read-back would have shown it"
		case said == failed && happened && !strings.Contains(failure, ", but "):
			wrong = "the report admits no doubt"
		case c.early && !c.harmless() && s.isAbout(c.line) && slices.Contains(written, s.write):
			wrong = "it was written without a read"
		default:
			continue
		}
		r.T.Errorf("%s: %s (said: %s, happened: %v, fault: %s)", s, wrong, said, happened, c)
	}
}

// TestAnApplyUnderFaults holds P1 to P4 and P7 for every request of an apply, and demands that the next one ends as if nothing had failed.
func TestAnApplyUnderFaults(t *testing.T) {
	t.Parallel()
	r, source := stage(t)
	planned := distinct(r, source.Plan().Managed)
	healthy := source.TryPush().Fails(`subscription "slow" has unread messages`)
	new(trial).check(r, healthy)
	want := finish(r, source)

	// The plan's reads have their whole product in a test of their own.
	var early, rest []request
	for _, q := range distinct(r, healthy.Managed) {
		if q.line == brokerSettings && slices.Contains(planned, q) {
			continue
		}
		if !slices.ContainsFunc(append([]step{unread}, steps...), func(s step) bool { return s.isAbout(q.line) }) {
			t.Errorf("no step is about %s", q.line)
		}
		times := 0
		for _, sent := range healthy.Managed {
			if lineOf(r, sent) == q.line {
				times++
			}
		}
		if q.late = slices.Contains(planned, q); q.late {
			early = append(early, request{line: q.line, query: q.query, early: true})
		}
		if !q.late || times > 1 {
			rest = append(rest, q)
		}
	}
	if t.Failed() {
		t.Fatalf("%s\n%s", healthy, strings.Join(healthy.Managed.Strings(), "\n"))
	}
	cells := sized(rest)
	if testbed.Soak() {
		cells = append(cells, sample(early)...)
	}
	trials := pack(cells)
	if !testbed.Soak() {
		trials = covering(trials)
	}
	slices.Reverse(trials) // The time-outs go first.
	count := 0
	for _, tr := range trials {
		count += len(tr.cells)
	}
	t.Logf("%d faults in %d applies", count, len(trials))

	atOnce(t, 12, trials, func(t *testing.T, tr *trial) {
		r, source := stage(t)
		var heals []func()
		for _, c := range tr.cells {
			heals = append(heals, c.inject(r))
		}
		run := source.TryPush().Fails()
		for _, heal := range heals {
			heal()
		}
		defer func() {
			if t.Failed() {
				t.Logf("faults: %q\n%s", tr.cells, run)
			}
		}()
		tr.check(r, run)
		if diff := cmp.Diff(want, finish(r, source)); diff != "" {
			t.Errorf("the ending differs (-healthy +got):\n%s", diff)
		}
	})
}

// covering is the first trials that have every fault among them.
func covering(trials []*trial) []*trial {
	seen := map[string]bool{}
	for i, tr := range trials {
		for _, c := range tr.cells {
			seen[c.fault.name] = true
		}
		if len(seen) == len(faults()) {
			return trials[:i+1]
		}
	}
	return trials
}
