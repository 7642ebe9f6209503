package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestTimesAreJudgedByTheMedianAndCountsByTheWorst(t *testing.T) {
	var r results
	for _, took := range []time.Duration{time.Second, 3 * time.Second, 5 * time.Second, time.Hour} {
		r.add(floorApply, w(20), remote, sample{wallSeconds: took.Seconds()})
	}
	r.add(floorApply, w(20), direct, sample{wallSeconds: 1})
	for took, sent := range map[time.Duration]float64{4 * time.Second: 600, 5 * time.Second: 600, time.Minute: 690} {
		r.add(firstApply, w(20), remote, sample{wallSeconds: took.Seconds(), peakMiB: 64, writes: sent})
	}
	r.add(redelivery, w(20), direct, sample{wallSeconds: 1})

	var got []string
	for _, row := range r.rows {
		for _, v := range r.judge(row) {
			got = append(got, fmt.Sprintf("%s: %s, %s", v.target, number(v.measured), v))
		}
	}
	// The repeated delivery has no verdict, since nothing counted its requests.
	want := []string{"at most 1.3 × the floor: 1.25, met", "at most 680 writes: 690, **missed** by 10", "at most 64 MiB: 64, met"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("verdicts (-want +got):\n%s", diff)
	}
}

func TestANarrowMissIsNotShownAsNone(t *testing.T) {
	if got := (verdict{measured: 1.501, limit: 1.5}).String(); got != "**missed** by 0.01" {
		t.Errorf("got %q", got)
	}
}

func TestManyTeamsAreJudgedAgainstTheIdleEditOfOne(t *testing.T) {
	var r results
	r.add(idleEdit, teams(1), direct, sample{wallSeconds: 1})
	r.add(restartEdit, teams(1), direct, sample{wallSeconds: 4})
	r.add(idleEdit, teams(200), direct, sample{wallSeconds: 1.5})
	r.add(restartEdit, teams(200), direct, sample{wallSeconds: 5})
	r.add(restartedProcess, teams(200), direct, sample{peakMiB: 150, watchesOfOneKind: 200})

	var got []string
	for _, row := range r.rows {
		for _, v := range r.judge(row) {
			got = append(got, fmt.Sprintf("%s: %s, %s", v.target, number(v.measured), v))
		}
	}
	want := []string{
		"at most 2 × one team's idle edit: 1.5, met",
		"at most 2 × one team's idle edit (one team after a restart: 4 ×): 5, **missed** by 3",
		"at most 200 MiB: 150, met",
		"at most 1 watch for each kind: 200, **missed** by 199",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("verdicts (-want +got):\n%s", diff)
	}
}
