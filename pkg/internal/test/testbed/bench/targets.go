package main

import (
	"fmt"
	"strings"
)

// verdict is one target, and what was measured for it.
type verdict struct {
	target          string
	measured, limit float64
}

func (v verdict) String() string {
	if v.measured <= v.limit {
		return "met"
	}
	// A miss that would be rounded to nothing is shown as the smallest that can be printed.
	return "**missed** by " + number(max(v.measured-v.limit, 0.01))
}

// judge compares a row with its targets in docs/performance.md. A time is judged by its median, a count or a peak by its worst sample.
func (r *results) judge(of *row) (verdicts []verdict) {
	limitRatio := func(limit float64, name string, base *row) {
		if ratio, known := of.ratioTo(base); known {
			verdicts = append(verdicts, verdict{fmt.Sprintf("at most %v × %s", limit, name), ratio, limit})
		}
	}
	limitWorst := func(limit float64, unit string, q quantity) {
		if values := of.values(q); values != nil {
			verdicts = append(verdicts, verdict{fmt.Sprintf("at most %v %s", limit, unit), values.largest(), limit})
		}
	}
	limitRoundTrips := func(limit float64) {
		if near := r.find(of.name, of.shape, direct); near != nil && of.route == remote {
			added := of.values(wallSeconds).median() - near.values(wallSeconds).median()
			verdicts = append(verdicts, verdict{fmt.Sprintf("at most %v round trips more than direct", limit), added / r.roundTrip.Seconds(), limit})
		}
	}
	base := r.base(of)
	if of.shape.teams > 1 {
		switch of.figure {
		case idleEdit, sweepEdit:
			limitRatio(2, "one team's idle edit", base)
		case restartEdit:
			alone, _ := r.find(of.name, teams(1), of.route).ratioTo(base)
			limitRatio(2, fmt.Sprintf("one team's idle edit (one team after a restart: %s ×)", number(alone)), base)
		case onboardingProcess, restartedProcess:
			limitWorst(200, "MiB", peakMiB)
			limitWorst(1, "watch for each kind", watchesOfOneKind)
		}
	}
	if !of.shape.isW() {
		if of.figure == planCheck {
			limitRatio(1.5, "the floor's scan", base)
		}
		return verdicts
	}
	if strings.HasSuffix(of.name, agedLedger) {
		limitRatio(1.5, "a fresh one", base)
	}

	switch of.figure {
	case firstApply:
		limitRatio(1.3, "the floor", base)
		switch of.shape {
		case w(20):
			limitWorst(680, "writes", writes)
			limitWorst(64, "MiB", peakMiB)
		case w(200):
			limitWorst(128, "MiB", peakMiB)
		}
	case planCheck, sweepCheck:
		switch {
		case of.shape != w(200):
			limitRatio(1.5, "the floor's scan", base)
		case of.figure == planCheck:
			limitRatio(1, "the floor's scan", base)
		default:
			limitRatio(0.5, "the floor's scan", base)
		}
		if of.shape == w(20) {
			limitWorst(300, "reads", reads)
		}
		limitWorst(0, "writes", writes)
	case warmPush:
		limitRatio(1, "the floor's scan", base)
		if of.shape == w(200) {
			limitRatio(2, "W(20)", r.find(of.name, w(20), of.route))
		}
		limitRoundTrips(8)
		limitWorst(1, "write", writes)
		limitWorst(10, "reads", reads)
	case pullRequestPlan:
		limitWorst(25, "reads", reads)
	case manySourcePush:
		limitRatio(3, "one source", base)
	case scaledPlan:
		if of.shape != w(hugeBase) {
			limitRatio(12, w(hugeBase).String(), r.find(of.name, w(hugeBase), of.route))
			limitWorst(256, "MiB", peakMiB)
		}
	case redelivery:
		limitRoundTrips(3)
		limitWorst(0, "writes", writes)
		limitWorst(0, "reads of managed resources", managedReads)
	case validation:
		// Linear is ten times; the rest allows for noise.
		if of.shape == w(1000) {
			limitRatio(12, "W(100)", r.find(of.name, w(100), of.route))
		}
	}
	return verdicts
}
