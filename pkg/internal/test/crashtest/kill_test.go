package crashtest

import (
	"math/rand/v2"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/base/parallel"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/process"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

// parallelTrials is how many points are tried at the same time. A trial mostly waits for the lock's hand-over, so -parallel would allow too few.
const parallelTrials = 8

func TestARunKilledAnywhereLosesNoClaimAndNoEvent(t *testing.T) {
	t.Parallel()
	points := everyAction.points(t)
	if !testbed.Soak() {
		points = oneOfEachType(t, points)
	}
	everyAction.killAtEach(t, points)
}

func oneOfEachType(t *testing.T, points []point) []point {
	rand.New(rand.NewPCG(seed, seed)).Shuffle(len(points), func(i, j int) { points[i], points[j] = points[j], points[i] })
	var chosen []point
	taken := map[point]bool{}
	for _, p := range points {
		if kind := (point{channel: p.channel, after: p.after}); !taken[kind] {
			taken[kind], chosen = true, append(chosen, p)
		}
	}
	if len(chosen) != 6 {
		t.Fatalf("the points are %v, want one on each side of each channel", chosen)
	}
	return chosen
}

// killAtEach kills a run at each point, and then applies the same manifests again.
// At points just after an admin write, a second trial removes the declarations instead.
func (s scenario) killAtEach(t *testing.T, points []point) {
	type trial struct {
		name  string
		point point
		want  func(*rig.Rig, *rig.Source, int)
	}
	var trials []trial
	for _, p := range points {
		trials = append(trials, trial{p.String(), p, s.wantRecovery})
		if p.after && p.channel == adminWrite && s.prepare != nil {
			trials = append(trials, trial{p.String() + "-withdrawn", p, s.wantWithdrawal})
		}
	}
	parallel.Each(parallelTrials, trials, func(_ int, tr trial) {
		t.Run(tr.name, func(t *testing.T) {
			r := rig.New(t)
			source, events := s.begin(r)
			victim := tr.point.applyAndDisturb(r, source, func(victim *process.Process) {
				if err := victim.Kill(); err != nil {
					t.Error(err)
				}
			})
			if code := exitCode(t, victim); code != -1 {
				t.Fatalf("the run ended with %d, and was not killed:\n%s", code, victim.Output())
			}
			if tr.point.skip%2 == 0 {
				// At the other points the next run is warm, and reads only the ledger's tail.
				r.App = r.NewApp()
			}
			tr.want(r, source, events)
		})
	})
}
